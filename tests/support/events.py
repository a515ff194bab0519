"""Events of any name and fields, for tests of how events are stored and sent."""

from types import SimpleNamespace


def any_event(name, data):
    return SimpleNamespace(event_name=name, data=data)
