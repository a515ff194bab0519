"""Says what a design has, for a stack that makes one program of it: its entry, its routes and its database."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from devloop.api import Design, Setting, UnitDesign
from devloop_plugins.stacks.shared.front_end import front_end
from devloop_plugins.stacks.shared.repository import DEFAULT_PORT, own_settings

_LAYERS = {"be": "api", "db": "store", "fe": "views", "mw": "core"}
_SERVERS = {"postgres": ("DATABASE_URL", "PostgreSQL"), "redis": ("REDIS_URL", "Redis")}


@dataclass(frozen=True)
class Shape:
    """Stands for a design whose entry is a service, a command or a library, and whose other units are libraries."""

    design: Design

    @property
    def entry(self) -> UnitDesign:
        return self.design.unit(self.design.entry)

    @property
    def kind(self) -> str:
        return self.entry.runtime.kind

    @property
    def libraries(self) -> list[UnitDesign]:
        """Lists the units other than the entry and the pages."""
        return [unit for unit in self.design.units if unit != self.entry and unit.runtime.kind != "pages"]

    @property
    def mounted(self) -> list[UnitDesign]:
        """Lists the libraries that have routes."""
        return [unit for unit in self.libraries if unit.exports.http]

    @property
    def framework(self) -> str:
        """Returns the first word of the framework's name, in lower case. A standard library's is `none`."""
        word = re.split(r"[^a-z]", self.design.conventions.framework.strip().lower())[0]
        return "none" if word in ("", "net", "node", "http", "standard", "stdlib") else word

    @property
    def database(self) -> str | None:
        if "postgres" in self.design.conventions.services:
            return "postgres"
        return "sqlite" if any(unit.exports.tables for unit in self.design.units) else None

    @property
    def health(self) -> str | None:
        """Returns the path that the scaffold must answer, which it need not if a route or a page has it."""
        listed = {each.path for unit in self.design.units for each in unit.exports.http if each.method == "GET"}
        path = self.entry.runtime.health
        return None if self.kind != "service" or path in listed else path

    @property
    def settings(self) -> list[Setting]:
        """Lists all that the program reads from its environment. It is empty if that is `DATA_DIR` at most."""
        found = []
        if self.kind == "service":
            port = str(self.entry.runtime.port or DEFAULT_PORT)
            found.append(Setting(name="HOST", description="The address to listen on", default="127.0.0.1"))
            found.append(Setting(name="PORT", description="The port to listen on", default=port))
        for variable, server in (_SERVERS[name] for name in sorted(set(self.design.conventions.services))):
            found.append(Setting(name=variable, description=f"The way to {server}"))
        found += own_settings(self.design)
        data = Setting(name="DATA_DIR", description="The only folder to write in", default="data")
        return [data, *found] if found or self.database else []

    def name_of(self, unit: UnitDesign, first_path: str, taken: re.Pattern[str]) -> str:
        """Names a library's module by its first path, which must match the pattern, or else by its id."""
        given = re.fullmatch(first_path, unit.paths[0].removeprefix("./")) if unit.paths else None
        if given and not taken.fullmatch(given[1]):
            return given[1]
        stem, _, layer = unit.id.rpartition("-")
        is_shared = layer != "be" and sum(other.id.rpartition("-")[0] == stem for other in self.libraries) > 1
        return f"{stem}-{_LAYERS[layer]}" if is_shared or taken.fullmatch(stem.replace("-", "")) else stem

    def owned(self, unit: UnitDesign, own: Sequence[str], wiring: str) -> list[str]:
        """Returns a unit's paths. None may cover the file that wires units in, or later ones would never reach it."""
        others = [path for path in unit.paths if not f"{wiring}/".startswith(f"{posixpath.normpath(path)}/")]
        return list(dict.fromkeys([*own, *others]))

    def values(self) -> dict[str, object]:
        """Returns what templates may use of it."""
        redis = "redis" in self.design.conventions.services
        return {"database": self.database, "redis": redis, "health": self.health, "mounted": self.mounted}

    def problems(self, routers: Collection[str]) -> Iterator[str]:
        """Says why it can't be one program. `routers` are the frameworks beneath which a library may have routes."""
        pages = front_end(self.design)
        yield from pages.problems() if pages else ()
        if self.kind != "service" and self.entry.exports.http:
            yield f"{self.entry.id}: a {self.kind} can't export routes; make it a service"
        for unit in self.libraries:
            if unit.runtime.kind != "library":
                yield f"{unit.id}: only the entry is a {unit.runtime.kind}; make this a library"
            elif unit.exports.http and (self.kind != "service" or self.framework not in routers):
                yield f"{unit.id}: a library has routes only beneath a service on {', '.join(routers)}; move them"
