"""What did this port do when my job died at 03:10?"""

import pytest

from harness import ctl, wait_for
from scenarios.client.documents import show


def samples(node, subject="mlx5_0/1", **params):
    (series,) = node.request("history", subject=subject, **params)["series"]
    return {sample["time"][11:16]: sample for sample in series["samples"]}


def wait_sample(node, minute, subject="mlx5_0/1", **fields):
    wait_for(lambda: fields.items() <= samples(node, subject).get(minute, {}).items(),
             f"{fields} at {minute}", explain=lambda: samples(node, subject))


@pytest.fixture
def bad_night(daemon, sysroot, cable, clock):
    """A node that saw errors at 03:10, and a slow link at 03:11."""
    cable.port.set_counters(symbol_error=1000)
    node = daemon({"severity": {"counter.*": "off"}}, sysroot=sysroot, env=clock.env)
    wait_sample(node, "03:00", local={})
    clock.set("2030-05-06 03:10:20", node)
    cable.port.set_counters(symbol_error=1120, port_xmit_data=10**8)
    wait_sample(node, "03:10", local={"SymbolErrorCounter": 120})
    wait_for(lambda: samples(node)["03:10"]["xmit_gbps"], "the traffic")
    clock.set("2030-05-06 03:11:20", node)
    cable.degrade(node)
    cable.port.set_counters(symbol_error=5)  # someone reset it
    wait_sample(node, "03:11", local={"SymbolErrorCounter": 5})
    clock.set("2030-05-06 03:12:20", node)
    cable.mend(node)
    clock.set("2030-05-06 03:13:20", node)
    return node


def test_history_survives_a_restart_and_a_rename(bad_night, cable):
    node = bad_night
    before = samples(node)
    assert {minute: sample["rate"] for minute, sample in before.items()} == {
        "03:00": "4X HDR", "03:10": "4X HDR", "03:11": "4X EDR", "03:12": "4X EDR",
        "03:13": "4X HDR"}
    (whole,) = samples(node, points=1).values()
    assert (whole["rate"], whole["local"]) == ("4X EDR", {"SymbolErrorCounter": 125})

    node.stop()
    cable.adapter.rename("ibp19s0")
    node.start()
    after = samples(node, "ibp19s0/1")
    assert [after[minute] for minute in ("03:10", "03:11")] == [before["03:10"], before["03:11"]]
    assert cable.kinds(node.request("history", subject="ibp19s0")["events"]) == [
        "raised", "cleared"]


def test_the_picture_and_its_times_are_in_the_clients_zone(bad_night, cable, scratch):
    env = {"TZ": "CET-1", "COLUMNS": "80"}
    arguments = "history", "mlx5_0", "--since", "2030-05-06 04:08", "--until", "2030-05-06 04:30"
    shown = bad_night.ctl(*arguments, env=env, check=True).stdout
    assert "Link: 4X HDR, 4X EDR at 04:11, 4X HDR at 04:13\n    █▅▅█" in shown
    assert "SymbolErrorCounter at this end: +125, 120 at 04:10\n    █▂" in shown
    assert "Counters at the far end: not measured" in shown
    assert "2030-05-06 04:11:20  raised  critical link.speed_downgrade" in shown
    assert max(map(len, shown.splitlines())) <= 80

    def saved_shows_the_same():  # the current minute may gain its first sample in between
        (scratch / "saved").write_text(bad_night.ctl("--json", *arguments, env=env).stdout)
        saved = ctl("--from", scratch / "saved", "history", "mlx5_0", env=env, check=True)
        return saved.stdout == bad_night.ctl(*arguments, env=env).stdout

    wait_for(saved_shows_the_same, "the saved document to give the same picture")

    for option, expected in ("--until", ["raised"]), ("--since", ["raised", "cleared"]):
        result = bad_night.ctl("--json", "events", option, "2030-05-06 04:11:20", env=env)
        assert cable.kinds(result.json()["events"]) == expected


def test_both_ends_and_a_pulled_cable_on_a_subnet(subnet, daemon):
    net = subnet()
    node = daemon(subnet=net)
    port = node.wait_port(state="Active", remote={"type": "switch"})

    def whole():
        (sample,) = samples(node, port["name"], points=1).values()
        return sample

    wait_for(lambda: whole()["local"] == whole()["remote"] == {}, "readings", explain=whole)
    net.set_counters("node0001", SymbolErrorCounter=7)
    net.set_counters(port["remote"]["name"], port["remote"]["port"], PortRcvErrors=30)
    rises = {"local": {"SymbolErrorCounter": 7}, "remote": {"PortRcvErrors": 30}}
    wait_for(lambda: rises.items() <= whole().items(), "the rises", explain=whole)
    net.unlink("node0001")
    wait_for(lambda: whole()["state"] == "Down", "the outage", explain=whole)


def test_events_are_those_of_the_subject(daemon, sysroot, cable):
    sysroot.add_adapter("mlx5_1")
    node = daemon(sysroot=sysroot)
    cable.degrade(node)
    assert node.request("history", subject="mlx5_1/1")["events"] == []


@pytest.mark.parametrize("arguments, complaint", [
    (["history", "mlx5_7/1"], "is no port of this node"),
    (["events", "--since", "teatime"], "--since takes a time such as"),
    (["events", "--since", "now", "--until", "-1h"], "is later than --until"),
    (["events", "--follow", "--until", "now"], "has no end"),
])
def test_mistakes_are_refused(daemon, sysroot, cable, arguments, complaint):
    result = daemon(sysroot=sysroot).ctl(*arguments)
    assert result.returncode == 3 and complaint in result.stderr


@pytest.mark.parametrize("times", [
    {"since": "0001-01-01", "until": "9999-12-31"}, {"until": "@0"}, {"since": "+1h"},
    {"since": "1960-01-01", "until": "1961-01-01"},
])
def test_any_range_gives_a_bounded_answer(daemon, sysroot, cable, times):
    result = daemon(sysroot=sysroot).request("history", subject="mlx5_0", **times)
    assert sum(len(series["samples"]) for series in result["series"]) <= 1


def test_a_saved_sample_with_a_number_for_its_counters_counts_as_not_measured():
    samples = [{"time": "2020-01-01T12:00:00.000Z", "local": -1e308},
               {"time": "2020-01-01T12:01:00.000Z", "local": {"SymbolErrorCounter": 3}}]
    saved = {"subject": "mlx5_0/1", "kind": "port", "step_s": 60, "events": [],
             "since": "2020-01-01T12:00:00.000Z", "until": "2020-01-01T12:02:00.000Z",
             "series": [{"samples": samples}]}
    text = show(saved, "history", "mlx5_0/1", check=True).stdout
    assert "SymbolErrorCounter at this end: +3, all at" in text
