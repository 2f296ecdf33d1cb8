"""Faults injected at the first of three nodes: each must be seen, blamed on it, and heal."""

import json
import math
import os
import re
import subprocess
import time

import pytest

from harness import BUILD, RequestError, Rxe, holds_for, once, popen, run, wait_for

FIRST, SECOND = "10.77.0.1", "10.77.0.2"


def assert_blamed_on_the_first(cluster, own_id, peer_id, own_cause="this_port", peer_cause="peer"):
    cluster.wait_complaints(cluster[0], (own_id, "rxe0/1", own_cause))
    for other in cluster[1:]:
        cluster.wait_complaints(other, (peer_id, FIRST, peer_cause))
    assert {node.status()["health"] for node in cluster} == {"warning"}


def resources(kind, device):
    return json.loads(run("rdma", "-j", "resource", "show", kind, "link", device.port).stdout)


def queue_pairs(device, kind):
    return [qp for qp in resources("qp", device) if qp["type"] == kind]


def footprint(node):
    """Threads and verbs descriptors."""
    folder = f"/proc/{node.pid}"
    links = run("ls", "-l", f"{folder}/fd").stdout
    return len(os.listdir(f"{folder}/task")), links.count("infiniband")


def start_long_test(cluster, rxe, cleanup):
    wait_for(lambda: not any(queue_pairs(device, "RC") for device in rxe), "earlier tests to end")
    client = popen(*cluster[0].ctl_command("bw", SECOND, "--duration", "30s", "--depth", "2"),
                   stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    cleanup.callback(client.kill)

    def is_running():
        assert client.poll() is None, client.stdout.read()
        return any(qp["state"] == "RTS" for qp in queue_pairs(rxe[0], "RC"))

    wait_for(is_running, "the test")
    return client


def test_peers_report_each_others_latency(cluster):
    peer = cluster[0].wait_peer(name=SECOND, via="rxe0/1", remote_port="rxe1/1", state="ok")
    latency = peer["latency_us"]
    assert 0 < latency["min"] <= latency["median"] <= latency["p99"] <= latency["max"]
    assert peer["wake_us"] >= 0 and peer["full_mtu"] == {"bytes": 1024, "passed": True}
    assert re.search(r"10\.77\.0\.1 +rxe1/1 +ok", cluster[1].ctl("peers").stdout)


def test_delay_one_way_shows_as_half(cluster, rxe):
    rxe[0].netem("delay 10ms")

    def is_about_5_ms():
        fastest = cluster[1].request("ping", peer=FIRST, count=30)["latency_us"]["min"]
        assert fastest >= 5000
        return fastest < 7500

    wait_for(is_about_5_ms, "a latency of about 5 ms")
    rxe[0].netem("delay 120ms")
    assert_blamed_on_the_first(cluster, "peer.slow", "peer.slow")
    assert cluster[1].wait_peer(name=FIRST, state="slow")["latency_us"]["median"] >= 60000


def test_a_fifth_of_the_packets_lost(cluster, rxe):
    rxe[0].netem("loss 20%")
    assert_blamed_on_the_first(cluster, "peer.loss", "peer.loss")
    sent = received = 0
    while sent < 300:
        ping = cluster[1].request("ping", peer=FIRST, count=300)
        sent, received = sent + ping["sent"], received + ping["received"]
    assert 0.1 < 1 - received / sent < 0.32


def test_total_loss(cluster, rxe):
    rxe[0].netem("loss 100%")
    assert_blamed_on_the_first(cluster, "probe.isolated", "peer.unreachable")
    ping = cluster[1].ctl("ping", FIRST)
    assert ping.returncode == 1 and "100%" in ping.stdout


def test_only_small_packets_pass(cluster, cleanup):
    # The switch drops what exceeds the bucket. A small MTU would be reported to the sender.
    run(*"tc qdisc add dev sw0 root tbf rate 10mbit burst 500 limit 100000".split(), check=True)
    cleanup.callback(run, *"tc qdisc del dev sw0 root".split(), check=True)
    assert_blamed_on_the_first(cluster, "peer.loss", "peer.loss", "full_mtu", "full_mtu")
    assert "1024 bytes do not pass" in cluster[1].ctl("ping", FIRST, "--count", "5").stdout


def test_probes_follow_the_mtu_of_the_interface(cluster, rxe, cleanup):
    def set_mtu(size):
        run("ip", "link", "set", rxe[0].interface, "mtu", size, check=True)

    cleanup.callback(set_mtu, 1500)
    for interface_mtu, probe_mtu in (600, 512), (1500, 1024):
        set_mtu(interface_mtu)
        for node, peer in (cluster[0], SECOND), (cluster[1], FIRST), (cluster[2], FIRST):
            node.wait_peer(name=peer, state="ok", full_mtu={"bytes": probe_mtu, "passed": True})
        cluster.wait_healthy()


def test_a_queue_pair_that_fails_is_opened_ever_more_slowly(cluster, rxe, cleanup):
    # Soft-RoCE fails a send for which it gets no route, and numbers its queue pairs in order.
    (first,) = queue_pairs(rxe[0], "UD")
    started = time.monotonic()
    cleanup.callback(cluster[0].restart)  # or the finding would stay for a minute
    cleanup.callback(run, *"ip xfrm policy flush".split(), check=True)
    run(*f"ip xfrm policy add src {FIRST} proto udp dir out action block".split(), check=True)
    finding = cluster[0].wait_finding("probe.unavailable", subject="rxe0/1", cause="device")
    assert "send or receive" in finding["summary"]
    holds_for(lambda: cluster[0].findings("probe.unavailable"), "the finding to stay", 4)

    run(*"ip xfrm policy flush".split(), check=True)
    bursts = cluster[0].wait_peer(name=SECOND)["bursts"]
    wait_for(lambda: cluster[0].wait_peer(name=SECOND, state="ok")["bursts"] > bursts + 1, "probes")
    (last,) = queue_pairs(rxe[0], "UD")
    # The waits are 0.5 s, 1 s, 2 s and so on.
    assert 2 <= last["lqpn"] - first["lqpn"] <= math.log2(2 * (time.monotonic() - started) + 1)
    cluster[1].wait_peer(name=FIRST, state="ok")
    assert cluster[0].findings("probe.unavailable"), "one good round proves nothing yet"


def test_a_pulled_cable(cluster, rxe):
    rxe[0].pull_cable()
    for other in cluster[1:]:
        cluster.wait_complaints(other, ("peer.unreachable", FIRST, "port_down"))
    cluster[0].wait_finding("link.down", subject="rxe0/1")
    assert cluster.complaints(cluster[0]) == []


def test_a_peer_that_hangs_or_restarts_is_only_a_note(cluster):
    earlier = len(cluster[1].log())
    with cluster[0].frozen():
        cluster.wait_complaints(cluster[1], ("peer.no_daemon", FIRST, None))
        bursts = cluster[1].wait_peer(name="10.77.0.3")["bursts"]
        wait_for(lambda: cluster[1].wait_peer(name="10.77.0.3")["bursts"] > bursts + 2, "probes")
    cluster[0].restart()
    cluster.wait_healthy()
    assert not re.search(r"peer\.(unreachable|loss)", cluster[1].log()[earlier:])


def test_stray_packets_are_counted_and_get_no_reply(cluster, rxe):
    def grown(kind):
        return cluster[0].request("peers")["dropped"][kind] - before[kind]

    before = cluster[0].request("peers")["dropped"]
    (qp,) = queue_pairs(rxe[0], "UD")
    sender = run(BUILD / "tests/unit/probe/send-stray-packets", "rxe1", "rxe0", qp["lqpn"])
    assert sender.stdout == "0 replies\n"
    wait_for(lambda: grown("malformed") == 1 and grown("foreign") >= 2, "the drops")
    rxe[0].netem("duplicate 100%", incoming=True)
    wait_for(lambda: grown("duplicate") > 0, "duplicates")
    rxe[0].netem("delay 1s", incoming=True)
    wait_for(lambda: grown("late") > 0, "late replies")


def test_bandwidth_shows_a_rate_limit(cluster, rxe):
    rxe[0].netem("rate 4mbit")

    def meets_the_limit():
        result = cluster[0].ctl("--json", "bw", SECOND, "--duration=1.5s", "--size=16K").json()
        assert result["gbps"] < 0.004
        return result["gbps"] > 0.003 and result

    result = wait_for(meets_the_limit, "close to 4 Mb/s")
    assert result["mib_per_s"] == pytest.approx(result["gbps"] * 119.2, rel=0.01)
    assert result["budget_share"] == pytest.approx(result["gbps"] / result["budget_gbps"], rel=0.01)
    cluster[0].wait_port(name="rxe0/1", measured={"gbps": result["gbps"], "peer": SECOND})


def test_a_sweep_explains_a_latency_bound_result(cluster, rxe):
    rxe[0].netem("delay 30ms")
    shown = cluster[0].ctl("bw", SECOND, "--sweep", "--size", "1K", "--duration", "1.5s").stdout
    assert re.search(r"1 IN FLIGHT +16 IN FLIGHT +128 IN FLIGHT\n +1 KiB", shown)
    assert "bound by latency, not by the fabric" in shown and "of the budget" in shown


def test_once_needs_no_daemon_on_this_side(cluster):
    config = {"probe": {"ports": "rxe0"}}
    ping = once("--json", "ping", SECOND, "--count", "20", config=config).json()
    assert (ping["via"], ping["remote_port"]) == ("rxe0/1", "rxe1/1") and ping["received"] > 0
    assert once("--json", "bw", SECOND, "--duration", "0.2", config=config).json()["gbps"] > 0


def test_tests_are_spaced_and_strangers_get_nothing(cluster, cleanup):
    cleanup.callback(cluster[1].reload, cluster.config(1))
    cluster[1].reload(cluster.config(1, peers="10.77.0.1", bw_min_gap="1h"))
    cluster[1].wait_peer(state="ok")
    cluster[2].wait_peer(name=SECOND, state="no_daemon")
    with pytest.raises(RequestError, match="it hung up"):
        cluster[2].request("bw", peer=SECOND)
    with pytest.raises(RequestError, match="bw_min_gap"):
        for _ in range(2):
            cluster[0].request("bw", peer=SECOND, duration=0.1, size=1024)
            wait_for(lambda: not queue_pairs(Rxe(1), "RC"), "the receiver to stop")


@pytest.mark.parametrize("victim", ["sender", "receiver"])
def test_a_peer_that_dies_mid_test_leaks_nothing(cluster, rxe, cleanup, victim):
    dying, surviving = (0, 1) if victim == "sender" else (1, 0)
    before = footprint(cluster[surviving])
    client = start_long_test(cluster, rxe, cleanup)
    with pytest.raises(RequestError, match="another bandwidth test"):
        cluster[2].request("bw", peer=SECOND)
    cluster[dying].kill()
    assert client.wait(20) == 3
    wait_for(lambda: footprint(cluster[surviving]) == before, "threads and descriptors to go", 20)
    assert not queue_pairs(rxe[surviving], "RC")


@pytest.mark.parametrize("stopped, other", [(0, 1), (1, 0)], ids=["sender", "receiver"])
def test_sigterm_during_a_test_ends_both_sides_cleanly(cluster, rxe, cleanup, stopped, other):
    client = start_long_test(cluster, rxe, cleanup)
    cluster[stopped].stop()
    assert client.wait(20) == 3
    wait_for(lambda: not queue_pairs(rxe[other], "RC"), "the other side to stop", 20)


def test_a_device_can_be_removed_mid_test_and_come_back(cluster, rxe, cleanup):
    client = start_long_test(cluster, rxe, cleanup)
    rxe[0].remove()
    assert client.wait(20) == 3
    rxe[0].add()
    cluster.wait_healthy()
