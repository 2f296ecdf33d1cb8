"""What a sanitized build can't show: a failing malloc."""

from harness import IBHEALTHCTL, run


def test_a_document_that_memory_cannot_hold_is_refused_as_such():
    document = b'{"ports": [' + b"0," * 1000000 + b"0]}"
    result = run("prlimit", f"--data={32 << 20}", IBHEALTHCTL, "--from", "-", input=document)
    assert result.returncode == 3 and "too large for the memory" in result.stderr
