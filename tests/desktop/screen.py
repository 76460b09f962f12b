"""The real QGIS desktop on a virtual screen, worked with real key presses and clicks."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from osgeo import gdal

from support.command import PROGRAMS, Profile
from support.files import read_features

PATIENCE = 25  # seconds; only a failure waits this long


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.02)
    return value


def class_map(labels, image):
    """The class of each pixel, by GDAL's own rasteriser."""
    grid = gdal.Open(str(image))
    names = np.full((grid.RasterYSize, grid.RasterXSize), "", object)
    for name in {each["class"] for each in read_features(labels)}:
        burnt = gdal.Translate("", grid, format="MEM", bandList=[1])
        gdal.Rasterize(burnt, str(labels), burnValues=[-5], bands=[1], where=f"class = '{name}'")
        names[burnt.ReadAsArray() == -5] = name
    return names


def export(desktop, button):
    desktop.click(f"centre(page().finish.{button})")
    desktop.wait("form()")
    before = desktop.ask("status()")
    desktop.press("Return")
    desktop.wait(f"status() != {before!r}")
    assert desktop.ask("status()").startswith("Exported")


class Desktop:
    def __init__(self, folder, shots, size="1366x768"):
        self.folder, self.shots, self.qgis = Path(folder), Path(shots), None
        self.home, temp = self.folder / "home", self.folder / "temp"
        for made in (self.home, temp, self.shots):
            made.mkdir(parents=True, exist_ok=True)
        command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", f"{size}x24"]
        self.screen = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.profile = Profile(self.folder / "profile")
        self.environment = {
            **self.profile.environment,
            "DISPLAY": f":{self.screen.stdout.readline().strip()}",
            "QT_QPA_PLATFORM": "xcb",
            "HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "TMPDIR": str(temp),
            "PROBE_FOLDER": str(self.folder),
            "LANG": "C.UTF-8",
            "QT_FONT_DPI": "96",  # so that Qt and the X server count the same pixels
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.qgis and self.qgis.poll() is None:
            self.kill()
        self.screen.terminate()
        self.screen.communicate()

    def start(self, *files):
        options = ["--nologo", "--noversioncheck", "--profiles-path", self.profile.folder]
        command = [PROGRAMS / "qgis", *options, "--code", Path(__file__).with_name("probe.py"), *files]
        with (self.folder / "output").open("a") as output:
            self.qgis = subprocess.Popen(
                command, env=self.environment, cwd=self.home, stdout=output, stderr=output, start_new_session=True
            )
        self.ask("fill_screen()")
        self.wait("window.isActiveWindow() and window.size() == QApplication.primaryScreen().size()")

    def kill(self):
        os.killpg(self.qgis.pid, signal.SIGKILL)
        self.qgis.wait()

    def quit(self):
        """As a user would. Returns the exit code."""
        self.ask("(project.clear(), QTimer.singleShot(0, iface.actionExit().trigger))")
        return self.qgis.wait(PATIENCE)

    def ask(self, code):
        """The value of a Python expression among the names of probe.py."""
        reply, errors = self.folder / "reply", self.folder / "errors"
        (self.folder / "asking").write_text(code)
        (self.folder / "asking").replace(self.folder / "question")
        until(lambda: reply.exists() or self.qgis.poll() is not None, code)
        assert reply.exists(), f"QGIS has stopped: {(self.folder / 'output').read_text()[-2000:]}"
        answer = json.loads(reply.read_text())
        reply.unlink()
        assert not errors.exists(), errors.read_text()
        assert "error" not in answer, answer["error"]
        return answer["value"]

    def wait(self, code):
        try:
            return until(lambda: self.ask(code), code)
        except TimeoutError:
            self.shot("failure")
            raise

    def press(self, *keys):
        self._run("xdotool", "key", *keys)

    def type(self, text):
        self._run("xdotool", "type", text)

    def click(self, code, button=1):
        """`code` gives a place on the screen."""

        def arrived():  # QGIS may still be laying itself out
            place = self.ask(code)
            self._run("xdotool", "mousemove", *place)
            return self.ask(f"pointer_is_at({code})")

        until(arrived, code)
        self._run("xdotool", "click", button)

    def shot(self, name):
        self._run("import", "-window", "root", self.shots / f"{name}.png")

    def _run(self, *command):
        subprocess.run(list(map(str, command)), env=self.environment, check=True)
