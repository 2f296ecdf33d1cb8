"""Whatever is wrong with the store, monitoring goes on."""

import contextlib
import os
import shutil
import sqlite3
from pathlib import Path

import pytest

from harness import holds_for, once, run, wait_for

VERSION_1 = Path(__file__).with_name("version1.sql")


def sql(directory, script):
    with contextlib.closing(sqlite3.connect(directory / "ibhealth.db")) as database:
        database.executescript(script)


def contents(directory):
    """The index beside the log holds no data: every reader may rebuild it."""
    return {path.name: path.read_bytes() for path in directory.glob("ibhealth.db*")
            if not path.name.endswith("-shm")}


def wait_store(node, **fields):
    def store():
        return node.status()["store"]

    wait_for(lambda: fields.items() <= store().items(), f"a store with {fields}", explain=store)
    return store()


def assert_monitors(node, cable):
    before = cable.story(node)
    cable.assert_watched(node)
    assert cable.story(node) == [*before, "raised", "cleared"]
    assert node.request("history", subject="mlx5_0/1")["series"]


def test_a_version_1_store_opens(daemon, sysroot, cable, clock):
    cable.degrade()
    node = daemon(sysroot=sysroot, env=clock.env, start=False)
    sql(node.state_dir, VERSION_1.read_text())
    clock.set("2030-05-06 03:20:00")
    node.start()
    finding = node.wait_finding(cable.finding, severity="critical", clearing=False)
    assert finding["since"] == "2030-05-06T03:00:30.000Z"
    assert cable.story(node) == ["raised"]
    assert node.status()["silences"][0]["target"] == "counter.*"
    assert node.status()["store"] == {"ok": True, "problem": None}
    assert node.request("history", subject="mlx5_0")["series"][0]["samples"][0]["rate"] == "4X EDR"

    shown = node.ctl("history", "node0002", "-S", "2030-05-06 03:00",
                     "-U", "2030-05-06 03:19").stdout
    assert "By way of mlx5_0/1\nMedian: 2 µs on average, 3 µs at 03:01\n" in shown
    assert "Loss: 12.5% on average, 25% at 03:01\n  ▁█" in shown


def test_a_full_disk(daemon, sysroot, cable, scratch, after_mounting):
    node = daemon(sysroot=sysroot, wrapper=after_mounting("mount -t tmpfs -o size=2m disk state"))
    assert_monitors(node, cable)
    disk = Path(f"/proc/{node.pid}/root{node.state_dir}")
    assert "No space" in run("dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k").stderr

    # The log is written round and round, so it needs new room only now and then.
    def is_failing():
        run("dd", "if=/dev/zero", f"of={disk}/filler", "oflag=append", "conv=notrunc")
        node.request("silence", target=os.urandom(8).hex(), reason="x" * 250, **{"for": "1h"})
        return not node.status()["store"]["ok"]

    wait_for(is_failing, "the store to fail")
    assert "disk is full" in node.log()
    is_failing()
    assert_monitors(node, cable)

    (disk / "filler").unlink()
    wait_store(node, ok=True, problem=None)
    assert node.log().count("cannot write") == node.log().count("being written again")
    with node.frozen():
        copy = shutil.copytree(disk, scratch / "copy")
    saved = once("--state-dir", copy, "--json", "events", sysroot=sysroot)
    assert cable.kinds(saved.json()["events"]) == ["raised", "cleared"] * 2


def test_a_read_only_store_is_read_and_written_later(daemon, sysroot, cable):
    node = daemon(sysroot=sysroot, unprivileged=True)
    cable.degrade(node)
    node.stop()
    paths = [*node.state_dir.iterdir(), node.state_dir]
    for path in paths:
        path.chmod(0o555)
    before = contents(node.state_dir)

    node.start()
    assert "Permission denied" in wait_store(node, ok=False)["problem"]
    assert node.findings(cable.finding, severity="critical", clearing=False)
    cable.mend(node)
    assert "The record may have gaps: cannot write" in node.ctl("events").stdout
    assert "not saved" in node.ctl("silence", "mlx5_0", "--for", "1h").stdout
    holds_for(lambda: node.log().count("cannot write") == 1, "one complaint", 1.5)
    assert contents(node.state_dir) == before

    for path in paths:
        path.chmod(0o777)
    wait_store(node, ok=True)
    node.kill()
    node.start()
    assert cable.story(node) == ["raised", "cleared"]
    assert node.status()["silences"]


def overwrite(path, start):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * (path.stat().st_size - start))


