"""Time, memory, progress and cancelling. An algorithm is measured in a new process, so that its peak is its own."""

import json
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

from support import ROOT, register, session

QUICK = 3  # seconds; so short a run is made twice, since the first also loads Python's modules
CANCEL_AT = (0.3, 0.8)  # shares of the run's time, or of its first ten seconds


def seconds(work, again_under=QUICK):
    """The better of two runs, or the time of one that is slow."""
    start = time.perf_counter()
    work()
    first = time.perf_counter() - start
    return min(first, seconds(work, 0)) if first < again_under else first


def measure(algorithm, parameters, *, source=ROOT, cancel=False):
    """Gives `seconds`, `megabytes` above QGIS's, and the longest waits for progress (`still`) and to `cancel`."""
    arguments = json.dumps([algorithm, parameters, str(source), cancel])
    done = subprocess.run([sys.executable, "-m", __spec__.name, arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{algorithm} failed: {done.stderr}")
    return SimpleNamespace(**json.loads(done.stdout.splitlines()[-1]))


def _measure_here(algorithm, parameters, source, cancel):
    from qgis.core import QgsProcessingException

    from support.scene import Log, run

    def watched():
        log, moves = Log(), [time.perf_counter()]
        log.progressChanged.connect(lambda _: moves.append(time.perf_counter()))
        run(algorithm, log, **parameters)
        moves.append(time.perf_counter())
        found.setdefault("megabytes", _peak_megabytes() - before)
        found["still"] = max(later - earlier for earlier, later in zip(moves, moves[1:]))

    def cancelled(after):
        log = Log()
        timer, start = threading.Timer(after, log.cancel), time.perf_counter()
        timer.start()
        try:
            run(algorithm, log, **parameters)
        except QgsProcessingException:
            if not log.isCanceled():
                raise
        timer.cancel()
        return max(0, time.perf_counter() - start - after)

    register(source)
    session.start()
    found, before = {}, _peak_megabytes()
    found["seconds"] = seconds(watched)
    found["cancel"] = max(cancelled(share * min(found["seconds"], 10)) for share in CANCEL_AT) if cancel else None
    return found


def _peak_megabytes():
    # getrusage would start from the parent's peak.
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


if __name__ == "__main__":
    print(json.dumps(_measure_here(*json.loads(sys.argv[1]))))
    session.leave(0)
