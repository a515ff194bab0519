"""Chooses a package manager, and the commands that may install a package with it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from devloop_plugins.recipes.node.package import Package

LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm", "npm-shrinkwrap.json": "npm"}
LINTER_SETTINGS = re.compile(r"lint|prettier")

_PNPM_FOR_LOCK = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
_BUILD_ALL = "npm run build --workspaces --if-present"
_OWN_HOOKS = ("prepare", "prepublish")  # they run on install, and call the tools of publishing
# Compilers and runners load these by convention, so no file need name them in full.
_LOADED = re.compile(r"^@types/|^typescript$|^tslib$|^ts-node$|babel|jest|vitest|^@swc/|^jsdom$|^happy-dom$")


@dataclass(frozen=True)
class Manager:
    """Holds a package manager's commands."""

    run: str  # goes before a script's name
    exact: str  # installs as the repository's CI does
    lenient: str  # overlooks a stale lock, conflicts among peers, and install scripts that download programs
    build_all: str  # builds a workspace's members
    tools: tuple[str, ...] = ()  # the manager itself, for npm to install in `$TOOLS`


def manager_of(package: Package) -> Manager:
    """Chooses the package manager by `packageManager`, else by the lock file."""
    pinned = re.match(r"(npm|pnpm|yarn)@(\d+\.\d+\.\d+[\w.-]*)", str(package.manifest.get("packageManager")))
    locks = {name: package.texts.get(lock, "") for lock, name in LOCKS.items() if lock in package.paths}
    name = pinned[1] if pinned else next(iter(locks), "pnpm" if "pnpm-workspace.yaml" in package.paths else "npm")
    version, lock = pinned[2] if pinned else None, locks.get(name)
    if name == "pnpm":
        written = re.search(r"lockfileVersion: \W?([\d.]+)", lock or "")
        version = version or _PNPM_FOR_LOCK.get(written[1] if written else "", "10")
        lenient = "pnpm install --no-frozen-lockfile --ignore-scripts"
        return Manager("pnpm run", "pnpm install", lenient, "pnpm -r run build", (f"pnpm@{version}",))
    if name == "yarn":
        berry = re.search(r"^__metadata:\s+version: (\d+)", lock or "", re.MULTILINE)
        return _yarn(version or ("1" if not berry else "3" if int(berry[1]) < 8 else "4"), package)
    exact = "npm install" if lock is None else "npm ci"
    return Manager("npm run", exact, "npm install --legacy-peer-deps --ignore-scripts", _BUILD_ALL)


def _yarn(version: str, package: Package) -> Manager:
    if version.partition(".")[0] == "1":
        lenient = "yarn install --ignore-engines --ignore-scripts"
        return Manager("yarn run", "yarn install --frozen-lockfile", lenient, _BUILD_ALL, (f"yarn@{version}",))
    # Under Plug'n'Play there is no `node_modules/.bin` to call a runner from.
    has_folder = re.search(r"^nodeLinker: \W?(node-modules|pnpm)", package.texts.get(".yarnrc.yml", ""), re.MULTILINE)
    yarn = "yarn" if has_folder else "env YARN_NODE_LINKER=node-modules yarn"
    lenient = f"{yarn} install --no-immutable --mode=skip-build"
    build_all = f"{yarn} workspaces foreach --all --topological-dev run build"
    return Manager(f"{yarn} run", f"{yarn} install", lenient, build_all, (f"@yarnpkg/cli-dist@{version}",))


def with_tools(tools: Sequence[str], command: str) -> str:
    """Puts the install of what must stay out of the tree before a command."""
    first = f"npm install --prefix $TOOLS {' '.join(dict.fromkeys(tools))}" if tools else ""
    return " && ".join(filter(None, [first, command]))


def narrow_install(package: Package, commands: str) -> str | None:
    """Returns an npm install without the development dependencies that no test, source, setting or command names.

    It serves where one of those can't be had, as when it depends on a git repository. None means that all are named.
    """
    settings = {name: value for name, value in package.manifest.items() if name in ("jest", "mocha", "ava", "tap")}
    texts = (text for path, text in package.texts.items() if not LINTER_SETTINGS.search(path.partition("/")[0]))
    quoted = re.findall(r"""["'`]((?:@[\w.-]+/)?[\w.-]+)[\w./-]*["'`]""", "\n".join([*texts, repr(settings)]))
    hidden = " ".join(text for path, text in package.texts.items() if re.search(r"mocha\.opts|\.mocharc|\.taprc", path))
    named = {*quoted, *re.findall(r"(?:@[\w.-]+/)?[\w.-]+", f"{commands} {hidden}")}
    unused = [
        name
        for name in package.table("devDependencies")
        if name not in named and (LINTER_SETTINGS.search(name) or not _LOADED.search(name))
        if re.fullmatch(r"[\w@/.-]+", name)
    ]
    if not unused:
        return None
    listed = f"{{{','.join(unused)}}}" if len(unused) > 1 else unused[0]
    hooks = shlex.join(f"scripts.{name}" for name in _OWN_HOOKS if name in package.scripts)
    return f"npm pkg delete {f'devDependencies[{listed}] {hooks}'.strip()} && npm install --legacy-peer-deps"
