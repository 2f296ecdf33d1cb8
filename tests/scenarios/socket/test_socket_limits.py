"""Clients that send too much, read nothing or are too many, against a daemon short of memory."""

import json
import select
import socket
import subprocess

import pytest

from harness import RequestError, wait_for
from harness.limits import memory_cap
from harness.store import add_filler_events
from harness.usage import descriptors
from scenarios.socket.clients import STATUS, acting_as, ask, read_answer, read_line

MEMORY_CAP_MIB = 160


@pytest.fixture
def node(daemon, sysroot, cable):
    return daemon(sysroot=sysroot, **memory_cap(MEMORY_CAP_MIB)._asdict())


def test_an_endless_line_is_refused_at_once_and_not_kept(node):
    with node.connect() as connection:
        refusal = ask(connection, b'{"method":"' + b"x" * 20000)["error"]
        assert refusal["message"] == "the request is longer than the limit of 16384 bytes"
        for _ in range(MEMORY_CAP_MIB + 1):
            connection.sendall(b"x" * (1 << 20))
        assert "result" in ask(connection, b"\n" + STATUS)


def test_deep_nesting_is_refused(node):
    with node.connect() as connection:
        assert "limit of 8 levels" in ask(connection, b"[" * 16000 + b"\n")["error"]["message"]


def test_clients_that_stall_or_never_read_hold_up_nobody(node, cable, cleanup):
    stalled, deaf = ([cleanup.enter_context(node.connect()) for _ in range(60)] for _ in range(2))
    for connection in stalled:
        connection.sendall(STATUS[:10])
    for connection in deaf:
        connection.sendall(STATUS * 1000)
    cable.assert_watched(node)
    node.request("reload")
    # So the others were served while these waited, and not by closing them.
    assert all("result" in ask(connection, STATUS[10:]) for connection in stalled)
    assert all("result" in read_answer(connection) for connection in deaf)


def test_large_answers_that_nobody_reads_are_kept_only_to_the_limit(node, cable, cleanup):
    node.stop()
    add_filler_events(node.state_dir, count=10, size=100_000)
    node.start()
    deaf = [cleanup.enter_context(node.connect()) for _ in range(60)]
    for connection in deaf:
        connection.sendall(b'{"method":"events"}\n')
    wait_for(lambda: len(select.select(deaf, [], [], 0)[0]) == len(deaf), "every answer to begin")
    cable.assert_watched(node)

    lines = [read_line(connection) for connection in deaf]
    kept = [line for line in lines if line.startswith(b'{"result"')]
    assert all(len(json.loads(line)["result"]["events"]) == 10 for line in kept)
    assert {json.loads(line)["error"]["code"] for line in set(lines) - set(kept)} == {"busy"}
    in_the_kernel = len(kept) * deaf[0].getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) * 2
    assert 31 << 20 < sum(map(len, kept)) < (32 << 20) + in_the_kernel


def test_clients_that_flood_hold_up_nobody(node, cable, spawn):
    floods = []
    for method in "status", "events", "metrics", "nonsense":
        requests = spawn("yes", f'{{"method":"{method}"}}', stdout=subprocess.PIPE)
        answers = spawn("socat", "-", f"UNIX:{node.socket_path}",
                        stdin=requests.stdout, stdout=subprocess.PIPE)
        assert answers.stdout.readline()
        spawn("cat", stdin=answers.stdout, stdout=subprocess.DEVNULL)
        floods.append(answers)
    cable.assert_watched(node)
    assert [flood.poll() for flood in floods] == [None] * 4


def test_clients_that_leave_early_leave_nothing_behind(node):
    before = descriptors(node.pid)
    for line in b"", b"{", STATUS * 50, b'{"method":"events","params":{"follow":true}}\n':
        for _ in range(20):
            with node.connect() as connection:
                connection.sendall(line)
    assert node.status()["health"] == "ok"
    wait_for(lambda: descriptors(node.pid) < before + 10, "the connections to be closed")


def test_one_user_has_128_connections(node, cleanup):
    held = [cleanup.enter_context(node.connect()) for _ in range(128)]
    refused = node.ctl("status")
    assert refused.returncode == 3
    assert "limit of 128 connections" in " ".join(refused.stderr.split())
    assert all("result" in ask(connection) for connection in held)


@pytest.mark.needs_root
def test_one_user_crowds_out_no_other_and_no_users_an_admin(node, cleanup):
    def last_of(count, user):
        with acting_as(user, user):
            return [cleanup.enter_context(node.connect()) for _ in range(count)][-1]

    assert read_answer(last_of(300, 60001))["error"]["code"] == "busy"
    assert "result" in ask(last_of(96, 60002))
    assert read_answer(last_of(1, 60003))["error"]["code"] == "busy"
    assert "result" in ask(last_of(32, 0))
    assert read_answer(last_of(1, 0))["error"]["code"] == "busy"


def test_silences_have_a_limit(node):
    for number in range(256):
        node.request("silence", target=f"port{number}", **{"for": "1h"})
    with pytest.raises(RequestError, match="256"):
        node.request("silence", target="one_more", **{"for": "1h"})
    assert len(node.status()["silences"]) == 256
