"""All that the fork server of `forks.py` imports before its first fork."""

import gc
import pkgutil
from importlib import import_module

import devloop.cli

gc.disable()
for module in pkgutil.walk_packages(devloop.cli.__path__, "devloop.cli."):
    import_module(module.name)
for name in ("pytest", "pydantic_ai.models.openai", "openai.resources"):
    import_module(name)
for name in ("forks", "pythons", "sharing", "shortcuts"):
    import_module(f"tests.support.{name}")
gc.freeze()
gc.enable()
