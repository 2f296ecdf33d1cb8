"""The listing of the devices hangs or fails, before any port of the adapter is polled."""

import os

import pytest

from harness import free_port, holds_for, once, wait_for
from harness.limits import descriptor_limit
from scenarios.doctor.machines import add_in_slot, add_process, ids
from scenarios.socket.clients import ask


def hang(folder, name="fw_ver"):
    """Opening the file now blocks. Returns what lets that go."""
    pipe, attribute = folder.path / "pipe", folder.path / name
    text = attribute.read_text()
    os.mkfifo(pipe)
    attribute.unlink()
    os.link(pipe, attribute)

    def release():
        folder.write(name, text.strip())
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


@pytest.mark.parametrize("obstacle", ["device.unreadable", "node.no_devices"])
@pytest.mark.parametrize("hold", ["0s", "1h"])
def test_a_node_stays_unknown_until_its_first_port_is_read(sysroot, daemon, obstacle, hold):
    release_state = hang(sysroot.add_adapter().port, "state")
    folder = sysroot.path / "sys/class/infiniband"
    folder.rename(folder.with_name("aside"))
    if obstacle == "device.unreadable":
        folder.symlink_to(folder.name)
    node = daemon({"alert": {"hold": hold}}, sysroot=sysroot)
    assert obstacle in ids(node.status())

    folder.unlink(missing_ok=True)
    folder.with_name("aside").rename(folder)
    node.wait_port(name="mlx5_0/1")
    holds_for(lambda: node.ctl().returncode == 3, "an unknown node", 0.5)
    release_state()
    node.wait_port(state="Active")
    node.wait_cleared(obstacle, subject="node")


def test_alerts_from_before_a_restart_outlast_a_first_listing_that_fails(sysroot, daemon):
    add_in_slot(sysroot, card=(16, 16), slot=(8, 8))
    add_process(sysroot, 812, "slurmd", 65536)
    probe = {"listen": f"127.0.0.1:{free_port()}"}
    node = daemon({"alert": {"hold": "0s"}, "probe": probe}, sysroot=sysroot)
    node.wait_finding("probe.unavailable")
    before = {"pcie.bottleneck", "memlock.low", "probe.unavailable"}
    assert set(ids(node.status())) == before
    node.stop()

    folder = sysroot.path / "sys/class/infiniband"
    folder.rename(folder.with_name("aside"))
    folder.symlink_to(folder.name)
    node.start()
    holds_for(lambda: set(ids(node.status())) == before | {"device.unreadable"}, "the alerts", 0.5)
    folder.unlink()
    folder.with_name("aside").rename(folder)
    node.wait_cleared("device.unreadable")
    node.request("doctor")
    assert [event["finding"]["id"] for event in node.request("events")["events"]
            if event["event"] == "cleared" and event["finding"]["id"] in before] == []


def test_one_look_is_unknown(sysroot):
    hang(sysroot.add_adapter())
    result = once(sysroot=sysroot)
    assert result.returncode == 3
    assert "Listing the RDMA devices hangs" in result.stdout


def test_known_ports_are_still_watched(sysroot, daemon):
    adapter = sysroot.add_adapter()
    node = daemon({"alert": {"hold": "1h"}}, sysroot=sysroot)
    release = hang(adapter)
    node.wait_finding("device.unreadable", cause="listing", severity="warning")
    adapter.port.down()
    node.wait_finding("link.down")
    release()
    node.wait_finding("device.unreadable", clearing=True)


@pytest.mark.parametrize("known", [[], [("Ethernet", "Active")]], ids=["first", "later"])
def test_a_listing_that_runs_out_of_descriptors_halfway_is_not_believed(sysroot, daemon, known):
    adapter = sysroot.add_adapter(link_layer="Ethernet")
    node = daemon(sysroot=sysroot, start=bool(known))
    release = hang(adapter)
    if not known:
        node.start()
    node.wait_finding("device.unreadable", cause="listing")
    with node.connect() as earlier:
        def told():
            status = ask(earlier)["result"]
            return "devices fails (Too many open files)" in str(status["findings"]) and status

        assert not told()
        with descriptor_limit(node.pid, 0):
            release()
            status = wait_for(told, "the failure to be told")
    assert [(port["link_layer"], port["state"]) for port in status["ports"]] == known
    assert {finding["id"] for finding in status["findings"]} == {"device.unreadable"}
    assert status["health"] == ("warning" if known else "unknown")
    node.wait_port(link_layer="Ethernet", state="Active")
    node.wait_cleared("device.unreadable")


def test_devices_that_may_not_be_listed_are_not_called_absent(sysroot):
    sysroot.add_adapter()
    folder = sysroot.path / "sys/class/infiniband"
    folder.chmod(0o111)
    result = once("--json", sysroot=sysroot, unprivileged=True)
    folder.chmod(0o755)
    [finding] = result.json()["findings"]
    assert (result.returncode, finding["id"]) == (3, "device.unreadable")
    assert "Permission denied" in finding["summary"]
