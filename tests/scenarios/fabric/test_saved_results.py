"""A saved result that is given to the wrong command."""

import re

import pytest

from harness import ctl


def test_the_advised_command_shows_it(subnet, daemon):
    node = daemon(subnet=subnet())
    node.wait_port(state="Active")
    for command in "fabric", "trace node0002", "events", "counters", "peers":
        saved = node.ctl("--json", *command.split()).stdout
        refusal = ctl("status", "--from", "-", input=saved)
        assert re.findall(r"'ibhealthctl (\w+) --from'", refusal.stderr) == command.split()[:1]
        assert ctl(*command.split(), "--from", "-", input=saved).stderr == ""


@pytest.mark.parametrize("saved", ['{"gbps": 1}', '{"latency_us": null}', '{"text": ""}'])
def test_no_command_is_advised_that_would_refuse_it(saved):
    assert "is not the output of 'status'" in ctl("status", "--from", "-", input=saved).stderr
