"""QGIS without its desktop, with the plugin loaded as qgis_process loads it."""

import os
import sys
import tempfile
from functools import cache
from pathlib import Path


@cache
def start_qgis():
    home = tempfile.TemporaryDirectory()
    os.environ.update(QT_QPA_PLATFORM="offscreen", QGIS_CUSTOM_CONFIG_PATH=home.name, PROJ_NETWORK="OFF")
    from qgis.core import QgsApplication

    application = QgsApplication([], True)
    application.initQgis()
    sys.path.append(str(Path(QgsApplication.pkgDataPath(), "python", "plugins")))
    from processing.core.Processing import Processing

    Processing.initialize()
    return application, home


@cache
def start():
    """Returns the loaded plugin."""
    start_qgis()
    plugin = sys.modules["second_opinion"].classFactory(None)
    plugin.initProcessing()
    return plugin


def leave(code):
    """Exit before Python tears QGIS down, which it does in an order that can crash."""
    if start_qgis.cache_info().currsize:
        sys.stdout.flush()
        sys.stderr.flush()
        start_qgis()[1].cleanup()
        os._exit(code)
