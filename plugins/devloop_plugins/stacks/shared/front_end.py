"""Lays out the front end in `web/`, which is the same whatever language serves it.

Its tests start `./run`, so a stack has only to serve the folder `FrontEnd.served` at `/`, and to include
`shared/guides/front_end.md.jinja` in its guides.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from devloop.api import Design, Environment, EnvironmentFault, Machine, Scaffold, Tree, UnitDesign
from devloop_plugins.stacks.shared.templates import render_files

PACKAGES = "web"  # the key of its packages in the design's conventions

Kind = Literal["plain", "vite", "react"]

_OLDEST_NODE = (20, 19)
_NPM_PACKAGE = re.compile(r"(?P<name>(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(@(?P<range>[\d^~<>=*][\w .^~<>=*|+-]*))?")
_FILE_PAGE = re.compile(r"(/\w[\w-]*)*(/|\.html)", re.ASCII)
_ROUTE = re.compile(r"/|(/(\w[\w.-]*|\{\w+\}))+/?", re.ASCII)
_MODULES: Mapping[Kind, tuple[str, str]] = {
    "plain": ("web/public/", ".js"),
    "vite": ("web/src/", ".ts"),
    "react": ("web/src/pages/", ".tsx"),
}
_REACT = {"react": "^19", "react-dom": "^19", "react-router": "^7"}
_TOOLS = {
    "plain": {},
    "vite": {"@types/node": "^20", "typescript": "^7", "vite": "^8"},
    "react": {"@types/react": "^19", "@types/react-dom": "^19", "@vitejs/plugin-react": "^6"},
    "postgres": {"pg": "^8", "@types/pg": "^8"},
    "redis": {"@redis/client": "^5"},
}


def npm_packages(texts: Sequence[str]) -> dict[str, str]:
    """Returns the range for each package's name, which is `*` if it has none. It leaves out what is malformed."""
    found = (_NPM_PACKAGE.fullmatch(text.strip().removesuffix("@latest")) for text in texts)
    return {each["name"]: each["range"] or "*" for each in found if each}


def npm_problems(texts: Sequence[str]) -> list[str]:
    """Refuses all but names and versions, so that no address or path reaches the installer."""
    advice = "must be a name with an optional version, such as 'zod@^4'"
    return [f"the package {text!r} {advice}" for text in texts if not npm_packages([text])]


def require_node(machine: Machine) -> None:
    """Raises EnvironmentFault, with the command that installs it, unless the machine has a Node that is new enough."""
    if tuple(map(int, re.findall(r"\d+", machine.node or "")[:2])) < _OLDEST_NODE:
        raise EnvironmentFault(
            f"TypeScript and pages need Node 20.19 or later, and this machine has {machine.node or 'none'}. "
            "Its operator can install it with `apt install nodejs npm` or, where that is older, `nvm install 22`."
        )


