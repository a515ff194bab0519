"""Each test gets a process of its own and a time limit, so that no state, exit or hang carries over to the next."""

import faulthandler
import os
import pickle
import signal
import tempfile
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import TypeVar

import pytest
from _pytest.runner import runtestprotocol

T = TypeVar("T")


@contextmanager
def time_limit(seconds: int) -> Iterator[None]:
    def expire(*_: object) -> None:
        __tracebackhide__ = True
        pytest.fail(f"Still running after {seconds} s.")

    signal.signal(signal.SIGALRM, expire)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def apart(work: Callable[[], T], limit_s: int) -> T | None:
    """What `work` returns in a copy of this process, or None if that copy ends first."""
    with tempfile.TemporaryFile() as result:
        if (pid := os.fork()) == 0:
            try:
                faulthandler.dump_traceback_later(limit_s + 5, exit=True, file=2)  # if the alarm is swallowed
                with time_limit(limit_s):
                    result.write(pickle.dumps(work()))
                result.flush()
            except BaseException:  # noqa: BLE001 - the copy must never return into pytest
                traceback.print_exc()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        result.seek(0)
        return pickle.loads(data) if (data := result.read()) else None


class Isolation:
    def __init__(self, limit_s: int) -> None:
        self._limit_s = limit_s

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, object, object]:
        with time_limit(self._limit_s):
            return (yield)

    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        began = time.monotonic()
        reports = apart(lambda: runtestprotocol(item, log=False), self._limit_s)
        is_late = time.monotonic() - began >= self._limit_s
        problem = f"Still running after {self._limit_s} s." if is_late else "The process exited during this test."
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in reports or [pytest.TestReport(item.nodeid, item.location, {}, "failed", problem, "call")]:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        if is_late:
            item.session.shouldstop = f"{item.nodeid} ran out of time"  # the others would most likely hang too
        return True
