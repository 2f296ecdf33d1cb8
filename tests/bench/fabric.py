#!/usr/bin/python3
"""Time fabric sweeps beside iblinkinfo and ibqueryerrors, then at 10,000 hosts.

    tests/bench/fabric.py [compare] [scale]

Every MAD takes 200 us. IBHEALTH_BUILD names the build, which should be a release build.
"""

import contextlib
import json
import os
import re
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, Callable, Iterator

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import Daemon, Subnet, fat_tree, run  # noqa: E402

DELAY_US = 200
ROUNDS = 3
DEFAULTS = {"daemon": dict.fromkeys(("poll_interval", "counter_interval", "remote_interval"))}


@contextlib.contextmanager
def subnet(leaves: int, hosts: int, spines: int) -> Iterator[Subnet]:
    with tempfile.TemporaryDirectory(prefix="ibh-") as directory:
        text = fat_tree(leaves, hosts, spines, "4xHDR")
        with Subnet(Path(directory), text, delay_us=DELAY_US) as net:
            yield net


def daemon(net: Subnet, log_mads: bool = False) -> Daemon:
    directory = Path(tempfile.mkdtemp(dir=net.directory))
    return Daemon(directory, DEFAULTS, subnet=net, env={} if log_mads else {"MAD_EDIT_LOG": None})


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def sweep(node: Daemon) -> None:
    """The whole command, as a person runs it."""
    assert "nothing wrong" in node.ctl("fabric", check=True).stdout


def time_tool(net: Subnet, tool: str, log_mads: bool) -> float:
    """The simulator's library now and then crashes these tools, and such a run is repeated."""
    env = {**net.environment(), **({} if log_mads else {"MAD_EDIT_LOG": None})}
    log = net.directory / "mads"
    logged = log.stat().st_size
    for _ in range(3):
        os.truncate(log, logged)
        start = time.perf_counter()
        result = run(tool, env=env, cwd=net.directory)
        if result.stdout and result.returncode >= 0:
            return time.perf_counter() - start
    raise AssertionError(f"{tool} failed: {result}")


def time_peers(net: Subnet, log_mads: bool = False) -> float:
    return sum(time_tool(net, tool, log_mads) for tool in ("iblinkinfo", "ibqueryerrors"))


def count_mads(net: Subnet, action: Callable[[], object]) -> str:
    (net.directory / "mads").write_text("")
    action()
    mads = net.mads()
    smps = sum(mad.mgmt_class != 4 for mad in mads)
    in_flight = max(mad.smps_in_flight for mad in mads)
    return f"{smps:6,} SMPs, at most {in_flight} in flight; {len(mads) - smps:6,} PMA queries"


def compare() -> None:
    print(f"2,048 hosts, 96 switches, 4,096 links; median (range) of {ROUNDS} interleaved rounds")
    times: dict[str, list[float]] = {"infiniband-diags": [], "first sweep": [], "repeat sweep": []}
    with subnet(64, 32, 32) as net:
        for _ in range(ROUNDS):
            times["infiniband-diags"].append(time_peers(net))
            with daemon(net) as node:
                times["first sweep"].append(seconds(lambda: sweep(node)))
                times["repeat sweep"].append(seconds(lambda: sweep(node)))
        # Logging slows every MAD, so they are counted in a round of their own.
        counts = [count_mads(net, lambda: time_peers(net, log_mads=True))]
        with daemon(net, log_mads=True) as node:
            counts += [count_mads(net, lambda: sweep(node)) for _ in range(2)]
    peers = statistics.median(times["infiniband-diags"])
    for (name, values), mads in zip(times.items(), counts):
        median = statistics.median(values)
        print(f"  {name:17}{median:5.2f} s ({min(values):.2f} to {max(values):.2f})"
              f"{peers / median:5.1f}x  {mads}")


def status_times(node: Daemon, while_true: Callable[[], bool]) -> list[float]:
    times = []
    with node.connect() as connection, connection.makefile("rb") as lines:
        while while_true():
            start = time.perf_counter()
            connection.sendall(b'{"method":"status"}\n')
            line = lines.readline()
            times.append(time.perf_counter() - start)
            assert "result" in json.loads(line)
            time.sleep(0.005)
    return times


def status_during(node: Daemon, action: Callable[[], object]) -> str:
    thread = threading.Thread(target=action)
    thread.start()
    times = sorted(1000 * value for value in status_times(node, thread.is_alive))
    return (f"median {statistics.median(times):.2f} ms, p99 {times[len(times) * 99 // 100]:.1f} ms,"
            f" max {times[-1]:.1f} ms")


def memory(node: Daemon) -> str:
    status = Path(f"/proc/{node.pid}/status").read_text()
    mib = {key: int(kib) / 1024 for key, kib in re.findall(r"(Vm\w+):\s+(\d+)", status)}
    return f"{mib['VmRSS']:.1f} MiB, peak {mib['VmHWM']:.1f} MiB"


def measure_size(leaves: int, hosts: int, spines: int) -> None:
    with subnet(leaves, hosts, spines) as net, daemon(net) as node:
        net.kill_sm()  # its routes stay, and its own sweeps would disturb the timing
        print(f"{leaves * hosts:,} hosts, {leaves * (hosts + spines):,} links")
        print(f"  memory before      {memory(node)}")
        print(f"  status when idle   {status_during(node, lambda: time.sleep(2))}")

        def timed_sweep(name: str) -> None:
            print(f"  {name:19}{seconds(lambda: sweep(node)):.2f} s")

        for name in "first sweep", "repeat sweep":
            print(f"  status meanwhile   {status_during(node, lambda: timed_sweep(name))}")
        result: Any = node.request("fabric")
        assert len(result["links"]) == leaves * (hosts + spines)
        print(f"  memory, links sent {memory(node)}")

        node.reload({**DEFAULTS, "fabric": {"hosts": os.uname().nodename, "interval": "1h"}})
        net.set_rules("PortInfo set LinkWidthActive=1", "PortCounters set SymbolErrorCounter=999")
        assert node.request("fabric")["health"] == "critical"
        print(f"  status, all faulty {status_during(node, lambda: node.request('fabric'))}")
        print(f"  memory, all faulty {memory(node)}")


def scale() -> None:
    measure_size(62, 40, 40)
    measure_size(250, 40, 40)


def main() -> None:
    parts = {"compare": compare, "scale": scale}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
