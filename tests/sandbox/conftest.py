from tests.stacks.conftest import either_sandbox, package_cache, sandbox

__all__ = ["either_sandbox", "package_cache", "sandbox"]
