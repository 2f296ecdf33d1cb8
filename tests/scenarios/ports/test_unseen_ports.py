"""While the ports are out of sight, the node is not called healthy and no alert is called over."""

import pytest

from harness import free_port, holds_for, wait_for
from scenarios.doctor.machines import add_in_slot, add_process, ids
from scenarios.ports.obstacles import devices_hidden, hang

AROUND_THE_PORT = {"pcie.bottleneck", "memlock.low", "probe.unavailable"}


def cleared(node):
    events = node.request("events")["events"]
    return {event["finding"]["id"] for event in events if event["event"] == "cleared"}


@pytest.fixture
def troubled(sysroot, daemon):
    """A port, and a daemon without a hold that has raised the alerts around it."""
    port = add_in_slot(sysroot, card=(16, 16), slot=(8, 8)).port
    add_process(sysroot, 812, "slurmd", 65536)
    probe = {"listen": f"127.0.0.1:{free_port()}"}
    node = daemon({"alert": {"hold": "0s"}, "probe": probe}, sysroot=sysroot)
    wait_for(lambda: set(ids(node.status())) == AROUND_THE_PORT, "alerts", explain=node.findings)
    return port, node


@pytest.mark.parametrize("obstacle", ["device.unreadable", "node.no_devices"])
@pytest.mark.parametrize("hold", ["0s", "1h"])
def test_a_node_stays_unknown_until_its_first_port_is_read(sysroot, daemon, obstacle, hold):
    release = hang(sysroot.add_adapter().port, "state")
    with devices_hidden(sysroot, listing_fails=obstacle == "device.unreadable"):
        node = daemon({"alert": {"hold": hold}}, sysroot=sysroot)
        assert obstacle in ids(node.status())
    node.wait_port(name="mlx5_0/1")
    holds_for(lambda: node.ctl().returncode == 3, "an unknown node", 0.5)
    release()
    node.wait_port(state="Active")
    node.wait_cleared(obstacle, subject="node")


@pytest.mark.parametrize("listing_fails", [True, False], ids=["listing fails", "driver is late"])
def test_alerts_outlast_a_restart_without_ports(sysroot, troubled, listing_fails):
    _, node = troubled
    node.stop()
    with devices_hidden(sysroot, listing_fails):
        node.start()
        holds_for(lambda: set(ids(node.status())) > AROUND_THE_PORT, "the alerts", 0.5)
    wait_for(lambda: set(ids(node.request("doctor"))) == AROUND_THE_PORT, "the port to be back")
    assert not cleared(node) & AROUND_THE_PORT


def test_alerts_end_when_the_loss_of_the_last_port_is_accepted(sysroot, troubled):
    _, node = troubled
    with devices_hidden(sysroot, listing_fails=False):
        card = node.wait_finding("device.no_driver")["subject"]
        assert node.ctl("accept", card).returncode == 0
        wait_for(lambda: ids(node.request("doctor")) == ["node.no_devices"], "the alerts to end",
                 explain=node.findings)


def test_alerts_outlast_an_unreadable_port(troubled):
    port, node = troubled
    port.set(state="garbled")
    node.wait_finding("device.unreadable")
    holds_for(lambda: set(ids(node.request("doctor"))) > AROUND_THE_PORT, "the alerts", 1)


def test_a_new_port_does_not_restart_the_hold_of_a_later_listing(sysroot, daemon):
    sysroot.add_adapter()
    node = daemon({"alert": {"hold": "1h"}}, sysroot=sysroot)
    with devices_hidden(sysroot, listing_fails=True):
        node.wait_finding("device.unreadable", cause="listing")
    node.wait_finding("device.unreadable", cause="listing", clearing=True)

    with node.frozen():
        release = hang(sysroot.add_adapter("mlx5_1").port, "state")
    node.wait_port(name="mlx5_1/1")
    assert node.findings("device.unreadable", cause="listing", clearing=True)
    release()
