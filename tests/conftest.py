"""Fixtures that own the beds and programs of a test, and end them in the right order."""

import contextlib
import os
import tempfile
from pathlib import Path

import pytest

from harness import Daemon, Rxe, Subnet, Sysroot, Terminal, fat_tree, popen

os.umask(0o022)  # tests that drop privileges must be able to read what the others wrote


def pytest_runtest_setup(item):
    if item.get_closest_marker("needs_root") and os.geteuid() != 0:
        pytest.skip("needs root; scripts/test runs it in the guest instead")


@pytest.fixture
def scratch():
    """Like tmp_path, but short enough for a socket, and open to other users."""
    with tempfile.TemporaryDirectory(prefix="ibh-") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


@pytest.fixture
def cleanup(scratch):
    """An ExitStack, so that what a test starts last ends first."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def spawn(cleanup):
    """spawn(*command, ...) is popen for a program that is killed when the test ends."""

    def start(*command, **options):
        process = cleanup.enter_context(popen(*command, **options))
        cleanup.callback(process.kill)
        return process

    return start


def new_directory(parent, prefix):
    directory = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    directory.chmod(0o755)
    return directory


@pytest.fixture
def subnet(scratch, cleanup):
    """subnet(topology text, or fat_tree's arguments, rules=, sm=, delay_us=) starts a Subnet."""

    def start(topology=None, *, rules=(), sm=True, delay_us=0, **tree):
        rules = ["real-widths", *([rules] if isinstance(rules, str) else rules)]
        directory = new_directory(scratch, "subnet-")
        net = Subnet(directory, topology or fat_tree(**tree), rules, sm, delay_us)
        return cleanup.enter_context(net)

    return start


@pytest.fixture
def daemon(scratch, cleanup):
    """daemon(config, subnet=, host=, sysroot=, ...) starts a Daemon, and checks how it ends."""

    def start(config=None, *, start=True, **options):
        instance = Daemon(new_directory(scratch, "daemon-"), config, **options)
        cleanup.callback(instance.close)
        if start:
            cleanup.callback(lambda: print(f"--- log of ibhealthd\n{instance.log()}"))
            instance.start()
        return instance

    return start


@pytest.fixture
def sysroot(scratch):
    """A Sysroot with no adapter yet."""
    return Sysroot(new_directory(scratch, "sysroot-"))


@pytest.fixture
def terminal(scratch, cleanup):
    """terminal(columns=80, rows=24, env=) opens a Terminal."""

    def start(**options):
        instance = Terminal(new_directory(scratch, "terminal-"), **options)
        cleanup.callback(instance.close)
        return instance

    return start


@pytest.fixture
def rxe():
    """The guest's three Soft-RoCE devices; they are put back as they were."""
    devices = [Rxe(index) for index in range(3)]
    yield devices
    for device in devices:
        device.restore()
