"""This process's peak memory."""

import re
from pathlib import Path


def peak_megabytes():
    # getrusage would start from the parent's peak.
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
