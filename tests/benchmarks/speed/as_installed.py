"""Hides threadpoolctl, as the Windows and macOS installers lack it, and then runs `watch`."""

import runpy
import sys

if __name__ == "__main__":
    sys.modules["threadpoolctl"] = None
    runpy.run_module("benchmarks.speed.watch", run_name="__main__")
