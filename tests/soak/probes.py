#!/usr/bin/python3
"""Three daemons probe each other and poll every 10 ms through random faults, on Soft-RoCE.

It boots the guest itself. Verbs resources, threads and descriptors must end as they began.
"""

import contextlib
import json
import os
import socket
import sys
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from driver import Mischief, Options, parse_options, run_soak, torment
from harness import BUILD, IN_GUEST, ROOT, Config, Daemon, RequestError, Rxe, run, wait_for
from harness.usage import descriptor_kinds, threads

NODES = 3
WATCHED = 2  # the last node is the one that restarts, so its growth would say nothing
RECOVERY = 240  # seconds: a queue pair that failed waits up to a minute, then must last another
NETEM = ["loss 20%", "loss 100%", "delay 20ms", "delay 700ms", "duplicate 50%", "corrupt 10%",
         "rate 2mbit", "delay 5ms reorder 50%"]
THREADS = {"probe", "bandwidth", "dns", "verbs-events"}
CHANGES: list[dict[str, object]] = [
    {"peers": "10.77.0.[1-2]"}, {"peers": "10.77.0.[2-3]"}, {"peers": "localhost"},
    {"peers": "10.77.0.[1-3], 127.0.1.[1-20]"},  # more than are probed, and most don't answer
    {"peers": None}, {"peers": None, "listen": None}, {"ports": None}, {"gid_index": 7},
]


def config(device: Rxe, **probe: object) -> Config:
    return {
        "daemon": {"poll_interval": "10ms", "counter_interval": "1s", "settle": "1s"},
        "alert": {"hold": "100ms"},
        "probe": {"peers": "10.77.0.[1-3]", "listen": device.address, "ports": device.name,
                  "interval": "200ms", "max_latency": "300ms", "bw_min_gap": 0, **probe},
    }


class ProbeMischief(Mischief):
    """Pings and bandwidth tests run in the background, so that the faults strike them."""

    def __init__(self, seed: int, nodes: list[Daemon], devices: list[Rxe]) -> None:
        super().__init__(seed)
        self._nodes, self._devices = nodes, devices
        self._clients = ThreadPoolExecutor(4)
        self.outcomes: list["Future[str]"] = []
        self.bursts = self._bursts_seen = 0

    def __call__(self) -> None:
        if self._random.random() < 0.5:
            self._ask(self._random.choice(["ping", "bw"]))
        super().__call__()
        # A daemon's count starts again when its peers or its port change.
        seen = sum(peer["bursts"] for peer in self._nodes[0].request("peers")["peers"])
        self.bursts += max(seen - self._bursts_seen, 0)
        self._bursts_seen = seen

    def _device(self) -> Rxe:
        return self._random.choice(self._devices)

    def _test_from(self, index: int, method: str) -> dict[str, object]:
        choose = self._random.choice
        peer = choose(self._devices[:index] + self._devices[index + 1:]).address
        if method == "ping":
            return {"peer": peer, "count": choose([1, 50, 1000])}
        return {"peer": peer, "duration": choose([0.01, 0.3, 1.5]), "size": choose([64, 16384]),
                "depth": choose([1, 16]), "sweep": choose([False, True])}

    def _ask(self, method: str) -> None:
        index = self._random.randrange(WATCHED)
        params = self._test_from(index, method)

        def ask() -> str:
            try:
                result = self._nodes[index].request(method, **params)
            except RequestError as error:
                return f"{method} {error.code}"
            return f"{method} {'measured' if result.get('gbps', result['latency_us']) else 'lost'}"

        self.outcomes.append(self._clients.submit(ask))

    def _start_a_test(self, index: int) -> socket.socket:
        method = self._random.choice(["ping", "bw"])
        request = {"method": method, "params": self._test_from(index, method)}
        client = self._nodes[index].connect()
        client.sendall(json.dumps(request).encode() + b"\n")
        self._pause(0.8)
        return client

    def measure_in_peace(self) -> None:
        for method in "ping", "bw":
            self._ask(method)
            self.outcomes[-1].result()

    def hang_up_early(self) -> None:
        self._start_a_test(self._random.randrange(NODES)).close()

    def hang_up_on_the_control_port(self) -> None:
        address = self._device().address
        with contextlib.suppress(ConnectionError), \
                socket.create_connection((address, 18520), 60) as caller:
            caller.sendall(self._random.choice([b"", b"IBHc\x01", b"IBHc\x02".ljust(2048)]))

    def shape_traffic(self) -> None:
        device = self._device()
        device.netem(self._random.choice(NETEM), incoming=self._random.random() < 0.5)
        self._pause(3)
        device.clear_netem()

    def pull_a_cable(self) -> None:
        device = self._device()
        device.pull_cable()
        self._pause(1.5)
        device.plug_cable()

    def remove_a_device(self) -> None:
        device = self._device()
        device.remove()
        self._pause()
        device.add()

    def change_the_mtu(self) -> None:
        mtu = self._random.choice([600, 1500])
        run("ip", "link", "set", self._device().interface, "mtu", mtu, check=True)

    def fail_a_queue_pair(self) -> None:
        """Soft-RoCE fails a send for which it gets no route."""
        policy = ["src", self._device().address, "proto", "udp", "dir", "out"]
        run("ip", "xfrm", "policy", "add", *policy, "action", "block", check=True)
        self._pause(1)
        run("ip", "xfrm", "policy", "delete", *policy, check=True)

    def freeze(self) -> None:
        with self._random.choice(self._nodes).frozen():
            self._pause(self._random.choice([1, 6]))

    def restart(self) -> None:
        with self._start_a_test(NODES - 1):
            self._random.choice([self._nodes[-1].stop, self._nodes[-1].kill])()
        self._nodes[-1].start()

    def change_the_configuration(self) -> None:
        index = self._random.randrange(NODES)
        self._nodes[index].reload(config(self._devices[index], **self._random.choice(CHANGES)))
        self._pause(1.5)
        self._nodes[index].reload(config(self._devices[index]))


