"""Runs one algorithm in a new process, and measures its time, memory, progress and cancelling."""

import json
import subprocess
import sys
import threading
import time

from qgis.core import QgsProcessingException

from support import session
from support.scene import Log, run

from .memory import peak_megabytes

CANCEL_AT = (0.15, 0.5, 0.85)  # shares of the run's time, or of its first 20 seconds


def measure(algorithm, parameters):
    session.start()
    log, moves, before = Log(), [time.perf_counter()], peak_megabytes()
    log.progressChanged.connect(lambda _: moves.append(time.perf_counter()))
    run(algorithm, log, **parameters)
    moves.append(time.perf_counter())
    seconds = moves[-1] - moves[0]
    return {
        "seconds": seconds,
        "megabytes": peak_megabytes() - before,
        "still": max(later - earlier for earlier, later in zip(moves, moves[1:])),
        "cancel": max(cancelling(algorithm, parameters, share * min(seconds, 20)) for share in CANCEL_AT),
    }


def cancelling(algorithm, parameters, after):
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


def in_own_process(algorithm, parameters):
    return result_of(__spec__.name, algorithm, json.dumps(parameters))


def result_of(module, *arguments):
    """The JSON that a module prints last, when it is run in a new process."""
    done = subprocess.run([sys.executable, "-m", module, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], json.loads(sys.argv[2]))))
    session.leave(0)
