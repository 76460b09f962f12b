"""scikit-learn is optional: the Windows and macOS installers of QGIS leave it out."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from pathlib import Path

from .errors import SecondOpinionError


def require_scikit_learn() -> None:
    if find_spec("sklearn") is None:
        raise SecondOpinionError(
            f"This method needs scikit-learn, which is not installed. {_how_to_install()} Then restart QGIS. "
            "Check labels, PWEM, Clean labels and the review dock work without it."
        )


def _how_to_install() -> str:
    if Path(sys.prefix, "conda-meta").is_dir():
        return "In a terminal with QGIS's conda environment active, run: conda install -c conda-forge scikit-learn."
    if sys.platform == "win32":
        return (
            "Open the Start menu, then the QGIS folder, then OSGeo4W Shell. "
            "Type this and press Enter: python -m pip install --user scikit-learn."
        )
    if sys.platform == "darwin":
        folder = Path(sys.executable).parent
        python = next((path for path in (folder / "python", folder / "bin/python3") if path.exists()), "python3")
        return f'Open Terminal and run: "{python}" -m pip install --user scikit-learn.'
    return "In a terminal, run: sudo apt install python3-sklearn (on Fedora: sudo dnf install python3-scikit-learn)."
