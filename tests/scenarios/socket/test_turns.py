"""One user's flood of requests leaves other users their turn."""

import select
import socket

import pytest

from harness.store import add_filler_events
from scenarios.socket.clients import acting_as, ask, read_answer

pytestmark = pytest.mark.needs_root

FLOOD = 100
SILENCE = b'{"method":"silence","params":{"target":"link.*","for":"1h"}}\n'
LIST_SILENCES = b'{"method":"silences"}\n'


@pytest.fixture
def node(daemon, sysroot):
    sysroot.add_adapter()
    return daemon(sysroot=sysroot)


def flooders(node, cleanup):
    with acting_as(60001, 60001):
        return [cleanup.enter_context(node.connect()) for _ in range(FLOOD)]


def test_a_request_overtakes_another_users_flood(node, cleanup):
    flood = flooders(node, cleanup)
    with node.connect() as admin:
        assert "result" in ask(admin)  # so all have been accepted
        with node.frozen():
            for connection in [*flood[:FLOOD // 2], admin, *flood[FLOOD // 2:]]:
                connection.sendall(SILENCE if connection is admin else LIST_SILENCES)
        assert "result" in read_answer(admin)
    served_first = [c for c in flood if not read_answer(c)["result"]["silences"]]
    assert len(served_first) <= 2


def test_a_query_of_the_store_overtakes_another_users_flood(node, cleanup):
    node.stop()
    add_filler_events(node.state_dir)
    node.start()
    flood = flooders(node, cleanup)
    for connection in flood:
        connection.sendall(b'{"method":"history","params":{"subject":"mlx5_0"}}\n')
    assert "result" in read_answer(flood.pop(0))
    assert len(node.request("events", limit=1)["events"]) == 1
    assert len(select.select(flood, [], [], 0)[0]) < len(flood)


def test_an_admins_burst_waits_and_is_not_refused(node, sysroot, cleanup):
    for rail in range(1, 8):
        sysroot.add_adapter(f"mlx5_{rail}")
    node.wait_port(name="mlx5_7/1", state="Active")
    with node.frozen():
        burst = [cleanup.enter_context(node.connect()) for _ in range(300)]
        for connection in burst:
            connection.sendall(b'{"method":"metrics"}\n')
            connection.shutdown(socket.SHUT_WR)
    assert all("result" in read_answer(connection) for connection in burst)
