"""The programs that Python's recipes call."""

import os
import shutil

import pytest

from devloop.environments.environments import Environments
from devloop.product.objects import ObjectStore
from devloop.records.change.patch import File, Patch
from devloop.records.proof.checks import CheckJob, InstallFailed
from devloop_plugins.recipes.python import PythonRule
from devloop_plugins.recipes.python.programs.locked_versions import constraints


def locked(*packages, table="package"):
    return "".join(f"[[{table}]]\nname = '{name}'\nversion = '{version}'\n{rest}\n" for name, version, rest in packages)


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("uv.lock", locked(("a", 1, "source.registry = 'x'"), ("own", 2, "source.editable = '.'")), ["a==1"]),
        (
            "uv.lock",
            locked(("a", 1, "resolution-markers = ['x', 'y']"), ("a", 2, "resolution-markers = ['z']")),
            ["a==1; (x) or (y)", "a==2; (z)"],
        ),
        ("uv.lock", locked(("a", 1, ""), ("a", 2, "")), []),
        (
            "poetry.lock",
            locked(("a", 1, "source = {type = 'legacy', url = 'x'}"), ("b", 2, "source.type = 'git'")),
            ["a==1"],
        ),
        ("poetry.lock", locked(("a", 1, "markers = 'x'"), ("a", 2, "markers.dev = 'y'")), ["a==1; x", "a==2; (y)"]),
        ("pdm.lock", locked(("a", 1, ""), ("a", 1, "extras = ['x']"), ("b", 2, "path = 'b'")), ["a==1", "a==1"]),
        ("pylock.toml", locked(("a", 1, ""), table="packages"), ["a==1"]),
        ("../Pipfile.lock", '{"default": {"a": {"version": "==1"}}, "develop": {"b": {"git": "x"}}}', ["a==1"]),
    ],
)
def test_a_lock_becomes_constraints(name, text, lines):
    assert list(constraints(name, text)) == lines


OPTIONAL_EXTENSION = {
    "setup.py": """
from setuptools import Extension, setup
setup(name="lib", version="1", py_modules=[], ext_modules=[Extension("fast", ["fast.c"], optional=True)])
""",
    "answer.h": "#define ANSWER 1\n",
    "fast.c": """
#include <Python.h>
#include "answer.h"
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "answer", ANSWER);
    return module;
}
""",
    "test_fast.py": "import pytest\ndef test_it(): assert pytest.importorskip('fast').answer == 2\n",
}


@pytest.mark.extended
@pytest.mark.skipif(not shutil.which("gcc"), reason="needs a C compiler")
async def test_an_optional_extension_is_built_from_the_tree_under_test_or_the_run_fails(tmp_path):
    store = ObjectStore(tmp_path / "store.git")
    environments = Environments(tmp_path / "cache", [PythonRule()], environ=os.environ)

    async def commit(files, parent=None):
        written = {path: File(blob=await store.add_blob(text.encode()), mode="100644") for path, text in files.items()}
        return await store.commit(parent, Patch(written=written, removed=[]), "A change", "someone")

    async def run(base, commit):
        return (await environments.run(store, CheckJob(base=base, commit=commit, recipe=recipe))).roots[0]

    base = await commit(OPTIONAL_EXTENSION)
    recipe, *_ = await environments.candidates(store, base)
    unchanged = await run(base, base)
    assert (unchanged.build.output, b"assert 1 == 2" in unchanged.junit) == ("", True)
    fixed = await run(base, await commit({"answer.h": "#define ANSWER 2\n"}, base))
    assert "1 passed" in fixed.test.output
    spoiled = await commit({"answer.h": "#error no\n"}, base)
    broken = await run(base, spoiled)
    assert broken.test.exit_code
    assert "The extension fast did not compile." in broken.test.output
    with pytest.raises(InstallFailed, match="did not compile"):
        await run(spoiled, spoiled)
