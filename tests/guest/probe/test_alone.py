"""What needs a daemon with settings of its own."""

import socket
import struct
from pathlib import Path
from resource import RLIMIT_MEMLOCK, getrlimit, setrlimit

import pytest

from harness import holds_for, run, wait_for

SLOW_POLLS = {"poll_interval": "1s", "counter_interval": "1h"}


def test_a_pulled_cable_is_logged_long_before_the_next_poll(daemon, rxe):
    node = daemon({"daemon": {"poll_interval": "10min", "counter_interval": "1h"}})
    wait_for(lambda: run("ls", "-l", f"/proc/{node.pid}/fd").stdout.count("infinibandevent") == 3,
             "the devices to be open")
    rxe[0].pull_cable()
    node.wait_log("link.down")
    rxe[0].plug_cable()
    node.wait_port(name="rxe0/1", state="Active")
    rxe[0].remove()


def test_a_low_memlock_limit_is_named(daemon, cleanup):
    cleanup.callback(setrlimit, RLIMIT_MEMLOCK, getrlimit(RLIMIT_MEMLOCK))
    setrlimit(RLIMIT_MEMLOCK, (8192, 8192))
    config = {"daemon": SLOW_POLLS, "probe": {"listen": "127.0.0.1", "ports": "rxe0"}}
    node = daemon(config, unprivileged=True)
    finding = node.wait_finding("probe.unavailable", cause="memlock", severity="warning")
    assert "8 KiB" in finding["summary"] and "LimitMEMLOCK" in finding["advice"]


def test_a_closed_verbs_device_is_named_and_tried_again(daemon, rxe, cleanup):
    (name,) = [
        path.name for path in Path("/sys/class/infiniband_verbs").glob("uverbs*")
        if (path / "ibdev").read_text().strip() == "rxe0"
    ]
    device = Path("/dev/infiniband", name)
    cleanup.callback(device.chmod, device.stat().st_mode)
    device.chmod(0o600)
    config = {"daemon": SLOW_POLLS, "probe": {"listen": "127.0.0.1", "ports": "rxe0"}}
    node = daemon(config, unprivileged=True)
    node.wait_finding("probe.unavailable", cause="permission")
    device.chmod(0o666)
    node.wait_cleared("probe.unavailable")


def test_rails_pair_by_position_and_a_gid_can_be_forced(daemon, rxe):
    def config(listen, ports, **more):
        probe = {"peers": "127.0.0.[1-2]", "listen": listen, "ports": ports, **more}
        return {"daemon": SLOW_POLLS, "probe": probe}

    first = daemon(config("127.0.0.1", "rxe0, rxe1"))
    daemon(config("127.0.0.2", "rxe2, rxe0"))
    first.wait_peer(via="rxe0/1", remote_port="rxe2/1", state="ok")
    first.wait_peer(via="rxe1/1", remote_port="rxe0/1", state="ok")
    first.reload(config("127.0.0.1", "rxe0", gid_index=7))
    assert "index 7" in first.wait_finding("probe.unavailable", cause="gid")["summary"]


@pytest.fixture
def silent_dns(scratch, cleanup):
    """Names that are in /etc/hosts resolve; for any other the name server never answers."""
    server = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    server.bind(("127.0.0.53", 53))
    for name, text in {
        "hosts": "127.0.0.2 near\n127.0.0.3 node40000\n127.0.0.4 node50000\n127.0.0.5 other\n",
        "resolv.conf": "nameserver 127.0.0.53\noptions timeout:30 attempts:5\n",
        "nsswitch.conf": "hosts: files dns\n",
    }.items():
        (scratch / name).write_text(text)
        Path("/etc", name).touch()
        run("mount", "--bind", scratch / name, f"/etc/{name}", check=True)
        cleanup.callback(run, "umount", "--lazy", f"/etc/{name}", check=True)


def is_answered(source, claimed_name):
    hello = struct.pack(">4sBBQ72s", b"IBHc", 1, 1, 7, claimed_name).ljust(2048, b"\0")
    try:
        with socket.create_connection(("127.0.0.1", 18520), 60, (source, 0)) as connection:
            connection.sendall(hello)
            return connection.recv(1) != b""
    except ConnectionError:
        return False


def test_slow_dns_delays_nothing_else(silent_dns, daemon):
    def config(**probe):
        return {"daemon": SLOW_POLLS, "probe": probe}

    daemon(config(listen="near", allow="127.0.0.1", ports="rxe1"))
    node = daemon(config(listen="127.0.0.1", peers="stuck[1-8], near", ports="rxe0"))
    wait_for(lambda: node.wait_peer(name="near")["bursts"] >= 3, "probes to the peer that resolves")
    assert node.wait_peer(name="stuck1")["state"] in ("pending", "no_daemon")

    node.reload(config(listen="127.0.0.1", peers="node[00001-65536]", ports="rxe0"))
    wait_for(lambda: is_answered("127.0.0.3", b"node40000"), "a peer that gives its name")
    wait_for(lambda: is_answered("127.0.0.4", b"alias"), "a peer that reverse DNS names")
    holds_for(lambda: not is_answered("127.0.0.5", b"node40000"), "an impostor to be refused", 0.5)
