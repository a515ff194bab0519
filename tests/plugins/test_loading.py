"""A plugin that can't be used is named, before any work begins."""

import pytest

from devloop.api import UsageError
from devloop.engine.plugins import load_plugins
from devloop_plugins import triage_policy

REGISTERS = """
from types import SimpleNamespace
from devloop.api import hookimpl

@hookimpl
def {hook}():
    return [SimpleNamespace(name={name!r})]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(package, source):
        module = f"{package}_{tmp_path.name}"  # Python keeps a module once it is imported
        (info := tmp_path / f"{package}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[devloop]\n{package} = {module}\n")
        (tmp_path / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)

    return install


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("def devloop_roles(): return []", "no function marked with devloop.api.hookimpl"),
        (REGISTERS.format(hook="devloop_role", name="pm"), "unknown hook 'devloop_role'"),
        (REGISTERS.format(hook="devloop_roles", name="reviewer"), "no role 'reviewer' is ever called"),
    ],
    ids=["import", "unmarked", "misspelt", "seventh"],
)
def test_a_broken_plugin_is_named_with_its_mistake(install, source, cause):
    install("acme", source)

    with pytest.raises(UsageError, match=rf"The plugin acme 1\.0 can't be loaded .*{cause}"):
        load_plugins([])


def test_an_installed_plugin_replaces_a_built_in_but_not_another_installed_one(install):
    policy = REGISTERS.format(hook="devloop_triage_policies", name="default")
    install("acme", policy)

    assert not isinstance(load_plugins([triage_policy]).triage_policies["default"], triage_policy.DefaultPolicy)

    install("rival", policy)

    with pytest.raises(UsageError, match=r"(acme 1.0 and rival|rival 1.0 and acme) 1.0 both register 'default'"):
        load_plugins([triage_policy])
