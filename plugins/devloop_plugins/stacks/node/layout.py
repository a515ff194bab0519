"""Decides which modules and packages a design has in TypeScript, and finds what can't be laid out."""

import re
from collections.abc import Iterator

from devloop.api import UnitDesign
from devloop_plugins.stacks.shared.front_end import front_end, npm_packages, npm_problems
from devloop_plugins.stacks.shared.shape import Shape

FRAMEWORKS = ("express", "fastify")  # which have a template

_TOOLS = {"@biomejs/biome": "^2", "@types/node": "^20", "typescript": "^7", "vitest": "^4"}
# By what the design uses. These ranges run on Node 20, which has no SQLite of its own.
_PACKAGES = {
    "express": {"express": "^5", "@types/express": "^5"},
    "fastify": {"fastify": "^5"},
    "service": {"supertest": "^7", "@types/supertest": "^7"},
    "fastify pages": {"@fastify/static": "^8"},
    "pages": {"sirv": "^3"},
    "@photostructure/sqlite": {"@photostructure/sqlite": "^1"},
    "better-sqlite3": {"better-sqlite3": "^12", "@types/better-sqlite3": "^7"},
    "postgres": {"pg": "^8", "@types/pg": "^8"},
    "redis": {"redis": "^5"},
}
_TAKEN = re.compile(r"app|cli|context|database|index|main|routes|tests?")


class Layout(Shape):
    """Places a design's units in `src/`."""

    @property
    def template(self) -> str | None:
        """Names the service's framework, if there is a template for it."""
        return self.framework if self.framework in FRAMEWORKS and self.kind == "service" else None

    @property
    def driver(self) -> str | None:
        """Names the package that reaches SQLite, if data is kept there."""
        if self.database != "sqlite":
            return None
        return "better-sqlite3" if "better-sqlite3" in self._asked else "@photostructure/sqlite"

    @property
    def packages(self) -> dict[str, dict[str, str]]:
        """Returns the manifest's two tables of packages. A version in the design wins."""
        pages = f"{self.template or ''} pages".strip() if front_end(self.design) else None
        used = filter(None, [self.kind, self.template, pages, self.driver, *self.design.conventions.services])
        usual = _TOOLS | {name: each for key in used for name, each in _PACKAGES.get(key, {}).items()}
        ranges = {**self._asked, **usual, **{name: each for name, each in self._asked.items() if each != "*"}}
        tables: dict[str, dict[str, str]] = {"dependencies": {}, "devDependencies": {}}
        for name, each in sorted(ranges.items()):
            is_tool = name in (*_TOOLS, "supertest") or name.startswith("@types/")
            tables["devDependencies" if is_tool else "dependencies"][name] = each
        return tables

    def module(self, unit: UnitDesign) -> str:
        """Returns the name of a unit's file in `src/`, without its ending."""
        if unit == self.entry:
            return {"service": "routes", "command": "cli"}.get(self.kind, "index")
        return self.name_of(unit, r"src/([a-z][a-zA-Z0-9-]*)(\.ts|/.*)?", _TAKEN)

    def paths(self, unit: UnitDesign) -> list[str]:
        return self.owned(unit, [f"src/{self.module(unit)}.ts", f"src/{self.module(unit)}/"], "src/app.ts")

    def mount(self, unit: UnitDesign) -> str:
        """Returns the name under which the app imports a unit's `mount`."""
        return "mount" + self.module(unit).title().replace("-", "")

    def all_problems(self) -> Iterator[str]:
        """Says why the design can't be laid out."""
        yield from self.problems(FRAMEWORKS)
        yield from npm_problems(self.design.conventions.packages.get("node", []))
        if any(self.design.product in table for table in self.packages.values()):
            yield f"name: it depends on a package called {self.design.product}; choose another name"
        modules = list(map(self.module, self.libraries))
        for unit in (each for each in self.libraries if modules.count(self.module(each)) > 1):
            yield f"{unit.id}: another unit is the module {self.module(unit)} too; begin `paths` with another"

    @property
    def _asked(self) -> dict[str, str]:
        return npm_packages(self.design.conventions.packages.get("node", []))
