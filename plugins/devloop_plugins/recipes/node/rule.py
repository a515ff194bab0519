"""Proposes environments for a repository's Node packages and workspaces."""

import asyncio
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files as package_files

import yaml
from pathspec import GitIgnoreSpec

from devloop.api import Environment, EnvironmentFault, Files, Machine, Omitted, Tree
from devloop_plugins.recipes.jobs import servers
from devloop_plugins.recipes.node.installs import Manager, manager_of, narrow_install, with_tools
from devloop_plugins.recipes.node.package import Package, read_manifest
from devloop_plugins.recipes.node.runners import JEST, PLAYWRIGHT, Runner, runner_for, usual_step
from devloop_plugins.recipes.node.scripts import Step, unfold
from devloop_plugins.recipes.roots import find_roots, paths_under, read_ci, read_texts

_SETTINGS = re.compile(r"(pnpm-(lock|workspace)\.yaml|yarn\.lock|\.[^/]*rc(\.\w+)?|(test/)?mocha\.opts|tsconfig.*json)")
_RUNS_TESTS = re.compile(r"\b(npm|pnpm|yarn|turbo|make)\b.* (test|unit|cov)|\b(vitest|jest|mocha)\b|node --test")
_TEST_SCRIPTS = ("test", "test:unit", "unit", "tests", "test:ci")
_OTHER_KINDS = ("e2e", "integration", "functional", "acceptance", "browser", "cypress", "playwright")
_OTHER_TEST_SCRIPTS = re.compile(rf"(tests?[:_-])?({'|'.join(_OTHER_KINDS)})")
_OTHER_TEST_FILES = (*(f"**/{kind}/**/*.*[jt]s" for kind in _OTHER_KINDS), "*.e2e*.[jt]s", "*.cy.*")
_BROWSER = re.compile(r"(playwright(?= test)|cypress(?= run)|karma|zuul|airtap)\b")
_CHECK_SCRIPTS = ("lint", "typecheck", "type-check", "check-types", "check:types")
_BUILD_SCRIPTS = ("build", "compile")
_MAX_READ = 200  # tests of all packages together, and as many other sources


