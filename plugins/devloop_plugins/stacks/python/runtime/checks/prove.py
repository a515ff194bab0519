"""Lists the tests that can fail: those that notice when their last reply is spoiled, or the exports are hollow."""

import ast
import sys
from collections.abc import Callable, Generator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from ..fixtures import Api, Cli
from ..isolation import apart, time_limit
from ..test import name_of
from .hollow import Hollow, Mood, Spoiled, hollow_out


class Ending(Enum):
    UNMOVED = auto()  # it passed, or broke in a way that a test with no assertion would too
    OBJECTED = auto()  # an assertion failed
    TRIPPED = auto()  # it could not get as far as an assertion that it has


@dataclass
class Trial:
    """One run of one test, in a process of its own."""

    mood: Mood | None = None  # with none, nothing is spoiled
    spoil_from: int = 0  # the first reply to spoil, from 1; with 0, the exports are hollow instead
    replies: int = 0
    ending: Ending = Ending.UNMOVED


class Prover:
    def __init__(self, module: str, limit_s: int, out: Path) -> None:
        self._module, self._limit_s, self._out = module, limit_s, out
        self._proven: set[str] = set()
        self._trial = Trial()
        self._spoiled: list[Spoiled] = []
        self._phase = "setup"

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, object, object]:
        with time_limit(self._limit_s):
            return (yield)

    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        name = name_of(item.nodeid)
        if name not in self._proven and self._can_fail(item):
            self._proven.add(name)
            with (self._out / "proven").open("a", encoding="utf-8") as file:
                print(name, file=file)
        return True

    def _can_fail(self, item: pytest.Item) -> bool:
        real = self._try(item, Trial()) if {"api", "cli"} & set(getattr(item, "fixturenames", ())) else Trial()
        endings = set()
        for mood in (Mood.NOTHING, Mood.ANYTHING) if real.replies else Mood:
            endings.add(self._try(item, Trial(mood, spoil_from=real.replies)).ending)
            if Ending.OBJECTED in endings:
                return True
        return endings == {Ending.TRIPPED}

    def _try(self, item: pytest.Item, trial: Trial) -> Trial:
        return apart(partial(self._run, item, trial), self._limit_s) or Trial()

    # The rest runs in the trial's own process.

    def _run(self, item: pytest.Item, trial: Trial) -> Trial:
        self._trial = trial
        patch = pytest.MonkeyPatch()
        patch.setattr(Api, "request", self._watched(Api.request, _spoil_reply))
        patch.setattr(Cli, "run", self._watched(Cli.run, _spoil_result))
        if trial.mood and not trial.spoil_from:
            hollow_out(self._module, _test_namespaces(item))
        runtestprotocol(item, log=False)
        return trial

    def _watched(self, call: Callable[..., Any], spoil: Callable[[Any], Spoiled]) -> Callable[..., Any]:
        def watched(*args: object, **options: object) -> Any:
            real = call(*args, **options)
            if self._phase == "teardown":
                return real
            self._trial.replies += 1
            if not 0 < self._trial.spoil_from <= self._trial.replies:
                return real
            self._spoiled.append(spoiled := spoil(real))
            spoiled.shown = self._phase == "call"
            return spoiled

        return watched

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        """Until now the stand-ins agreed with everything, to let the fixtures through."""
        self._phase = "call"
        Hollow.mood_ = self._trial.mood or Mood.ANYTHING
        for spoiled in self._spoiled:
            spoiled.shown = True
        try:
            return (yield)
        finally:
            self._phase = "teardown"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, object, object]:
        report = yield
        if call.when == "call" and call.excinfo and self._trial.replies >= self._trial.spoil_from:
            self._trial.ending = _ending(call.excinfo, item.config.rootpath)
        return report


def _spoil_reply(reply: Any) -> Spoiled:
    # Not a rare status: a test that accepts every common one must get no credit for refusing 599.
    return Spoiled(reply.status_code, 404 if reply.ok else 200)


def _spoil_result(result: Any) -> Spoiled:
    return Spoiled(result.returncode, 0 if result.returncode else 1)


def _test_namespaces(item: pytest.Item) -> list[dict[str, Any]]:
    root = item.config.rootpath
    modules = [each for each in sys.modules.values() if Path(getattr(each, "__file__", "") or "").is_relative_to(root)]
    return [*map(vars, modules), item.callspec.params if hasattr(item, "callspec") else {}]


def _ending(failure: pytest.ExceptionInfo[BaseException], root: Path) -> Ending:
    if failure.errisinstance((AssertionError, pytest.fail.Exception)):
        return Ending.OBJECTED
    if failure.errisinstance((ImportError, ConnectionError, NameError, pytest.skip.Exception)):
        return Ending.UNMOVED
    frames = [(Path(entry.path), entry.lineno + 1) for entry in failure.traceback]
    ahead = any(_asserts_from(path, line) for path, line in frames if path.is_relative_to(root))
    return Ending.TRIPPED if ahead else Ending.UNMOVED


def _asserts_from(path: Path, line: int) -> bool:
    """Whether the function around a line asserts anything there or further on, itself or through a helper."""
    functions = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.FunctionDef)]
    helpers = {each.name for each in functions if any(_is_assertion(node, set()) for node in ast.walk(each))}
    return any(
        _is_assertion(node, helpers) and getattr(node, "end_lineno", 0) >= line
        for function in functions
        if function.lineno <= line <= (function.end_lineno or 0)
        for node in ast.walk(function)
    )


def _is_assertion(node: ast.AST, helpers: set[str]) -> bool:
    if isinstance(node, ast.Assert):
        return any(isinstance(part, ast.Name) for part in ast.walk(node.test))  # not `assert True` or `assert 1 == 1`
    name = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
    return name in helpers or name.startswith(("assert", "raises"))
