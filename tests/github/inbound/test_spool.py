from concurrent.futures import ThreadPoolExecutor

from devloop.github.api.payloads import Installation, InstallationEvent
from devloop.github.inbound.spool import Spool
from devloop.github.inbound.webhook import Delivery


def test_lanes_can_be_listed_while_others_empty(tmp_path):
    spool = Spool(tmp_path)
    for number in range(100):
        event = InstallationEvent(installation=Installation(id=number))
        spool.add(Delivery(id=str(number), name="installation", event=event))
    paths = [spool.next(queue)[0] for queue in spool.queues_waiting()]

    with ThreadPoolExecutor(1) as thread:
        finished = [thread.submit(spool.finish, path) for path in paths]
        while not finished[-1].done():
            spool.queues_waiting()

    assert spool.queues_waiting() == set()
