"""Runs every script of a group (`papers`), or one script (`papers.experiments`), each in a process of its own."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from .tables import WRITE


def scripts(name):
    if "." in name:
        return [name]
    files = sorted((Path(__file__).parent / name).glob("*.py"))
    if any(file.stem == "__main__" for file in files):
        return [name]
    return [f"{name}.{file.stem}" for file in files if '__name__ == "__main__"' in file.read_text("utf-8")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("name")
    parser.add_argument("--data", required=True, help="the folder of real scenes, which the speed group does not need")
    parser.add_argument("--write", action="store_true", help="put the tables into the manual as well")
    options, arguments = parser.parse_known_args()
    if not scripts(options.name):
        parser.error(f"There is no group named {options.name}.")
    data = [] if options.name.startswith("speed") else [options.data]
    environment = {**os.environ, WRITE: "1"} if options.write else None
    commands = ([sys.executable, "-m", f"benchmarks.{script}", *data, *arguments] for script in scripts(options.name))
    codes = [subprocess.run(command, env=environment, check=False).returncode for command in commands]
    sys.exit(any(codes))
