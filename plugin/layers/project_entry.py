"""What a project remembers of its review. It is read whenever a project opens, so this file imports little."""

from __future__ import annotations

import json
from typing import Any

from qgis.core import QgsProject

_KEY = "second_opinion", "review"


def recall(project: QgsProject) -> dict[str, Any]:
    return json.loads(project.readEntry(*_KEY, "{}")[0])


def remember(project: QgsProject, entry: dict[str, Any]) -> None:
    project.writeEntry(*_KEY, json.dumps(entry))
