"""Raw clients of the daemon's socket."""

import contextlib
import json
import os
import socket
from typing import Any, Iterator, Sequence

STATUS = b'{"method":"status"}\n'


def read_line(connection: socket.socket) -> bytes:
    """Anything that was sent after it is lost."""
    with connection.makefile("rb") as lines:
        return lines.readline()


def read_answer(connection: socket.socket) -> Any:
    return json.loads(read_line(connection))


def ask(connection: socket.socket, line: bytes = STATUS) -> Any:
    # A refused client finds the socket closed, with the reason waiting to be read.
    with contextlib.suppress(BrokenPipeError):
        connection.sendall(line)
    return read_answer(connection)


@contextlib.contextmanager
def acting_as(user: int, group: int, groups: Sequence[int] = ()) -> Iterator[None]:
    """Connections made within this block carry these credentials. It needs root."""
    own_group, own_groups = os.getegid(), os.getgroups()
    try:
        os.setgroups(groups)
        os.setegid(group)
        os.seteuid(user)
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_group)
        os.setgroups(own_groups)
