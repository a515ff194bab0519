"""Bringing lock files up to date, from mirrors on the loopback whose addresses must stay out of them."""

import hashlib
import io
import json
import os
import shutil
import tarfile

import pytest
from yarl import URL

from devloop.api import Environment
from devloop.environments.locks import Lock, locks_behind
from devloop.environments.network.registries import Registries, Registry
from devloop.records.errors import Rejected
from devloop.records.proof.recipe import Recipe
from tests.environments.conftest import tiny_go_module, uv_lock, wheel

PATH = f"/packages/ab/cd/{'0' * 60}"
MIRRORS = Registries(
    python=[Registry(URL("https://mirror.invalid/simple"))],
    public_python=URL("https://public.invalid/simple"),
    npm={"@acme": Registry(URL("https://acme.invalid/npm"))},
)
UV = f'{{ url = "https://files.invalid{PATH}/a-1.tar.gz", size = 1 }},\n'
NPM = '"resolved": "https://public.invalid/a/-/a-1.tgz",\n'
YARN = 'resolved "https://public.invalid/a/-/a-1.tgz#ab"\n'
PROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = {}\n'


@pytest.mark.parametrize(
    ("path", "old", "added", "expected"),
    [
        ("uv.lock", UV, '{ url = "https://cdn.invalid/x/a-1.tar.gz" },\n', UV),
        ("uv.lock", UV, f'url = "https://cdn.invalid/x{PATH}/b.whl"', f'url = "https://files.invalid{PATH}/b.whl"'),
        ("uv.lock", UV, 'url = "https://cdn.invalid/b.whl"', None),
        ("uv.lock", UV, 'registry = "https://mirror.invalid/simple"', None),
        ("uv.lock", 'registry = "https://mirror.invalid/simple"\n', *['url = "https://mirror.invalid/b.whl"'] * 2),
        ("package-lock.json", NPM, NPM.replace("public.invalid/a", "m.invalid/npm/@s/b"), NPM.replace("d/a", "d/@s/b")),
        ("package-lock.json", NPM, '"resolved": "https://acme.invalid/npm/@acme/b/-/b-1.tgz",\n', ""),
        ("package-lock.json", "", NPM, ""),
        ("package-lock.json", NPM, *['"url": "https://sponsor.invalid/a"\n'] * 2),
        ("yarn.lock", YARN, YARN.replace("public.invalid/a", "m.invalid/b"), YARN.replace("d/a", "d/b")),
        ("pnpm-lock.yaml", "", "resolution: {tarball: https://m.invalid/b/-/b-1.tgz}", None),
    ],
)
def test_no_address_of_a_mirror_gets_into_a_lock(path, old, added, expected):
    if expected is None:
        with pytest.raises(Rejected, match="can't be told"):
            Lock(path, old).without_mirrors(old + added, MIRRORS)
    else:
        assert Lock(path, old).without_mirrors(old + added, MIRRORS) == old + expected


async def behind(repo, base, commit, recipe):
    old, new = await repo.store.files(base), await repo.store.files(commit)
    return await locks_behind(old, new, await repo.store.diff(base, commit), recipe)


async def test_a_lock_is_behind_only_if_what_it_is_made_from_has_changed(repository):
    repo, recipe = repository(), Recipe(environments=[Environment(test="true")], source="written")
    files = {"pyproject.toml": PROJECT.format([]), "uv.lock": "", "yarn.lock": "", "a/package.json": "{}"}
    base, needs = await repo.commit(files), '{"dependencies": {"b": "1"}}'
    for changed, expected in [
        ({"pyproject.toml": PROJECT.format([]) + "[tool.ruff]", "a/package.json": '{"scripts": {}}'}, []),
        ({"pyproject.toml": PROJECT.format(["b"]), "a/package.json": needs}, ["uv.lock", "yarn.lock"]),
        ({"pyproject.toml": PROJECT.format(["b"]), "uv.lock": "edited", "tests/package.json": needs}, []),
    ]:
        locks = await behind(repo, base, await repo.commit(changed, base), recipe)
        assert sorted(lock.path for lock in locks) == expected


async def updated(repo, files, changed, **environment):
    """Returns the lock after a change, and what the tests print with it."""
    recipe = Recipe(environments=[Environment(**environment)], source="written")
    commit = await repo.commit(changed, base := await repo.commit(files))
    [lock] = await behind(repo, base, commit, recipe)
    patch = await repo.environments.update_lock(repo.store, recipe, base, commit, lock)
    locked = await repo.store.commit(commit, patch, "Lock", "someone")
    text = (await (await repo.store.files(locked)).read(lock.path)).decode()
    return text, await repo.output(base, locked, **environment)


