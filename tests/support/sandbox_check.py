from unittest.mock import AsyncMock

import pytest

from devloop.sandbox.sandbox import Sandbox


@pytest.fixture(autouse=True)
def no_sandbox_check(monkeypatch):
    """Spare each engine its trial of the sandbox at the start. Import this where no test is about that trial."""
    monkeypatch.setattr(Sandbox, "check", AsyncMock())
