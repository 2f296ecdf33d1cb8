"""A node whose link can be made slow, and file systems of a daemon's own."""

import pytest

from harness import run


class Cable:
    """The one port of a machine. A daemon that has seen it well finds it critical when slow."""

    finding = "link.speed_downgrade"

    def __init__(self, sysroot):
        self.adapter = sysroot.add_adapter()
        self.port = self.adapter.port

    def degrade(self, node=None):
        self.port.up("100 Gb/sec (4X EDR)")
        return node and node.wait_finding(self.finding, severity="critical", clearing=False)

    def mend(self, node=None):
        self.port.up()
        if node:
            node.wait_cleared(self.finding)

    def assert_watched(self, node):
        """The daemon answers, and from new readings."""
        self.degrade(node)
        assert node.status()["health"] == "critical"
        self.mend(node)
        assert node.status()["health"] == "ok"

    def kinds(self, events):
        return [event["event"] for event in events if event["finding"]["id"] == self.finding]

    def story(self, node, **params):
        return self.kinds(node.request("events", **params)["events"])


@pytest.fixture
def cable(sysroot):
    return Cable(sysroot)


@pytest.fixture
def after_mounting():
    """after_mounting(script) is a wrapper that runs it in a mount namespace of the daemon's own."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    assert run(*unshare, "true").returncode == 0, "these tests need user namespaces"
    return lambda script: [*unshare, "sh", "-ec", f'{script}; exec "$@"', "sh"]
