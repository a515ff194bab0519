"""Holds what releases store, in `DATA_DIR` and in their servers. It can be emptied, saved and put back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from devloop.environments.services import server_folder
from devloop.records.errors import EnvironmentFault
from devloop.records.proof.recipe import ServiceName
from devloop.records.text import trimmed
from devloop.sandbox import process
from devloop.sandbox.isolation import WORK, Isolation, Mounts

_LIMIT_S = 120


@dataclass(frozen=True)
class _Scripts:
    empty: str
    save: str
    restore: str  # after `empty`


def _postgres(*statements: str) -> str:
    return "psql -qX -v ON_ERROR_STOP=1 -d template1" + "".join(f" -c '{each}'" for each in statements)


def _redis_copy(source: int, target: int) -> str:
    script = f"for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('COPY', key, key, 'DB', {target}) end"
    return f'redis-cli -e -u "$REDIS_URL" -n {source} eval "{script}" 0'


_DROP = "DROP DATABASE postgres WITH (FORCE)"
_FILES = _Scripts(
    empty="chmod -R u+rwX data tmp; find data tmp -mindepth 1 -delete",
    save="chmod -R u+rwX data tmp; mkdir saved; cp -a data tmp saved",
    restore="cp -a saved/data saved/tmp .",
)
_SERVERS: Mapping[ServiceName, _Scripts] = {
    "postgres": _Scripts(
        empty=_postgres(_DROP, "CREATE DATABASE postgres"),
        save=_postgres("CREATE DATABASE saved TEMPLATE postgres"),
        restore=_postgres(_DROP, "CREATE DATABASE postgres TEMPLATE saved"),
    ),
    "redis": _Scripts('redis-cli -e -u "$REDIS_URL" flushdb', save=_redis_copy(0, 15), restore=_redis_copy(15, 0)),
}


@dataclass(frozen=True)
class Data:
    """Stands for the data that all releases of a job share. No release may be running when it is changed.

    Its files are handled inside a sandbox, since a release may have left links to this machine's among them.
    """

    isolation: Isolation
    folder: Path
    servers: Sequence[ServiceName]
    variables: Mapping[str, str]  # that lead to the servers

    def __post_init__(self) -> None:
        for name in ("data", "tmp"):
            (self.folder / name).mkdir()

    @property
    def mounts(self) -> Mounts:
        """Returns what a release is given of it."""
        folders = {"/data": self.folder / "data", "/scratch": self.folder / "tmp"}
        data, scratch = (self.isolation.locate(*each) for each in folders.items())
        return Mounts(folders, env={**self.variables, "DATA_DIR": data, "TMPDIR": scratch})

    @property
    def may_hold_anything(self) -> bool:
        return bool(self.servers) or any((self.folder / "data").iterdir())

    async def empty(self) -> None:
        await self._run(*(each.empty for each in self._scripts))

    async def save(self) -> None:
        """Keeps a copy of the data as it is. That can be done once."""
        await self._run(*(each.save for each in self._scripts))

    async def restore(self) -> None:
        await self._run(*(f"{each.empty}; {each.restore}" for each in self._scripts))

    @property
    def _scripts(self) -> list[_Scripts]:
        return [_FILES, *(_SERVERS[name] for name in self.servers)]

    async def _run(self, *scripts: str) -> None:
        path = ":".join([*(str(server_folder(name)) for name in self.servers), "/usr/bin:/bin"])
        mounts = Mounts({WORK: self.folder}, env={**self.variables, "PATH": path})
        launch = self.isolation.launch(mounts, ["/bin/sh", "-ec", "\n".join(scripts)], self.folder)
        if (result := await process.run(launch, b"", _LIMIT_S)).exit_code:
            raise EnvironmentFault(f"A release's data could not be emptied or copied:\n{trimmed(result.output, 2000)}")
