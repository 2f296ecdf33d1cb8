"""An adapter that hangs while the devices are being listed, before any port of it is polled."""

import os

from harness import once
from harness.limits import descriptor_limit
from scenarios.socket.clients import ask


def hang(adapter):
    """Opening its fw_ver now blocks. Returns what lets that go."""
    pipe, attribute = adapter.path / "pipe", adapter.path / "fw_ver"
    os.mkfifo(pipe)
    attribute.unlink()
    os.link(pipe, attribute)

    def release():
        attribute.unlink()
        os.close(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))

    return release


def test_a_node_that_was_never_listed_is_unknown_until_it_is(sysroot, daemon):
    release = hang(sysroot.add_adapter())
    node = daemon({"alert": {"hold": "1h"}}, sysroot=sysroot)
    assert [(f["id"], f["cause"]) for f in node.status()["findings"]] == [
        ("device.unreadable", "listing")
    ]
    assert node.ctl().returncode == 3
    release()
    node.wait_port(state="Active")
    assert node.status()["health"] == "ok"


def test_one_look_is_unknown(sysroot):
    hang(sysroot.add_adapter())
    result = once(sysroot=sysroot)
    assert result.returncode == 3
    assert "Listing the RDMA devices hangs" in result.stdout


def test_known_ports_are_still_watched(sysroot, daemon):
    adapter = sysroot.add_adapter()
    node = daemon(sysroot=sysroot)
    release = hang(adapter)
    node.wait_finding("device.unreadable", cause="listing", severity="warning")
    adapter.port.down()
    node.wait_finding("link.down")
    release()
    node.wait_cleared("device.unreadable")


def test_a_listing_that_runs_out_of_descriptors_halfway_is_not_believed(sysroot, daemon):
    adapter = sysroot.add_adapter(link_layer="Ethernet")
    node = daemon(sysroot=sysroot)
    release = hang(adapter)
    node.wait_finding("device.unreadable", cause="listing")
    with node.connect() as earlier:
        assert "result" in ask(earlier)
        with descriptor_limit(node.pid, 0):
            release()
            node.wait_log("infiniband: Too many open files")
            [port] = ask(earlier)["result"]["ports"]
    assert (port["link_layer"], port["state"]) == ("Ethernet", "Active")