@dataclass(frozen=True)
class FrontEnd:
    """Stands for a design's units of the kind `pages`."""

    design: Design
    units: Sequence[UnitDesign]
    kind: Kind

    @property
    def is_built(self) -> bool:
        return self.kind != "plain"

    @property
    def served(self) -> str:
        """Names the folder to serve. One that is built may be missing, which must not stop the service."""
        return "web/dist" if self.is_built else "web/public"

    @property
    def is_single_page(self) -> bool:
        """Tells whether a browser that asks for an unknown address, and accepts HTML, must get `index.html`."""
        return self.kind == "react"

    def problems(self) -> Iterator[str]:
        """Says why it can't be laid out."""
        yield from npm_problems(self.design.conventions.packages.get(PACKAGES, []))
        form, examples = (_ROUTE, "/groups/{id}") if self.is_single_page else (_FILE_PAGE, "/admin/ or /item.html")
        modules = [self._module(unit) for unit in self.units]
        for unit in self.units:
            if modules.count(self._module(unit)) > 1:
                yield f"{unit.id}: another unit has {self._module(unit)} too; begin `paths` with a file of its own"
            for page in unit.exports.http:
                if not form.fullmatch(page.path):
                    yield f"{unit.id}: {page.path} can't be a page's address; use one such as / or {examples}"

    def scaffold(self, machine: Machine) -> Scaffold:
        """Returns its part of the repository. Raises EnvironmentFault."""
        require_node(machine)
        own = {unit.id: self._unit_files(unit) for unit in self.units}
        environment = Environment(
            root="web",
            install="npm ci --ignore-scripts",
            build="npm run build" if self.is_built else "",
            test="PLAYWRIGHT_JUNIT_OUTPUT_FILE=$JUNIT_XML playwright test --reporter=list,junit $TEST_FILES",
            checks=["npm run typecheck"] if self.is_built else [],
            tests=["/tests/"],
            browser=True,
            release="" if self.is_built else "true",
        )
        return Scaffold(
            files={**self._plumbing(), **{path: text for files in own.values() for path, text in files.items()}},
            environments=[environment],
            locks=["web/package-lock.json"],
            needs="Node 20.19 or later, and Chromium for the tests"
            if self.is_built
            else "for the tests, Node 20.19 or later and Chromium",
            paths={unit.id: list(dict.fromkeys([*own[unit.id], *unit.paths])) for unit in self.units},
        )

    def _plumbing(self) -> Tree:
        names = ["package.json", "playwright.config.ts", "tests/fixtures.ts", "tests/smoke.spec.ts"]
        names += ["tsconfig.json", "vite.config.ts"] if self.is_built else []
        names += ["index.html", "src/main.tsx"] if self.is_single_page else []
        addresses = [page.path for unit in self.units for page in unit.exports.http]
        routes = [
            (re.sub(r"\{(\w+)\}", r":\1", page.path), _component(unit))
            for unit in self.units
            for page in unit.exports.http
        ]
        dependencies, tools = self._packages()
        return render_files(
            {f"web/{name}": f"shared/templates/web/{name}" for name in names},
            name=self.design.product,
            front_end=self,
            services=self.design.conventions.services,
            dependencies=dependencies,
            tools=tools,
            addresses=[address for address in addresses if "{" not in address] or ["/"],
            inputs=[_html_file(address) for address in addresses],
            routes=routes,
            components={_component(unit): self._module(unit).removeprefix("web/src/") for unit in self.units},
        )

    def _unit_files(self, unit: UnitDesign) -> Tree:
        module = self._module(unit)
        templates = {module: f"shared/templates/web/{'page.tsx' if self.is_single_page else 'page.js'}"}
        folder = "web" if self.is_built else self.served
        if not self.is_single_page:
            pages = (f"{folder}/{_html_file(page.path)}" for page in unit.exports.http)
            templates |= dict.fromkeys(pages, "shared/templates/web/index.html")
        values = {"name": self.design.product, "script": module.removeprefix(folder), "component": _component(unit)}
        return render_files(templates, front_end=self, unit=unit, **values)

    def _module(self, unit: UnitDesign) -> str:
        """Returns the unit's first path if that can be its script, and else a file that is named for it."""
        folder, suffix = _MODULES[self.kind]
        if unit.paths and re.fullmatch(rf"{folder}([\w-]+/)*[\w-]+\{suffix}", unit.paths[0], re.ASCII):
            return unit.paths[0]
        return f"{folder}{_component(unit) if self.is_single_page else unit.id.removesuffix('-fe')}{suffix}"

    def _packages(self) -> tuple[dict[str, str], dict[str, str]]:
        """Returns what the pages import, and what builds and tests them. A version in the design wins."""
        asked = npm_packages(self.design.conventions.packages.get(PACKAGES, []))
        groups = [self.kind, *(["vite"] if self.is_built else []), *self.design.conventions.services]
        tools = {"@playwright/test": "^1.50", **{name: each for key in groups for name, each in _TOOLS[key].items()}}
        usual = {**tools, **(_REACT if self.is_single_page else {})}
        ranges = sorted({**asked, **usual, **{name: each for name, each in asked.items() if each != "*"}}.items())
        is_tool = {name: name in tools or name.startswith("@types/") for name, _ in ranges}
        return {name: each for name, each in ranges if not is_tool[name]}, {n: e for n, e in ranges if is_tool[n]}


def front_end(design: Design) -> FrontEnd | None:
    """Returns the design's front end, if it has pages. Its packages say of which kind."""
    units = [unit for unit in design.units if unit.runtime.kind == "pages"]
    packages = npm_packages(design.conventions.packages.get(PACKAGES, []))
    return (
        FrontEnd(design, units, "react" if "react" in packages else "vite" if packages else "plain") if units else None
    )


def _component(unit: UnitDesign) -> str:
    return unit.id.removesuffix("-fe").title().replace("-", "") + "Page"


def _html_file(address: str) -> str:
    return f"{address}index.html"[1:] if address.endswith("/") else address[1:]
