"""Wall-clock times, and the table row that sets one beside a peer's."""

import os
import time

from threadpoolctl import threadpool_limits

HEADING = "| Work | Peer | Ours, s | Peer, s | Times as fast | Target | Peak MB above QGIS |\n" + "|---" * 7 + "|"


def seconds(work, repeats=3):
    """The best of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def at_best_threads(work):
    """A quick peer gets a second run at each setting."""
    times = []
    for threads in sorted({1, os.cpu_count()}):
        with threadpool_limits(threads):
            times.append(seconds(work, 1))
            times += [seconds(work, 1)] if times[-1] < 5 else []
    return min(times)


def row(work, ours, target, megabytes, peer="", theirs=None):
    ratio = f"{theirs:.2f} | {theirs / ours:.1f}" if peer else " | "
    print(f"| {work} | {peer} | {ours:.3f} | {ratio} | {target} | {megabytes:.0f} |", flush=True)
