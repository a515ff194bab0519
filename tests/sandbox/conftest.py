from tests.stacks.conftest import either_sandbox, sandbox

__all__ = ["either_sandbox", "sandbox"]
