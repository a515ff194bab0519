"""An event loop on which a run depends on its seed alone: time is simulated, and so is the timing of threads."""

import asyncio
import selectors
from pathlib import Path
from random import Random
from unittest import mock

from devloop.store import files


def run_seeded(seed, work):
    """Git's own threads, and the process that removes folders, would keep real time. So they are the loop's too."""
    loop = SeededLoop(seed)
    with (
        mock.patch("devloop.git._threads", loop),
        mock.patch("devloop.sandbox.scratch.run", lambda launch, *_: loop.submit(files.remove, Path(launch.argv[-1]))),
        asyncio.Runner(loop_factory=lambda: loop) as runner,
    ):
        runner.run(work)


class _SkippingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits for another"
        self.now += timeout
        return []


class SeededLoop(asyncio.SelectorEventLoop):
    def __init__(self, seed):
        self._skipping = _SkippingSelector()
        self._random = Random(seed)
        super().__init__(self._skipping)

    def time(self):
        return self._skipping.now

    def run_in_executor(self, executor, func, *args):
        """As with a thread, other tasks run before and after the work, and cancelling doesn't stop it."""
        future = self.create_future()

        def settle(setter, value):
            if not future.cancelled():
                setter(value)

        def work():
            try:
                outcome = future.set_result, func(*args)
            except Exception as error:  # noqa: BLE001 - it belongs to whoever awaits the future
                outcome = future.set_exception, error
            self.call_later(self._delay(), settle, *outcome)

        self.call_later(self._delay(), work)
        return future

    def submit(self, func, *args):
        """Stands in for a pool of threads."""
        return self.run_in_executor(None, func, *args)

    def _delay(self):
        return self._random.uniform(0, 0.01)
