import subprocess

import pytest

from devloop.records.project import Budgets
from devloop.records.shipment import Shipment
from devloop.store import layout
from devloop.testing import library as slugs
from devloop.testing.driver import Driver


class ChangeDriver(Driver):
    @property
    def objects(self):
        return self.engine.object_store(self.state.project).path

    def product(self, *args):
        return subprocess.check_output(["git", "--git-dir", self.objects, *args], text=True)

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
