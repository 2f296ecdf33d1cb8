"""The Soft-RoCE devices inside the guest that tests/beds/rxe-vm boots."""

from pathlib import Path

from .programs import BUILD, IBHEALTHD, Environment, run
from .waiting import wait_for

IN_GUEST = Path("/run/rxe-vm").is_dir()


def verbs_environment() -> Environment:
    """Only TSan needs the preload, so other builds list and close devices with no added lock."""
    if IN_GUEST and b"__tsan_init" in IBHEALTHD.read_bytes():
        return {"LD_PRELOAD": str(BUILD / "tests/beds/verbs-ordering.so")}
    return {}


class Rxe:
    """Device rxeN, on the interface rnetN, which is cabled to the bridge port swN."""

    def __init__(self, index: int) -> None:
        assert IN_GUEST, "this test needs the guest: run it with scripts/test guest"
        self.name = f"rxe{index}"
        self.port = f"rxe{index}/1"
        self.address = f"10.77.0.{index + 1}"
        self.interface = f"rnet{index}"
        self._bridge_port = f"sw{index}"
        self._shaped: set[str] = set()

    def netem(self, settings: str, incoming: bool = False) -> None:
        """Shape the verbs traffic that it sends: "delay 10ms", "loss 5%", "rate 20mbit"."""
        interface = self._bridge_port if incoming else self.interface
        run("tc", "qdisc", "replace", "dev", interface, "root", "netem", *settings.split(),
            check=True)
        self._shaped.add(interface)

    def clear_netem(self) -> None:
        while self._shaped:
            run("tc", "qdisc", "del", "dev", self._shaped.pop(), "root", check=True)

    def pull_cable(self) -> None:
        run("ip", "link", "set", self._bridge_port, "down", check=True)
        wait_for(lambda: not self.is_active(), f"{self.name} to go down")

    def plug_cable(self) -> None:
        run("ip", "link", "set", self._bridge_port, "up", check=True)
        wait_for(self.is_active, f"{self.name} to come up")

    def remove(self) -> None:
        """Blocks until every process has closed the device."""
        run("rdma", "link", "delete", self.name, check=True, timeout=60)

    def add(self) -> None:
        run("rdma", "link", "add", self.name, "type", "rxe", "netdev", self.interface, check=True)

    def exists(self) -> bool:
        return Path("/sys/class/infiniband", self.name).exists()

    def is_active(self) -> bool:
        return "ACTIVE" in Path("/sys/class/infiniband", self.name, "ports/1/state").read_text()

    def restore(self) -> None:
        self.clear_netem()
        if not self.exists():
            self.add()
        if not self.is_active():
            self.plug_cable()