@pytest.mark.extended
async def test_a_frozen_uv_install_gets_a_new_dependency(repository, registry):
    pages = {}
    for name in ("old", "new"):
        file = f"/mirror{PATH}/{name}-1.0-py3-none-any.whl"
        pages[f"/simple/{name}/"] = f'<a href="{file}">{file.rpartition("/")[2]}</a>'
        pages[file] = wheel(name)
    repo = repository(variables={"PIP_INDEX_URL": str(await registry(pages) / "simple")})
    file = f"{PATH}/old-1.0-py3-none-any.whl"
    lock = uv_lock("old", f"https://files.invalid{file}", pages[f"/mirror{file}"])
    files = {"pyproject.toml": PROJECT.format(["old"]), "uv.lock": lock}
    changed = {"pyproject.toml": PROJECT.format(["old", "new"])}

    text, output = await updated(repo, files, changed, install="uv sync --frozen", test="python -m new")

    assert (output, "127.0.0.1" in text) == ("new", False)
    assert f"https://files.invalid{PATH}/new-1" in text


@pytest.mark.extended
async def test_a_first_uv_lock_that_would_name_the_mirror_is_left_out(repository, registry):
    file = f"/mirror{PATH}/new-1.0-py3-none-any.whl"
    pages = {"/simple/new/": f'<a href="{file}">{file.rpartition("/")[2]}</a>', file: wheel("new")}
    repo = repository(variables={"PIP_INDEX_URL": str(await registry(pages) / "simple")})
    commit, commands = await repo.commit({"pyproject.toml": PROJECT.format(["new"])}), {"install": "uv sync"}
    recipe = Recipe(environments=[Environment(test="true", **commands)], source="rules")

    assert (await repo.environments.make_lock(repo.store, recipe, commit, "uv.lock")).paths == []
    assert await repo.output(commit, test="python -m new", **commands) == "new"


@pytest.mark.extended
async def test_npm_ci_gets_a_new_dependency(repository, registry):
    mirror = await registry(pages := {})
    for name in ("old", "new"):
        manifest = {"name": name, "version": "1.0.0"}
        with tarfile.open(fileobj=(tarball := io.BytesIO()), mode="w:gz") as archive:
            for path, text in {"package.json": json.dumps(manifest), "index.js": f"console.log('{name}')"}.items():
                (member := tarfile.TarInfo(f"package/{path}")).size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        pages[file := f"/npm/{name}/-/{name}-1.0.0.tgz"] = tarball.getvalue()
        version = {**manifest, "dist": {"tarball": f"{mirror}{file}", "shasum": hashlib.sha1(pages[file]).hexdigest()}}
        pages[f"/npm/{name}"] = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    repo = repository(variables={"PATH": os.environ["PATH"], "npm_config_registry": f"{mirror}/npm"})
    app = {"name": "app", "dependencies": {"old": "1"}}
    old = {"version": "1.0.0", "resolved": "https://public.invalid/old/-/old-1.0.0.tgz"}
    lock = {"name": "app", "lockfileVersion": 3, "packages": {"": app, "node_modules/old": old}}
    files = {"package.json": json.dumps(app), "package-lock.json": json.dumps(lock, indent=2)}
    changed = {"package.json": json.dumps(app | {"dependencies": {"old": "1", "new": "1"}})}

    text, output = await updated(repo, files, changed, install="npm ci", test="node -e 'require(\"new\")'")

    assert (output, "127.0.0.1" in text) == ("new", False)
    assert "https://public.invalid/new/-/new-1.0.0.tgz" in text


@pytest.mark.extended
@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
async def test_go_gets_the_checksums_of_a_new_module(repository, registry):
    repo = repository(
        variables={"PATH": os.environ["PATH"], "GOPROXY": str(await registry(tiny_go_module())), "GOSUMDB": "off"}
    )
    files = {"go.mod": "module app\n\ngo 1.19\n", "app.go": "package app\n"}
    changed = {
        "go.mod": files["go.mod"] + "\nrequire example.test/tiny v1.0.0\n",
        "app.go": 'package app\nimport _ "example.test/tiny"\n',
    }

    text, output = await updated(repo, files, changed, install="go mod download", test="go build && echo built")

    assert (output, text.count("example.test/tiny v1.0.0")) == ("built", 2)
