"""Pins and installs with uv, from wheels only, so that no package's code runs outside the sandbox."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from uv import find_uv_bin

from devloop.api import EnvironmentFault, Packages, Rejected, trimmed
from devloop_plugins.stacks.python import interpreter
from devloop_plugins.stacks.shared import installer
from devloop_plugins.stacks.shared.units import PYTHON

_TEST_TOOLS = ("pytest>=8.4,<10",)
_SETTINGS = (
    r"UV_(\w*INDEX\w*|FIND_LINKS|CACHE_DIR|CONFIG_FILE|NO_CONFIG|OFFLINE|HTTP_\w+|NATIVE_TLS|SYSTEM_CERTS"
    r"|INSECURE_HOST|KEYRING_PROVIDER|EXCLUDE_NEWER)"
)
# uv also finds "no solution" when an index turns it away, and says so only in a hint.
_TURNED_AWAY = re.compile(r"401 Unauthorized|403 Forbidden|network was disabled")


class Index:
    def __init__(self, retry_pauses_s: Sequence[float]) -> None:
        self._pauses = retry_pauses_s
        self._resolved: dict[tuple[str, ...], Packages] = {}

    async def resolve(self, requirements: Sequence[str]) -> Packages:
        key = tuple(requirements)
        if key not in self._resolved:
            self._resolved[key] = await (self._resolve(requirements) if requirements else self._resolve_test_tools())
        return self._resolved[key]

    async def install(self, pins: Sequence[str], folder: Path) -> None:
        interpreter.make_venv(folder)
        if not pins:
            return
        try:
            await self._uv(["install", "--python", f"{folder}/bin/python", "--no-deps", "--link-mode=copy", "-r"], pins)
        except Rejected as reason:
            raise _fault(str(reason)) from reason
        # Not uv's --compile-bytecode, which starts the new environment's Python and so runs packages' .pth files.
        compiler = [str(interpreter.executable()), "-I", "-S", "-m", "compileall", "-qq", "-j0", f"{folder}/lib"]
        await installer.run(compiler, _SETTINGS)

    async def _resolve_test_tools(self) -> Packages:
        try:
            return Packages(stack=PYTHON, pins=[], test_pins=await self._pin(_TEST_TOOLS))
        except Rejected as reason:
            raise _fault(str(reason)) from reason

    async def _resolve(self, requirements: Sequence[str]) -> Packages:
        await self.resolve([])  # an index that has no pytest is broken, whatever the design asks for
        everything = await self._pin([*requirements, *_TEST_TOOLS])
        with TemporaryDirectory() as folder:
            constraints = Path(folder, "constraints.txt")
            constraints.write_text("\n".join(everything))
            pins = await self._pin(requirements, "--constraints", str(constraints))
            # Pins for every platform may still lack a wheel for this one.
            await self._uv(["install", "--dry-run", "--target", folder, *_this_python(), "--no-deps", "-r"], pins)
        return Packages(stack=PYTHON, pins=pins, test_pins=[pin for pin in everything if pin not in pins])

    async def _pin(self, requirements: Sequence[str], *options: str) -> list[str]:
        anywhere = ["--universal", "--python-version=3.11", "--no-header", "--no-annotate"]
        return (await self._uv(["compile", *anywhere, *_this_python(), *options], requirements)).splitlines()

    async def _uv(self, arguments: Sequence[str], requirements: Sequence[str]) -> str:
        argv = [find_uv_bin(), "pip", *arguments, "-", "--only-binary=:all:", "--no-python-downloads", "--color=never"]
        async for succeeded, output, errors in installer.tries(argv, _SETTINGS, self._pauses, "\n".join(requirements)):
            if succeeded:
                return output
            said = " ".join(errors.split())
            if "No solution found" in said and not _TURNED_AWAY.search(said):
                raise Rejected(f"These packages can't be installed from wheels on Python 3.11+: {trimmed(said, 2000)}")
        raise _fault(said)


def _this_python() -> list[str]:
    return ["--python", str(interpreter.executable())]


def _fault(said: str) -> EnvironmentFault:
    index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL") or "(PyPI, or the one in uv.toml)"
    return installer.fault(f"The Python package index {index} can't be used. Check it, or set UV_DEFAULT_INDEX. {said}")
