"""What the other tests need of the machine."""


def test_the_sandbox_starts(sandbox_fault):
    assert sandbox_fault is None
