"""Making, inheriting and removing the socket, and talking to it with plain tools."""

import json
import socket
import stat

import pytest

from harness import IBHEALTHD, run, wait_for
from scenarios.socket.clients import STATUS, ask


@pytest.fixture
def command(scratch, sysroot):
    """command(path) runs a daemon that listens there."""
    return lambda path: [
        IBHEALTHD, "--config", "/dev/null", "--sysroot", sysroot.path, "--socket", path,
        "--state-dir", scratch / "own-state",
    ]


def status_at(path):
    with socket.socket(socket.AF_UNIX) as connection:
        wait_for(lambda: connection.connect_ex(str(path)) == 0, f"a listener on {path}")
        connection.settimeout(60)
        return ask(connection)["result"]


def test_socat_gets_every_answer_in_order(daemon):
    lines = STATUS + b'\r\nnonsense\n{"method":"stauts"}\n{"method":"doctor"}'
    output = run("socat", "-t", "60", "-", f"UNIX:{daemon().socket_path}", input=lines).stdout
    status, nonsense, misspelt, doctor = map(json.loads, output.splitlines())
    assert status["result"]["schema"] == doctor["result"]["schema"] == 1
    assert nonsense["error"]["code"] == "bad_request"
    assert misspelt["error"] == {
        "code": "unknown_method", "message": 'unknown method "stauts"; did you mean "status"?',
    }


def test_the_socket_is_open_to_all_and_gone_after_a_stop(scratch, command, spawn):
    path = scratch / "run/ibhealth/sock"
    process = spawn(*command(path), umask=0o077)
    assert status_at(path)["schema"] == 1
    modes = [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent, path.parent.parent)]
    assert modes == [0o666, 0o755, 0o755]
    process.terminate()
    assert process.wait(60) == 0
    assert not path.exists()


def test_the_first_answer_comes_after_the_first_look(scratch, sysroot, command, spawn):
    sysroot.add_adapter()
    spawn(*command(scratch / "sock"))
    assert [port["state"] for port in status_at(scratch / "sock")["ports"]] == ["Active"]


def test_a_file_in_the_way_is_left_alone(scratch, command):
    (scratch / "notes").write_text("precious")
    result = run(*command(scratch / "notes"))
    assert result.returncode != 0
    assert "exists and is not a socket" in result.stderr
    assert (scratch / "notes").read_text() == "precious"


def test_a_long_path_is_not_cut(scratch, command):
    result = run(*command(scratch / ("x" * 120)))
    assert result.returncode != 0
    assert "1 to 107 characters" in result.stderr
    assert not list(scratch.glob("xxx*"))


def test_socket_activation(scratch, command, spawn):
    passed = scratch / "passed"
    process = spawn(
        "systemd-socket-activate", "--listen", passed, "-E", "ASAN_OPTIONS", "-E", "UBSAN_OPTIONS",
        *command(scratch / "unused"),
    )
    assert status_at(passed)["schema"] == 1
    assert not (scratch / "unused").exists()
    process.terminate()
    assert process.wait(60) == 0
    assert passed.is_socket()


def test_a_stop_ends_open_requests(daemon):
    node = daemon()
    with node.connect() as follower, node.connect() as stalled:
        stalled.sendall(b'{"method":')
        assert "result" in ask(follower, b'{"method":"events","params":{"follow":true}}\n')
        node.stop()
        assert stalled.recv(1) == b""
