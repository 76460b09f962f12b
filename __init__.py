"""Second Opinion: finds wrong training labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qgis.gui import QgisInterface

    from .plugin.main import SecondOpinion


def classFactory(iface: QgisInterface | None) -> SecondOpinion:
    from .plugin.main import SecondOpinion

    return SecondOpinion(iface)
