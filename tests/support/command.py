"""Runs qgis_process as a user would, in a profile of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from . import ROOT

PROGRAMS = Path(sys.base_prefix, "bin")  # of the QGIS whose Python this is
# Debian's wrapper, qgis_process, passes an option that the program refuses.
QGIS_PROCESS = shutil.which("qgis_process.bin", path=PROGRAMS) or str(PROGRAMS / "qgis_process")
# Keeps QGIS off the network.
SETTINGS = r"""[PythonPlugins]
second_opinion=true
processing=true
[qgis]
checkVersion=false
[core]
httpsfeedqgisorg\disabled=true
NewsFeed\httpsfeedqgisorg\disabled=true
[app]
plugin_installer\checkOnStart=false
[plugin-manager]
automatically-check-for-updates=false
[fonts]
downloadMissingFonts=false
"""


class Profile:
    """With the plugin enabled: the checkout itself, or an unpacked ZIP."""

    def __init__(self, folder, archive=None):
        self.folder = Path(folder)
        default = self.folder / "profiles" / "default"
        plugins = default / "python" / "plugins"
        for made in (plugins, default / "QGIS"):
            made.mkdir(parents=True, exist_ok=True)
        (default / "QGIS" / "QGIS3.ini").write_text(SETTINGS)
        if archive:
            shutil.unpack_archive(archive, plugins)
        else:
            (plugins / "second_opinion").symlink_to(ROOT)
        self.environment = {
            **os.environ,
            "QGIS_CUSTOM_CONFIG_PATH": str(self.folder),
            "QT_QPA_PLATFORM": "offscreen",
            "PROJ_NETWORK": "OFF",
        }

    def command(self, algorithm, **parameters):
        """`algorithm` is one of the plugin's, or the path of a model. A list gives a parameter several times."""
        name = str(algorithm) if str(algorithm).endswith(".model3") else f"secondopinion:{algorithm}"
        lists = {key: value if isinstance(value, list) else [value] for key, value in parameters.items()}
        return [QGIS_PROCESS, "run", name, "--json", "--", *(f"{key}={each}" for key in lists for each in lists[key])]

    def attempt(self, algorithm, **parameters):
        command = self.command(algorithm, **parameters)
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False)

    def run(self, algorithm, **parameters):
        done = self.attempt(algorithm, **parameters)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)["results"]