@pytest.mark.parametrize("damage", [
    lambda path: overwrite(path, 0),
    lambda path: overwrite(path, 4096),
    lambda path: overwrite(path, path.stat().st_size - 4096),
    lambda path: os.truncate(path, 10000),
    lambda path: sql(path.parent, "DROP TABLE events"),
], ids=["all", "all but the schema", "history only", "cut short", "a table is missing"])
def test_a_corrupt_store_is_set_aside(daemon, sysroot, cable, damage):
    node = daemon(sysroot=sysroot)
    node.stop()
    damage(node.state_dir / "ibhealth.db")
    node.start()
    node.request("events")
    node.request("history", subject="mlx5_0/1")
    assert "set aside" in wait_store(node, ok=True)["problem"]
    assert (node.state_dir / "ibhealth.db.corrupt").stat().st_size > 0
    assert_monitors(node, cable)
    node.restart()
    assert node.log().count("set aside") == 1
    assert cable.story(node) == ["raised", "cleared"]


def test_damage_found_while_running_forgets_no_open_finding(daemon, sysroot, cable):
    node = daemon(sysroot=sysroot)
    cable.degrade(node)
    node.stop()
    sql(node.state_dir, """
        WITH RECURSIVE n(i) AS (VALUES (1) UNION SELECT i + 1 FROM n WHERE i < 900)
        INSERT INTO events SELECT NULL, time, key, subject, body FROM events, n""")
    node.start()
    assert len(cable.story(node)) == 901
    overwrite(node.state_dir / "ibhealth.db", 100000)
    assert "set aside" in node.request("events")["problem"]
    node.kill()
    node.start()
    assert node.findings(cable.finding, severity="critical", clearing=False)
    assert node.log().count("raised critical") == 1


@pytest.mark.parametrize("ending", ["db.close()", "os._exit(0)"], ids=["closed", "crashed"])
def test_a_newer_store_is_left_untouched(daemon, sysroot, cable, ending):
    node = daemon(sysroot=sysroot)
    node.stop()
    run("/usr/bin/python3", "-c", "import os, sqlite3; db = sqlite3.connect('ibhealth.db');"
        f"db.execute('PRAGMA user_version = 99'); {ending}", cwd=node.state_dir, check=True)
    before = contents(node.state_dir)
    node.start()
    assert "a newer ibhealth wrote it" in wait_store(node, ok=False)["problem"]
    assert_monitors(node, cable)
    node.stop()
    assert node.log().count("a newer ibhealth") == 1
    assert once("--state-dir", node.state_dir, sysroot=sysroot).returncode == 0
    assert contents(node.state_dir) == before


def test_the_size_and_age_bounds_come_from_the_configuration(daemon, sysroot, cable):
    node = daemon(sysroot=sysroot)
    cable.degrade(node)
    node.stop()
    sql(node.state_dir, """
        WITH RECURSIVE n(i) AS (VALUES (1) UNION SELECT i + 1 FROM n WHERE i < 10000)
        INSERT INTO samples SELECT time - i * 60000000, series, body || printf('%100s', '')
        FROM (SELECT * FROM samples LIMIT 1), n""")

    def size():
        node.request("events")
        return sum(path.stat().st_size for path in node.state_dir.iterdir())

    node.start()
    assert size() > 2 << 20
    node.reload({"store": {"max_size": "1MiB"}})
    assert size() <= 1 << 20
    assert cable.story(node) == ["raised"]
    assert node.request("history", subject="mlx5_0", since="-2h", until="-1h")["series"]
    node.reload({"store": {"retention": "30min"}})
    assert not node.request("history", subject="mlx5_0", since="-2h", until="-1h")["series"]


def test_a_lasting_finding_writes_nothing(daemon, sysroot, cable, clock):
    node = daemon({"daemon": {"poll_interval": "10ms"}}, sysroot=sysroot, env=clock.env)
    cable.degrade(node)
    node.request("events")
    before = contents(node.state_dir)
    holds_for(lambda: contents(node.state_dir) == before, "no write", 1)


@pytest.mark.parametrize("daemon_is", ["running", "stopped", "killed"])
@pytest.mark.parametrize("unprivileged", [False, True])
def test_once_reads_the_store(daemon, sysroot, cable, daemon_is, unprivileged):
    node = daemon(sysroot=sysroot)
    cable.degrade(node)
    events = node.request("events")["events"]
    {"running": node.status, "stopped": node.stop, "killed": node.kill}[daemon_is]()

    def ask(*arguments):
        result = once("--state-dir", node.state_dir, "--json", *arguments, sysroot=sysroot,
                      unprivileged=unprivileged)
        assert result.stderr == ""
        return result.json()

    assert ask("events")["events"] == ask("history", "mlx5_0/1")["events"] == events
    assert ask("status")["health"] == "critical"
    if daemon_is != "running":
        node.start()
    assert node.request("events")["events"] == events
