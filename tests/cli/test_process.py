"""How a signal ends the process."""

import sys

from tests.support import shell

SIGNAL_DURING_A_TIMEOUT = """
import asyncio, contextlib, signal
from devloop.cli.process import run_until_signal

async def work():
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(0):
            try:
                await asyncio.Event().wait()
            finally:
                signal.raise_signal(signal.SIGTERM)
                await asyncio.sleep(1)
    print("went on")

run_until_signal(work())
"""


async def test_a_signal_is_not_lost_while_the_work_tidies_up_after_a_timeout(tmp_path):
    ended = await shell.run(sys.executable, "-c", SIGNAL_DURING_A_TIMEOUT, cwd=tmp_path)

    assert (ended.code, ended.out, ended.err) == (0, "", "")
