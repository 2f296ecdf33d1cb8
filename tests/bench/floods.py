#!/usr/bin/python3
"""How long root waits for an answer while another user floods the socket. It needs root."""

import contextlib
import json
import multiprocessing
import os
import select
import signal
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import Daemon, Sysroot, wait_for  # noqa: E402
from harness.store import add_filler_events  # noqa: E402
from harness.usage import descriptors  # noqa: E402

FLOODER = 60001
CONNECTIONS = 128
SECONDS = 10
METRICS = b'{"method":"metrics"}\n'
EVENTS = b'{"method":"events"}\n'
HISTORY = b'{"method":"history","params":{"subject":"nobody","since":"-7d"}}\n'


def connect(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(path))
    return connection


def ask_and_hang_up(path: Path, request: bytes) -> None:
    while True:
        with connect(path) as connection, contextlib.suppress(ConnectionError):
            connection.sendall(request)


def ask_on_every_connection(path: Path, request: bytes) -> None:
    connections = [connect(path) for _ in range(CONNECTIONS)]
    for connection in connections:
        connection.sendall(request)
    while True:
        for connection in select.select(connections, [], [])[0]:
            if connection.recv(1 << 20).endswith(b"\n"):
                connection.sendall(request)


def stall_or_never_read(path: Path, request: bytes) -> None:
    connections = [connect(path) for _ in range(CONNECTIONS)]
    for number, connection in enumerate(connections):
        connection.sendall(request * 100 if number % 2 else request[:10])
    signal.pause()


def as_flooder(flood: Callable[[Path, bytes], None], path: Path, request: bytes) -> None:
    os.setuid(FLOODER)
    flood(path, request)


def waits_ms(daemon: Daemon, method: str, params: dict[str, object]) -> list[float]:
    waits = []
    end = time.monotonic() + SECONDS
    while (start := time.monotonic()) < end:
        daemon.request(method, **params)
        waits.append(1000 * (time.monotonic() - start))
        time.sleep(0.01)
    return waits


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="ibh-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        (scratch / "machine").mkdir()
        machine = Sysroot(scratch / "machine")
        for rail in range(9):
            machine.add_adapter(f"mlx5_{rail}")
        defaults = dict.fromkeys(["poll_interval", "counter_interval", "remote_interval"])
        with Daemon(scratch, {"daemon": defaults}, sysroot=machine) as daemon:
            daemon.stop()
            add_filler_events(daemon.state_dir)
            daemon.start()
            idle = descriptors(daemon.pid)
            cases: list[tuple[Callable[[Path, bytes], None], bytes, str, dict[str, object]]] = [
                (ask_on_every_connection, METRICS, "status", {}),
                (ask_and_hang_up, METRICS, "status", {}),
                (ask_on_every_connection, HISTORY, "events", {"limit": 1}),
                (stall_or_never_read, EVENTS, "status", {}),
            ]
            for flood, request, method, params in cases:
                flooder = multiprocessing.Process(
                    target=as_flooder, args=(flood, daemon.socket_path, request))
                flooder.start()
                try:
                    waits = waits_ms(daemon, method, params)
                    assert flooder.is_alive()
                finally:
                    flooder.terminate()
                wait_for(lambda: daemon.status() and descriptors(daemon.pid) <= idle + 2,
                         "the flood to drain")
                print(f"{flood.__name__}, {json.loads(request)['method']}: {method} takes a median "
                      f"of {statistics.median(waits):.1f} ms, at worst {max(waits):.1f} ms")


if __name__ == "__main__":
    main()
