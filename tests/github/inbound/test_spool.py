import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from devloop.github.api.payloads import Installation, InstallationEvent
from devloop.github.inbound.spool import Spool
from devloop.github.inbound.webhook import Delivery
from devloop.store import files


def test_lanes_can_be_listed_while_others_empty(tmp_path):
    spool = Spool(tmp_path)
    for number in range(100):
        event = InstallationEvent(installation=Installation(id=number))
        spool.add(Delivery(id=str(number), name="installation", event=event))
    spool.close()
    paths = [spool.next(queue)[0] for queue in spool.queues_waiting()]

    with ThreadPoolExecutor(1) as thread:
        finished = [thread.submit(spool.finish, path) for path in paths]
        while not finished[-1].done():
            spool.queues_waiting()

    assert spool.queues_waiting() == set()


@pytest.mark.parametrize(("fails", "handled"), [(False, ["slow", "quick"]), (True, ["quick"])])
def test_a_slow_write_keeps_its_place_and_its_repeat_shares_its_fate(tmp_path, monkeypatch, fails, handled):
    event, replace, go_on = InstallationEvent(installation=Installation(id=1)), files.replace, threading.Event()
    slow, quick = (Delivery(id=name, name="installation", event=event) for name in ("slow", "quick"))

    def write(path, content):
        if content == slow.to_file() and go_on.wait(60) and fails:
            raise OSError("The disk is full.")
        replace(path, content)

    monkeypatch.setattr(files, "replace", write)
    spool = Spool(tmp_path)
    writing = spool.add(slow)
    if overtaking := spool.add(quick):
        overtaking.result()

    assert spool.add(slow) is writing
    assert spool.next(slow.queue) is None

    go_on.set()
    spool.close()

    assert (writing.exception() is not None, spool.has("slow")) == (fails, not fails)
    for name in handled:
        path, delivery = spool.next(slow.queue)
        assert delivery.id == name
        spool.finish(path)
    assert spool.queues_waiting() == set()
