import builtins
import unittest
from types import SimpleNamespace

import pytest

from devloop.api import Environment
from devloop.records.state.project import Budgets
from devloop.records.state.shipment import Shipment
from devloop.store import layout
from devloop.testing import library as slugs
from devloop.testing.driver import Driver
from devloop.testing.in_process import InProcessStack, Result
from devloop.testing.stand_ins import Plugin


class ChangeDriver(Driver):
    @property
    def objects(self):
        return self.engine.object_store(self.state.project).path

    def file(self, path):
        return self.product("show", f"{self.shipped.commit}:{path}")

    @property
    def shipped(self):
        assert self.outcome == "shipped", self.told
        return self.folder.read(layout.shipment(self.state.project.shipped_tag), Shipment).change

    @property
    def statuses(self):
        return {each.id: each.status for each in self.shipped.criteria}

    @property
    def history(self):
        """The subjects of the commits that the change adds, oldest first."""
        return self.product(
            "log", "--reverse", "--format=%s", f"{self.shipped.base.commit}..{self.shipped.commit}"
        ).splitlines()

    def modes(self, role):
        return [mode for mode, _ in self.calls(role)]


class SlugsRunner(InProcessStack):
    """Does what the library's `run_tests.py` does, in this process."""

    name = "slugs"
    environment = Environment(test="python -S run_tests.py $JUNIT_XML $TEST_FILES")

    def run_tests(self, tree):
        def load(name, *args):
            if name.startswith("importlib"):
                return SimpleNamespace(import_module=load)
            if (source := tree.get(f"{name.replace('.', '/')}.py")) is None:
                return builtins.__import__(name, *args)
            module = {"__name__": name, "__builtins__": vars(builtins) | {"__import__": load}}
            exec(source, module)
            return SimpleNamespace(**module)

        for path in (path for path in tree if path.startswith("tests/test_")):
            for group in vars(load(path.removesuffix(".py").replace("/", "."))).values():
                for test in unittest.defaultTestLoader.loadTestsFromTestCase(group) if isinstance(group, type) else []:
                    result = test.run()
                    said = [
                        text[text.rindex("\n", 0, text.rindex("Error")) + 1 :]
                        for _, text in result.failures + result.errors
                    ]
                    yield Result("::".join(test.id().rsplit(".", 1)), path, "".join(said) or None)


@pytest.fixture
def plugins(sandboxed):
    return [] if sandboxed else [Plugin(stacks=[SlugsRunner()])]


@pytest.fixture
def files():
    """What a test's repository has in place of, or besides, the library's files."""
    return {}


@pytest.fixture
def library(tmp_path, files):
    return slugs.Library.create(tmp_path / "slugs", slugs.FILES | files)


@pytest.fixture
def cache_dir(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def begin(engine, library, script):
    slugs.script_the_fix(script)
    engine.add_source(library.ORIGIN, library)

    async def begin(text=slugs.ISSUE, require_approval=False, **budgets):
        request = library.request(text).but(budgets=Budgets(**budgets), require_approval=require_approval)
        return ChangeDriver(engine, (await engine.create(request)).id)

    return begin


@pytest.fixture
def change(begin):
    async def change(*args, **settings):
        return await (await begin(*args, **settings)).rest()

    return change
