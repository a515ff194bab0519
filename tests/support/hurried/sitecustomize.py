"""Spares a short-lived Python most of its garbage collection, which is a third of a small run of pytest."""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
