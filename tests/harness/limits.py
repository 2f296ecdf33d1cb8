"""Making a program short of memory or descriptors."""

import contextlib
import re
import resource
from typing import Iterator, NamedTuple

from .programs import IBHEALTHD, Environment


class MemoryCap(NamedTuple):
    """A program that runs behind this wrapper, with this environment, dies past the cap."""

    wrapper: list[str]
    env: Environment


def memory_cap(mib: int) -> MemoryCap:
    # A sanitizer reserves terabytes that it never touches, so it has to enforce the cap itself.
    if re.search(rb"__[at]san_init", IBHEALTHD.read_bytes()):
        return MemoryCap([], {
            "ASAN_OPTIONS": f"mmap_limit_mb={mib}:quarantine_size_mb=8",
            "TSAN_OPTIONS": f"hard_rss_limit_mb={mib}",
        })
    return MemoryCap(["prlimit", f"--data={mib << 20}"], {})


@contextlib.contextmanager
def descriptor_limit(pid: int, limit: int) -> Iterator[None]:
    normal = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, normal[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, normal)