class NodeRule:
    name = "node"
    sources = ("*.[jt]s", "*.[jt]sx", "*.[cm][jt]s", "*.vue", "*.svelte", "package*.json", "yarn.lock", "pnpm-*.yaml")

    @property
    def programs(self) -> Tree:
        return {each.name: each.read_bytes() for each in (package_files(__package__) / "programs").iterdir()}

    async def propose(self, files: Files, machine: Machine) -> Sequence[Environment | Omitted]:
        roots = await asyncio.to_thread(find_roots, files.paths, ["package.json"])
        packages = [await _read_package(files, root, max(5, _MAX_READ // len(roots))) for root in roots]
        node = [int(number) for number in re.findall(r"\d+", machine.node or "")]
        environments = await asyncio.to_thread(list, propose(packages, node))
        if environments and not machine.node:
            raise EnvironmentFault(
                "This machine has no `node`. Its operator can install it with `apt install nodejs npm`."
            )
        if not environments:
            return []
        top, by_root = await read_ci(files), {each.root: each for each in packages}
        needed = {
            root: servers(top.at(root), _all_dependencies(by_root[root], packages), _RUNS_TESTS)
            for root in {each.root for each in environments}
        }
        omitted = [each for package in packages for each in _omitted(package)]
        return [*(needed[each.root].added_to(each) for each in environments), *omitted]


def _omitted(package: Package) -> Iterator[Omitted]:
    """Yields the tests that need a browser, and those of scripts that the test script does not call."""
    main = next((name for name in _TEST_SCRIPTS if name in package.scripts), "test")
    steps = unfold(main, package.scripts)
    left = [step for step in steps if not (step.words[0] == "playwright" and package.takes_chromium)]
    browsers = (found[1] for step in left if (found := _BROWSER.match(" ".join(step.words))))
    reasons = dict.fromkeys(browsers, "They need a browser.")
    for name in filter(_OTHER_TEST_SCRIPTS.fullmatch, package.scripts):
        if not set(unfold(name, package.scripts)) <= set(steps):
            reasons[name] = f"The script `{main}` does not call them."
    for name, reason in reasons.items():
        yield Omitted(root=package.root, name=name, sources=list(_OTHER_TEST_FILES), reason=reason)


def _all_dependencies(package: Package, packages: Sequence[Package]) -> set[str]:
    return {name for each in (package, *_members(package, packages)) for name in each.dependencies}


async def _read_package(files: Files, root: str, most: int) -> Package:
    package = Package(root, {}, paths_under(files.paths, root))
    tests = await asyncio.to_thread(lambda: package.test_files)
    others = sorted(set(package.sources).difference(tests), key=lambda path: (path.count("/"), path))
    others = [path for path in others if not re.match(r"(dist|examples?|bench\w*|docs?)/", path)]
    wanted = ["package.json", *filter(_SETTINGS.fullmatch, package.paths), *tests[:most], *others[:most]]
    texts = await read_texts(files, root, wanted)
    return replace(package, manifest=read_manifest(texts.pop("package.json", "")), texts=texts)


def propose(packages: Sequence[Package], node: Sequence[int]) -> Iterator[Environment]:
    """Yields environments for each package that has tests. A workspace is installed once, from its top."""
    waiting = sorted(packages, key=lambda each: (each.root != ".", each.root))
    while waiting:
        top = waiting.pop(0)
        members = _members(top, waiting)
        waiting = [each for each in waiting if each not in members]
        manager = manager_of(top)
        suites = [each for member in members if (each := _suite(member, top, manager, node))]
        suite, build = _suite(top, top, manager, node), _workspace_build(top, members, manager)
        if suite and not _only_delegates(suite, [*waiting, *(each.package for each in suites)]):
            left = [each for each in suites if not _covers(suite, each.package)]
            tools = [*manager.tools, *(tool for each in (suite, *left) for tool in each.tools)]
            yield from _alone(replace(suite, build=suite.build or build), manager, tools, is_workspace=bool(members))
            yield from (_as_member(top, each) for each in left)
            yield from (_as_member(top, later) for each in (suite, *left) for later in each.later)
        elif suites:
            yield from _in_workspace(top, suites, manager, build)


@dataclass(frozen=True)
class _Suite:
    """Says how one package is tested, once it is installed."""

    package: Package
    runner: Runner
    build: str
    checks: list[str]
    name: str = ""
    later: Sequence["_Suite"] = ()  # the script's further runners, which this one installs and builds for

    @property
    def tools(self) -> list[str]:
        return [tool for each in (self, *self.later) for tool in each.runner.tools]

    @property
    def has_report(self) -> bool:
        return "JUNIT_XML" in self.runner.command or JEST in self.runner.command

    def environment(self, install: str) -> Environment:
        return Environment(
            root=self.package.root,
            name=self.name,
            install=install,
            build=self.build,
            # Which file is whose is not known, so each of several runners runs all of its own.
            test=f"TEST_FILES=; {self.runner.command}" if self.name or self.later else self.runner.command,
            checks=self.checks,
            tests=self.package.test_patterns(),
            browser=PLAYWRIGHT in self.runner.command,
        )


def _suite(package: Package, top: Package, manager: Manager, node: Sequence[int]) -> _Suite | None:
    """Sorts the steps of the test script into the build, the runner and the checks."""
    if not package.test_files:
        return None
    scripts = {name: text for name, text in package.scripts.items() if "no test specified" not in text}
    script = next((name for name in _TEST_SCRIPTS if name in scripts), None)
    package = replace(
        package, manifest={**package.manifest, "devDependencies": top.dependencies | package.dependencies}
    )
    steps = unfold(script, scripts, manager.run) if script else list(filter(None, [usual_step(package)]))
    runners = [runner_for(step, package, node) for step in steps]
    at = next((index for index, runner in enumerate(runners) if runner), None)
    useful = [step for step in steps if not step.is_useless]
    later: list[_Suite] = []
    if at is not None and (runner := runners[at]):
        before = [step for step in steps[:at] if step in useful and not step.is_check]
        others = {step: other for step, other in zip(steps, runners, strict=True) if other and step != steps[at]}
        later = [_Suite(package, other, "", [], f"node-{number}") for number, other in enumerate(others.values(), 2)]
        checks = [step for step in useful if step != steps[at] and step not in before and step not in others]
    elif commands := [step for step in useful if not step.is_check]:
        runner, before = Runner(" && ".join(map(str, commands))), []
        checks = [step for step in useful if step.is_check]
    else:
        return None
    build = " && ".join(map(str, before))
    if package.needs_build() and (own := _build_script(package, manager)):
        build_steps = unfold(own.rpartition(" ")[2], scripts, manager.run)
        build = build if set(build_steps) <= set(steps) else " && ".join(filter(None, [own, build]))
    return _Suite(package, runner, build, _checks(package, checks, manager, [*before, *steps]), later=later)


def _checks(package: Package, steps: Sequence[Step], manager: Manager, run_anyway: Sequence[Step]) -> list[str]:
    own = [step for name in _CHECK_SCRIPTS for step in unfold(name, package.scripts, manager.run)]
    checks = [step for step in (*steps, *own) if not step.is_useless]
    has_types = "tsconfig.json" in package.paths and "typescript" in package.dependencies
    if has_types and not any(step.words[0].endswith("tsc") for step in (*checks, *run_anyway)):
        checks.append(Step(("tsc", "-b" if '"references"' in package.texts.get("tsconfig.json", "") else "--noEmit")))
    return list(dict.fromkeys(map(str, checks)))


def _build_script(package: Package, manager: Manager) -> str:
    return next((f"{manager.run} {name}" for name in _BUILD_SCRIPTS if name in package.scripts), "")


def _only_delegates(suite: _Suite, others: Sequence[Package]) -> bool:
    """Tells whether a package has no tests but those of packages below it, and calls no runner for them itself."""
    below = tuple(f"{_from(suite.package, each)}/" for each in others)
    calls_runner = suite.has_report and any(name in suite.package.scripts for name in _TEST_SCRIPTS)
    return not calls_runner and all(path.startswith(below) for path in suite.package.test_files)


def _covers(top: _Suite, member: Package) -> bool:
    """Tells whether the top's runner finds a member's tests, as those do that search the whole tree."""
    folder = _from(top.package, member).partition("/")[0]
    searches = rf"\bvitest run|{JEST}|--test .*\$TEST_FILES|[-'\" ](\./)?(\*|{re.escape(folder)}\b)"
    return bool(re.search(searches, top.runner.command))


def _from(one: Package, other: Package) -> str:
    """Returns the way from one package's root to another's."""
    return posixpath.relpath(f"/{other.root}", f"/{one.root}")


def _alone(suite: _Suite, manager: Manager, tools: Sequence[str], *, is_workspace: bool) -> Iterator[Environment]:
    """Yields the environments of a package that installs itself, from the most faithful to the most forgiving."""
    package = suite.package
    exact = suite.environment(with_tools(tools, manager.exact))
    yield exact
    if suite.build and not (is_workspace or package.needs_build()):  # those steps may only have been checks
        yield exact.but(build="", checks=[suite.build, *suite.checks])
    lenient = exact.but(install=with_tools(tools, manager.lenient))
    fallbacks = [lenient]
    if manager.run == "npm run" and not is_workspace:
        build = [step for name in _BUILD_SCRIPTS if suite.build for step in unfold(name, package.scripts)]
        commands = " ".join([*(each.runner.command for each in (suite, *suite.later)), suite.build, *map(str, build)])
        if narrow := narrow_install(package, commands):
            kept = {"node", "tsc", *re.findall(r"\w+", commands)}
            installed = [check for check in suite.checks if check.split()[0] in kept - {"npm"}]
            # With no lock to be stale, the usual fault is a package that can't be had.
            place = 0 if manager.exact == "npm install" else 1
            fallbacks.insert(place, exact.but(install=with_tools(tools, narrow), checks=installed))
    yield from fallbacks
    if not suite.build and (build_script := _build_script(package, manager)):
        yield exact.but(build=build_script)


def _members(top: Package, others: Sequence[Package]) -> list[Package]:
    """Returns the packages of the workspace that `top` declares."""
    declared = top.manifest.get("workspaces")
    with suppress(yaml.YAMLError):
        declared = yaml.safe_load(top.texts.get("pnpm-workspace.yaml", "")) or declared
    patterns = declared.get("packages") if isinstance(declared, dict) else declared
    if not isinstance(patterns, list):
        return []
    anchored = [re.sub(r"^(!?)(\./)?(.*?)/?$", r"\1/\3/package.json", str(pattern)) for pattern in patterns]
    spec = GitIgnoreSpec.from_lines(anchored)
    relative = ((each, f"{_from(top, each)}/package.json") for each in others)
    return [each for each, path in relative if not path.startswith("../") and spec.match_file(path)]


def _workspace_build(top: Package, members: Sequence[Package], manager: Manager) -> str:
    """Returns the top's command that compiles the members, if one of them imports another's compiled output."""
    wanted = {name for each in members for name in each.dependencies} | top.imports_of_tests
    if not any(each.manifest.get("name") in wanted and each.is_compiled() for each in members):
        return ""
    return _build_script(top, manager) or manager.build_all


def _in_workspace(top: Package, suites: Sequence[_Suite], manager: Manager, build: str) -> Iterator[Environment]:
    """Yields an environment for each member. Roots run in order, so the first installs and builds for all."""
    tools = [*manager.tools, *(tool for each in suites for tool in each.tools)]
    first, up = _as_member(top, suites[0]), shlex.quote(_from(suites[0].package, top))
    builds = " && ".join(filter(None, [build and f"(cd {up} && {build})", first.build]))
    for install in (manager.exact, manager.lenient):
        yield first.but(install=with_tools(tools, f"cd {up} && {install}"), build=builds)
    yield from (_as_member(top, each) for each in suites[1:])
    yield from (_as_member(top, later) for each in suites for later in each.later)


def _as_member(top: Package, suite: _Suite) -> Environment:
    """Returns an environment that installs nothing. A workspace below the repository's top must be put on PATH."""
    member = suite.environment("")
    if top.root == ".":
        return member
    path = f"PATH=$PATH:$PWD/{_from(suite.package, top)}/node_modules/.bin; "
    return member.but(test=path + member.test, checks=[path + each for each in member.checks])
