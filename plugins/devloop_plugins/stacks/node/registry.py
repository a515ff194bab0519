"""Pins and installs with npm, from the registry only, and runs no package's code outside the sandbox."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from devloop.api import EnvironmentFault, Packages, Rejected, trimmed
from devloop_plugins.stacks.node import interpreter, lock
from devloop_plugins.stacks.shared import installer
from devloop_plugins.stacks.shared.runtime import as_json

_TEST_TOOLS = {"happy-dom": "^20.8"}
_SETTINGS = r"(?i:npm_config_.+)|NPM_TOKEN|NODE_AUTH_TOKEN|NODE_EXTRA_CA_CERTS"
_OPTIONS = (
    *("--ignore-scripts", "--engine-strict", "--include=dev", "--include=optional", "--lockfile-version=3"),
    # npm builds a package from git even with --ignore-scripts. One too old for these options gets a git that fails.
    *("--allow-git=none", "--allow-remote=none", "--allow-file=none", "--allow-directory=none", "--git=false"),
    *("--no-audit", "--no-fund", "--no-update-notifier", "--no-color", "--loglevel=error", "--fetch-retries=0"),
)
_DESIGNS_FAULT = re.compile(
    r"code (E404|ETARGET|ENOVERSIONS|ERESOLVE|EBADENGINE|EBADPLATFORM|EALLOW\w+|EINVALID\w+|EUNSUPPORTEDPROTOCOL)"
    r"|An unknown git error"
)


class Registry:
    def __init__(self, retry_pauses_s: Sequence[float]) -> None:
        self._pauses = retry_pauses_s
        self._resolved: dict[str, Packages] = {}

    async def resolve(self, requirements: Mapping[str, str]) -> Packages:
        interpreter.find()
        key = json.dumps(requirements)
        if key not in self._resolved:
            try:
                self._resolved[key] = await self._resolve(requirements)
            except Rejected as reason:
                if not requirements:
                    raise _fault(str(reason)) from reason
                await self.resolve({})  # a registry that lacks the test tools is broken, whatever the design asks for
                raise
        return self._resolved[key]

    async def install(self, pins: Sequence[str], folder: Path) -> None:
        interpreter.prepare(folder)
        for name, content in lock.project_files(pins).items():
            (folder / name).write_bytes(content)
        try:
            if pins:
                await self._npm(folder, "ci", "--prefer-offline")
        except Rejected as reason:
            raise _fault(str(reason)) from reason

    async def _resolve(self, requirements: Mapping[str, str]) -> Packages:
        tools = {name: wanted for name, wanted in _TEST_TOOLS.items() if name not in requirements}
        with TemporaryDirectory() as folder:
            Path(folder, "package.json").write_bytes(as_json({"dependencies": requirements, "devDependencies": tools}))
            await self._npm(Path(folder), "install", "--package-lock-only", "--package-lock")
            return lock.pinned(json.loads(Path(folder, "package-lock.json").read_bytes()))

    async def _npm(self, folder: Path, *arguments: str) -> None:
        argv = [interpreter.program("npm"), *arguments, "--prefix", str(folder.resolve()), *_OPTIONS]
        async for succeeded, _, errors in installer.tries(argv, _SETTINGS, self._pauses):
            if succeeded:
                return
            said = " ".join(re.sub(r"(?m)^npm (error|ERR!)|A complete log.*", "", errors).split())
            if _DESIGNS_FAULT.search(said):
                said = re.sub(r"\w+://\S+", "(an address)", said)  # the model is not told where the registry is
                raise Rejected(f"These packages can't be installed from the npm registry: {trimmed(said, 2000)}")
        raise _fault(said)


def _fault(said: str) -> EnvironmentFault:
    return installer.fault(f"The npm registry can't be used. Check it, or set NPM_CONFIG_REGISTRY. {said}")
