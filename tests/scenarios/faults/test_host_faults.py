"""When its own machine fails it, the daemon goes on, and calls no old reading healthy."""

import contextlib
from pathlib import Path

import pytest

from harness import IBHEALTHD, run, wait_for
from harness.limits import descriptor_limit
from harness.usage import descriptors, threads
from scenarios.doctor.machines import add_process, notes
from scenarios.socket.clients import STATUS, ask, read_answer


def test_a_stale_socket_is_replaced(daemon, sysroot, cable):
    node = daemon(sysroot=sysroot)
    node.kill()
    assert node.socket_path.is_socket()
    assert node.ctl("status").returncode == 3
    cable.degrade()
    node.start()
    assert node.status()["health"] == "critical"


def test_a_second_daemon_is_refused_and_disturbs_nothing(daemon, sysroot, cable, scratch):
    textfile = scratch / "ibhealth.prom"
    first = daemon({"daemon": {"textfile": textfile}}, sysroot=sysroot)
    wait_for(textfile.exists, "the textfile")
    second = run(IBHEALTHD, "--config", first.config_path, "--socket", first.socket_path,
                 "--state-dir", first.state_dir, "--sysroot", sysroot.path)
    assert second.returncode == 1
    assert f"another ibhealthd is already listening on {first.socket_path}" in second.stderr
    assert "ibhealth_running 1\n" in textfile.read_text()
    cable.assert_watched(first)
    assert first.status()["store"] == {"ok": True, "problem": None}


def test_a_second_daemon_on_another_socket_leaves_the_store_to_the_first(daemon, sysroot, cable):
    first = daemon(sysroot=sysroot)
    second = daemon(sysroot=sysroot, state_dir=first.state_dir)
    assert "another" in second.status()["store"]["problem"]
    cable.assert_watched(first)
    second.stop()
    first.restart()
    assert cable.story(first) == ["raised", "cleared"]


def test_out_of_descriptors_it_says_so_and_recovers(daemon):
    node = daemon({"daemon": {"poll_interval": "1h"}})
    with descriptor_limit(node.pid, descriptors(node.pid) + 5), contextlib.ExitStack() as held:
        answers = [ask(held.enter_context(node.connect())) for _ in range(20)]
    assert "result" in answers[0]
    assert answers[-1]["error"]["code"] == "unavailable"
    assert "Too many open files" in answers[-1]["error"]["message"]
    assert node.log().count("cannot take another client") == 1
    assert node.status()["schema"] == 1


def test_with_no_descriptor_at_all_it_neither_spins_nor_hides_a_fault(daemon, sysroot, cable):
    node = daemon(sysroot=sysroot)
    with node.connect() as earlier:
        assert ask(earlier)["result"]["health"] == "ok"
        with descriptor_limit(node.pid, 0):
            cable.degrade()
            waiting = node.connect()
            waiting.sendall(STATUS)
            node.wait_log("cannot take another client")
            before = threads(node.pid)[0].cpu_seconds
            waiting.settimeout(2)
            with pytest.raises(TimeoutError):
                waiting.recv(1)
            assert threads(node.pid)[0].cpu_seconds - before < 0.5
            wait_for(lambda: ask(earlier)["result"]["health"] != "ok", "health to go",
                     explain=lambda: ask(earlier))
    with waiting:
        waiting.settimeout(60)
        assert "result" in read_answer(waiting)
    node.wait_finding(cable.finding, severity="critical")
    cable.mend()
    wait_for(lambda: node.status()["health"] == "ok", "health to return", explain=node.status)


def test_host_checks_that_lack_descriptors_are_not_called_healthy(daemon, sysroot):
    sysroot.add_adapter()
    add_process(sysroot, 812, "slurmd", "unlimited")
    node = daemon(sysroot=sysroot)
    with node.connect() as earlier:
        def doctor():
            return ask(earlier, b'{"method":"doctor"}\n')["result"]

        assert doctor()["health"] == "ok"
        with descriptor_limit(node.pid, 0):
            add_process(sysroot, 812, "slurmd", 65536)
            wait_for(lambda: "host" in notes(doctor(), "unchecked"), "a note", explain=doctor)
            blind = doctor()
    [finding] = [finding for finding in blind["findings"] if finding["cause"] == "host"]
    assert (blind["health"], finding["id"]) == ("warning", "device.unreadable")
    assert "Too many open files" in finding["summary"] and "LimitNOFILE" in finding["advice"]
    assert "Too many open files" in notes(blind, "unchecked")["host"]
    assert not {"memlock", "pcie"} & {*notes(blind, "checked"), *notes(blind, "unchecked")}
    node.wait_finding("memlock.low", timeout=40)  # unasked, and before the routine reading is due
    node.wait_cleared("device.unreadable")


def test_a_full_disk_leaves_no_healthy_textfile(daemon, sysroot, cable, scratch, after_mounting):
    (scratch / "disk").mkdir()
    node = daemon({"daemon": {"textfile": scratch / "disk/ibhealth.prom"}}, sysroot=sysroot,
                  wrapper=after_mounting(f"mount -t tmpfs -o size=256k disk {scratch}/disk"))
    disk = Path(f"/proc/{node.pid}/root{scratch}/disk")

    def shows(health):
        with contextlib.suppress(FileNotFoundError):
            return f"ibhealth_health_status {health}\n" in (disk / "ibhealth.prom").read_text()

    wait_for(lambda: shows(0), "a healthy textfile")
    with node.frozen():
        assert "No space" in run("dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k").stderr
    cable.degrade(node)
    wait_for(lambda: not shows(0), "the healthy textfile to go")
    (disk / "filler").unlink()
    cable.mend(node)
    wait_for(lambda: shows(0), "the textfile to be written again")
