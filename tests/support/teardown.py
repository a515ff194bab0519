"""A pytest plugin that ends a process whose teardown hangs, which fails the test and shows each thread's stack.

pytest-timeout stops timing a test once it has failed. If it broke into an event loop, some tasks there can't be
cancelled any more, such as a Temporal worker's.
"""

import faulthandler
import sys

import pytest

LIMIT_S = 120


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown():
    faulthandler.dump_traceback_later(LIMIT_S, exit=True, file=sys.__stderr__)
    try:
        return (yield)
    finally:
        faulthandler.cancel_dump_traceback_later()
