"""The three ways to an answer, when they fail: a saved document, the socket and --once."""

import subprocess

import pytest

from harness import IBHEALTHCTL, ctl, once, run
from harness.limits import memory_cap
from scenarios.client.documents import show, status


@pytest.mark.parametrize("content, message", [
    (b"", "is empty"),
    (b"CRITICAL node0001", "not JSON"),
    (b'{"health": "ok", "ports": [', "not JSON"),
    (b"[" * 10000, "not JSON"),
    (b"[]", "not a JSON object"),
    (b"\x7fELF\0\0", "binary data"),
    (b"{}\n{}\n", "more than one"),
    (b"{}", "not the output of 'status'"),
    (b'{"health": "ok"}', "not the output of 'status'"),
    (b'{"health": "ok", "links": [], "findings": []}', "output of 'fabric'"),
    (b'{"result": {"events": []}}', "output of 'events'"),
    (b'{"error": {"message": "too busy"}}', "too busy"),
    (b'{"schema": 2, "health": "ok", "ports": [], "findings": []}', "newer version"),
])
def test_the_wrong_document_is_never_healthy(content, message):
    result = ctl("--from", "-", input=content)
    assert (result.returncode, result.stdout) == (3, "")
    assert message in result.stderr


def test_an_endless_document_is_refused(spawn):
    cap = memory_cap(1200)
    endless = spawn("yes", stdout=subprocess.PIPE).stdout
    result = run(*cap.wrapper, IBHEALTHCTL, "--from", "-", stdin=endless, env=cap.env)
    assert result.returncode == 3 and "larger than the limit of 256 MiB" in result.stderr


@pytest.mark.parametrize("health, code", [
    ("ok", 0), ("warning", 1), ("critical", 2), ("unknown", 3), ("splendid", 3), (None, 3),
])
def test_a_saved_document_exits_by_its_health(health, code):
    assert show(status(health)).returncode == code
    wrapped = show({"result": status(health)}, "--json")
    assert (wrapped.returncode, wrapped.json()) == (code, status(health))


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        result = show(status(), stdout=full)
    assert result.returncode == 3
    assert "No space left" in result.stderr


def test_a_hung_daemon_is_given_up_on(daemon):
    instance = daemon()
    with instance.frozen():
        result = instance.ctl("wait", "--timeout", "0")
    assert result.returncode == 3
    assert "may be hung" in result.stderr


@pytest.mark.needs_root
def test_a_closed_socket_names_the_cure(daemon):
    instance = daemon()
    instance.socket_path.chmod(0o600)
    result = instance.ctl("status", unprivileged=True)
    assert result.returncode == 3
    assert "No permission" in result.stderr


def test_once_passes_on_what_the_daemon_objects_to():
    result = once("status", config={"daemon": {"pol_interval": "1s"}})
    assert (result.returncode, result.stdout) == (3, "")
    assert "ibhealthd.conf:2" in result.stderr and "poll_interval" in result.stderr
