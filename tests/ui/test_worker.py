import sys
import threading

from second_opinion.ui.worker import Worker


def test_jobs_that_overlap_leave_the_switch_interval_as_it_was():
    usual, seen, both = sys.getswitchinterval(), [], threading.Barrier(3, timeout=30)

    def work(_):
        seen.append(sys.getswitchinterval())
        both.wait()

    workers = Worker(), Worker()
    for worker in workers:
        worker.run("", work, lambda _: None)
    both.wait()
    for worker in workers:
        worker.close()
    assert max(seen) < usual == sys.getswitchinterval()
