"""Three daemons, one on each device, that the tests of a file share: starting them is slow."""

import contextlib
import tempfile
from pathlib import Path

import pytest

from harness import Daemon, Rxe, wait_for


class Cluster(list):
    @staticmethod
    def config(index, **probe):
        # Emulation makes latency swing a hundredfold, so only a limit can tell injected delay.
        return {
            "daemon": {"poll_interval": "500ms", "counter_interval": "1h"},
            "probe": {
                "peers": "10.77.0.[1-3]", "listen": Rxe(index).address, "ports": Rxe(index).name,
                "interval": "400ms", "max_latency": "40ms", "bw_min_gap": 0, **probe,
            },
        }

    @staticmethod
    def complaints(node):
        return [(f["id"], f["subject"], f["cause"]) for f in node.findings()
                if f["id"].startswith(("peer.", "probe."))]

    def wait_complaints(self, node, *expected):
        wait_for(lambda: self.complaints(node) == list(expected), f"just {expected}",
                 explain=node.status)

    def wait_healthy(self):
        # Losses left in the window would let the onset of an outage raise peer.loss, which stays.
        for node in self:
            wait_for(lambda: [(p["state"], p["loss"]) for p in node.status()["peers"]]
                     == [("ok", 0)] * 2, "both peers to be ok", explain=node.status)
            self.wait_complaints(node)


@pytest.fixture(scope="module")
def running_cluster():
    with contextlib.ExitStack() as stack:
        nodes = Cluster()
        for index in range(3):
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ibh-")))
            nodes.append(Daemon(directory, Cluster.config(index)))
            stack.callback(nodes[-1].close)
            nodes[-1].start()
        yield nodes


@pytest.fixture
def cluster(running_cluster, rxe):
    for node in running_cluster:
        if not node.process:
            node.start()
    running_cluster.wait_healthy()
    yield running_cluster
    for node in running_cluster:
        print(f"--- log of ibhealthd\n{node.log()[-2000:]}")