def is_healthy(node: Daemon) -> bool:
    status = node.status()
    return [peer["state"] for peer in status["peers"]] == ["ok"] * (NODES - 1) and not any(
        finding["id"].startswith(("peer.", "probe.")) for finding in status["findings"])


def holdings(nodes: list[Daemon]) -> dict[str, Any]:
    """Each device's verbs objects, and each daemon's threads."""
    devices = run("rdma", "-j", "resource", "show", check=True).json()
    return {
        **{device["ifname"]: {kind: device[kind] for kind in ("ctx", "pd", "mr", "cq", "qp")}
           for device in devices},
        "threads": [sorted(thread.name for thread in threads(node.pid) if thread.name in THREADS)
                    for node in nodes],
    }


def wait_healthy(nodes: list[Daemon]) -> None:
    for node in nodes:
        wait_for(lambda: is_healthy(node), "both peers to be ok", RECOVERY, node.status)


def soak(scratch: Path, stack: contextlib.ExitStack, options: Options) -> bool:
    devices = [Rxe(index) for index in range(NODES)]
    nodes = []
    for device in devices:
        (scratch / device.name).mkdir()
        nodes.append(stack.enter_context(Daemon(scratch / device.name, config(device))))
    wait_healthy(nodes)
    before = holdings(nodes)
    files_before = [descriptor_kinds(node.pid) for node in nodes]

    mischief = ProbeMischief(options.seed, nodes, devices)
    flat = torment(mischief, nodes[:WATCHED], options)
    outcomes = Counter(outcome.result() for outcome in mischief.outcomes)
    print(f"{mischief.bursts} or more bursts from {devices[0].name}; on demand:",
          ", ".join(f"{count} {what}" for what, count in sorted(outcomes.items())))
    assert mischief.bursts and outcomes["ping measured"] and outcomes["bw measured"], \
        "a kind of probe never got through; if the run was short, make it longer"

    wait_healthy(nodes)
    for node, peer in zip(nodes, devices[1:] + devices[:1]):
        wait_for(lambda: holdings(nodes) == before, f"resources to be {before}",
                 explain=lambda: holdings(nodes))
        assert node.request("bw", peer=peer.address, duration=0.2, size=1024)["gbps"] > 0
    for node, files in zip(nodes, files_before):
        wait_for(lambda: descriptor_kinds(node.pid) <= files, "the added descriptors to be closed",
                 explain=lambda: descriptor_kinds(node.pid) - files)
        print(f"{node.directory.name} at rest: {files.total()} -> "
              f"{descriptor_kinds(node.pid).total()} descriptors")
    print("every probe recovered; verbs resources, threads and descriptors are as they began")
    return flat


if __name__ == "__main__":
    options = parse_options(__doc__)
    if not IN_GUEST:
        bed = ROOT / "tests/beds/rxe-vm"
        os.execv(bed, [str(word) for word in (
            bed, "--devices", NODES, "--memory", 3072, "--timeout", int(60 * options.minutes) + 900,
            "env", f"IBHEALTH_BUILD={BUILD}", sys.executable, "-u", *sys.argv)])
    run_soak(soak, options)
