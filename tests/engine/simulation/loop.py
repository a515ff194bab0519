"""An event loop on which a run depends on its seed alone: time is simulated, and so is the timing of threads."""

import asyncio
import selectors
from random import Random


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

    def _delay(self):
        return self._random.uniform(0, 0.01)
