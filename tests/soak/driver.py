"""What the soaks share: their options, the loop of random faults, and the watch on growth."""

import argparse
import contextlib
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import Daemon  # noqa: E402
from harness.usage import descriptors, resident_mib  # noqa: E402

MEMORY_GROWTH_MIB = 0.5
DESCRIPTOR_GROWTH = 2


class Options(NamedTuple):
    minutes: float
    seed: int
    flat_memory: bool


def parse_options(description: str) -> Options:
    parser = argparse.ArgumentParser(
        description=description,
        epilog="It fails if a daemon stops answering, doesn't recover, exits badly or has a "
               "sanitizer report, or if its descriptors grow. IBHEALTH_BUILD names the build.")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--flat-memory", action="store_true",
                        help="resident memory must not grow either; for a release build")
    return Options(**vars(parser.parse_args()))


class Mischief:
    """Each public method of a subclass is one fault or request, and undoes what would last."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self.durations: dict[str, list[float]] = {n: [] for n in vars(type(self)) if n[0] != "_"}

    def _pause(self, longest: float = 0.4) -> None:
        time.sleep(self._random.uniform(0.01, longest))

    def __call__(self) -> None:
        name, start = self._random.choice(list(self.durations)), time.monotonic()
        getattr(self, name)()
        self.durations[name].append(time.monotonic() - start)


def growth(samples: list[float]) -> tuple[float, float]:
    """The medians of the second and the last quarter; the first is for warming up."""
    quarter = max(len(samples) // 4, 1)
    return statistics.median(samples[quarter:2 * quarter]), statistics.median(samples[-quarter:])


def torment(mischief: Mischief, daemons: list[Daemon], options: Options) -> bool:
    """Whether the daemons' footprints stayed flat. Each must answer after every action."""
    samples: list[list[tuple[float, int]]] = [[] for _ in daemons]
    end = time.monotonic() + 60 * options.minutes
    while time.monotonic() < end or len(samples[0]) < 4:
        mischief()
        time.sleep(0.05)
        for daemon, taken in zip(daemons, samples):
            daemon.status()
            taken.append((resident_mib(daemon.pid), descriptors(daemon.pid)))

    for name, durations in mischief.durations.items():
        print(f"{name:28} {len(durations):5} times, at most {max(durations, default=0):.1f} s")
    flat = True
    for daemon, taken in zip(daemons, samples):
        memory, files = growth([s[0] for s in taken]), growth([s[1] for s in taken])
        print(f"{daemon.directory.name}: {len(taken)} actions, "
              f"{daemon.log().count(' raised ')} alerts; {memory[0]:.2f} -> {memory[1]:.2f} "
              f"MiB; {files[0]:g} -> {files[1]:g} descriptors")
        flat &= files[1] - files[0] <= DESCRIPTOR_GROWTH
        flat &= not options.flat_memory or memory[1] - memory[0] <= MEMORY_GROWTH_MIB
    return flat


def run_soak(soak: Callable[[Path, contextlib.ExitStack, Options], bool], options: Options) -> None:
    with tempfile.TemporaryDirectory(prefix="ibh-") as scratch, contextlib.ExitStack() as stack:
        flat = soak(Path(scratch), stack, options)
    print("passed" if flat else "FAILED: memory or descriptors grew")
    sys.exit(0 if flat else 1)
