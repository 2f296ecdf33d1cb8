"""Parameters of the right type, whose values make no sense."""

import pytest

from harness import RequestError

CASES = [
    ("events", {"since": "teatime"}, '"since" is not a time'),
    ("events", {"since": "now", "until": "-1h"}, '"since" is later than "until"'),
    ("events", {"limit": 1001}, "from 0 to 1000"),
    ("events", {"follow": True, "until": "now"}, 'excludes "until"'),
    ("history", {"subject": "mlx5_0", "points": 0}, "from 1 to 360"),
    ("history", {"subject": "mlx5_0", "limit": -1}, "from 0 to 1000"),
    ("silence", {"target": "mlx5_0", "for": "1h", "reason": "x" * 256}, "longer than 255"),
    ("accept", {"port": "mlx5_9"}, 'no port "mlx5_9"; this node has mlx5_0/1'),
    ("repaired", {"port": "mlx5_9"}, 'no port "mlx5_9"; this node has mlx5_0/1'),
    ("fabric", {"port": "mlx5_9"}, "there is no port mlx5_9"),
    ("fabric", {}, "through mlx5_0/1: this is a captured sysfs tree"),
    ("trace", {"destination": "0xc000"}, "from 1 to 49151"),
]


def test_each_is_refused_with_its_cause(daemon, sysroot):
    sysroot.add_adapter()
    node = daemon(sysroot=sysroot)
    for method, params, cause in CASES:
        with pytest.raises(RequestError, match=cause):
            node.request(method, **params)
    assert node.status()["silences"] == []


def test_a_long_value_is_not_echoed_in_full(daemon, sysroot):
    sysroot.add_adapter()
    node = daemon(sysroot=sysroot)
    for method, name in ("unsilence", "target"), ("accept", "port"), ("fabric", "port"):
        with pytest.raises(RequestError) as refusal:
            node.request(method, **{name: "x" * 5000})
        assert 0 < str(refusal.value).count("x") < 1024, method
