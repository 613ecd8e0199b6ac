"""Jobs that wait side by side."""

import threading

import pytest

from pail.store.system import parallel


def test_jobs_run_at_once_and_their_results_keep_their_order():
    meeting = threading.Barrier(3, timeout=60)
    assert parallel.run([lambda n=n: (meeting.wait(), n)[1] for n in range(3)]) == [0, 1, 2]


def test_the_error_is_that_of_the_first_job_whichever_failed_first():
    failed = threading.Event()

    def first():
        failed.wait(60)
        raise IndexError

    def second():
        failed.set()
        raise KeyError

    with pytest.raises(IndexError):
        parallel.run([first, second])


def test_a_process_that_may_start_no_thread_runs_the_jobs_itself(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert parallel.run([lambda: 1, lambda: 2]) == [1, 2]
