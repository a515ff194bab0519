"""Installs in the real sandbox, from registries on the loopback."""

import asyncio
import io
import json
import os
import shutil
import socket
import tarfile
from datetime import UTC, datetime, timedelta

import pytest

from devloop.api import EnvironmentFault
from devloop.environments.install import with_virtual_environment
from devloop.environments.policy import InstallPolicy
from devloop.environments.versions import pretend_version
from devloop.records.proof.checks import InstallFailed
from tests.environments.conftest import tiny_go_module, uv_lock, wheel

NAME = "tiny-1.0-py3-none-any.whl"
WHEEL = wheel("tiny")
INDEX = {"/simple/tiny/": f'<a href="../../files/{NAME}">{NAME}</a>', f"/files/{NAME}": WHEEL}
LOGIN = "Basic bWU6Y2FuYXJ5"  # me:canary
STAMP = "mkdir .venv; touch .venv/pyvenv.cfg; date +%N > .venv/stamp"


async def test_an_install_reads_no_key_and_reaches_only_what_is_allowed(repository, registry, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "canary")
    (tmp_path / "app.pem").write_text("canary")
    index = await registry(INDEX, LOGIN)
    variables = {"PIP_INDEX_URL": str(index.with_user("me").with_password("canary") / "simple"), "GH_TOKEN": "canary"}
    repo = repository(variables=variables)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        script = f"""
            uv pip install --quiet tiny && python -c 'import tiny'
            cat /proc/[0-9]*/environ {tmp_path}/app.pem ~/.npmrc | tr '\\0' '\\n' | grep -E 'canary|Y2FuYXJ5|^UV_DEF'
            (: <>/dev/tcp/127.0.0.1/{port}) 2>/dev/null || echo no direct way
            python -c 'import urllib.request as r; r.urlopen("http://127.0.0.1:{port}")' 2>&1 | tail -n 1
            exit 1
        """
        with pytest.raises(InstallFailed) as failure:
            await repo.run(await repo.commit({"steal.sh": script}), install="uv venv -q; bash steal.sh", test="true")
        with pytest.raises(BlockingIOError):
            listener.accept()
    said = str(failure.value)
    assert "canary" not in said
    assert "Y2FuYXJ5" not in said
    for part in ("\ntiny\n", f"UV_DEFAULT_INDEX={index}/simple", "no direct way", "403: Forbidden", "$ uv venv"):
        assert part in said
    assert f"kept from reaching 127.0.0.1:{port}. The operator can allow a host in DEVLOOP_INSTALL_HOSTS" in said


async def test_an_added_host_is_open_to_the_install_and_not_to_the_tests(repository, registry):
    host = await registry({"/data": "data"})
    repo = repository(policy=InstallPolicy(hosts=[f"127.0.0.1:{host.port}"]))
    fetch = f"""python -c 'import urllib.request as r; r.urlretrieve("{host}/data", "fetched")'"""
    result = await repo.run(await repo.commit({"a": ""}), install=fetch, test=f"cat fetched; {fetch}")
    assert result.test.output.startswith("data")
    assert "Connection refused" in result.test.output


async def test_a_lock_that_names_the_public_file_host_installs_from_the_operators_index(repository, registry):
    repo = repository(variables={"PIP_INDEX_URL": str(await registry(INDEX) / "simple")})
    lock = uv_lock("tiny", f"https://files.invalid/packages/ab/cd/{'0' * 60}/{NAME}", WHEEL)
    project = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["tiny"]'
    base = await repo.commit({"pyproject.toml": project, "uv.lock": lock})
    assert await repo.output(base, install="uv sync --frozen", test="uv run python -m tiny") == "tiny"


async def test_an_index_in_a_folder_is_used(repository, tmp_path):
    for path, content in {"simple/tiny/index.html": INDEX["/simple/tiny/"].encode(), f"files/{NAME}": WHEEL}.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_bytes(content)
    repo = repository(variables={"PIP_INDEX_URL": (tmp_path / "simple").as_uri(), "PIP_FIND_LINKS": "/no/such/folder"})
    assert (
        await repo.output(await repo.commit({"a": ""}), install="uv pip install tiny", test="python -m tiny") == "tiny"
    )


async def test_a_refused_login_is_the_machines_fault_and_a_missing_package_is_not(repository, registry):
    index = await registry(INDEX, LOGIN)
    for url, error, message in [
        (index, EnvironmentFault, rf"127.0.0.1:{index.port} \(HTTP 401\)"),
        (index.with_user("me").with_password("canary"), InstallFailed, "absent"),
    ]:
        repo = repository(variables={"PIP_INDEX_URL": str(url / "simple")})
        with pytest.raises(error, match=message):
            await repo.run(await repo.commit({"a": ""}), install="uv pip install absent", test="true")


async def test_one_install_serves_a_repository_until_a_manifest_changes(repository, tmp_path):
    repo, other = repository(), repository("other")
    base = await repo.commit({"requirements.txt": "", "a.py": ""})
    code, manifest = [await repo.commit({path: "# new"}, base) for path in ("a.py", "requirements.txt")]
    recipe = {"install": STAMP, "test": "cat .venv/stamp; echo spoilt > .venv/stamp"}
    (first,) = set(await asyncio.gather(*(repo.output(*at, **recipe) for at in [(base,), (base, code), (code,)])))
    assert await repo.output(base, manifest, **recipe) == await repo.output(manifest, **recipe) != first
    assert await other.output(await other.commit({"requirements.txt": "", "a.py": ""}), **recipe) != first

    await repo.environments.clean_up(datetime.now(UTC) + timedelta(days=6))
    assert await repo.output(base, **recipe) == first
    await repo.environments.clean_up(datetime.now(UTC) + timedelta(days=8))
    assert not any(path.is_dir() for path in (tmp_path / "cache/environments").iterdir())


@pytest.mark.parametrize(
    ("policy", "command", "message"),
    [
        (InstallPolicy(max_minutes=0.002), "sleep 60", "limit of 0.002 minutes, which DEVLOOP_INSTALL_MAX_MINUTES"),
        (InstallPolicy(max_gb=0.001), "head -c 700000 /dev/zero | tee a ~/b >/dev/null", "limit of 0.001 GB"),
        (InstallPolicy(), "echo oops; false | cat\necho on", "(?s)exit code 1.*oops\n```"),
    ],
)
async def test_a_stopped_install_says_why_and_leaves_nothing(repository, tmp_path, policy, command, message):
    repo = repository(policy=policy)
    with pytest.raises(InstallFailed, match=message):
        await repo.run(await repo.commit({"x": ""}), install=command, test="true")
    assert not any(path.is_dir() for path in (tmp_path / "cache/environments").iterdir())


@pytest.mark.parametrize(
    ("command", "before"),
    [
        ("pip install -e .[test]", "uv venv --quiet --seed; "),
        ("python -m pip install -r requirements.txt", "uv venv --quiet --seed; "),
        ("uv pip install -e .", "uv venv --quiet; "),
        ("python3.12 -m venv .venv && pip install -e .", ""),
        ("uv sync && uv pip install pytest", ""),
        ("npm ci", ""),
    ],
)
def test_pip_is_given_a_virtual_environment(command, before):
    assert with_virtual_environment(command) == before + command


@pytest.mark.parametrize(
    ("described", "version"),
    [
        ("v1.2.3-0-gabc1234", "1.2.3"),
        ("1.9-4-gabc1234", "1.10.dev4+gabc1234"),
        ("my-lib-v2.0.0-rc1-2-gabc1234", "2.0.0rc2.dev2+gabc1234"),
        ("s3fs/2024.1-0-gabc1234", "2024.1"),
        ("v3.0.dev0-5-gabc1234", "3.0.dev5+gabc1234"),
        ("2nd-try-1-gabc1234", "0.1.dev1"),
        (None, "0.1.dev1"),
    ],
)
def test_the_version_follows_the_nearest_tag(described, version):
    assert pretend_version(described) == version


async def test_a_source_archive_with_no_tags_keeps_its_version(repository):
    repo = repository()
    base = await repo.commit({"pyproject.toml": "[tool.setuptools_scm]", "PKG-INFO": "Name: lib\nVersion: 2.5.1\n"})
    assert await repo.output(base, test="echo $SETUPTOOLS_SCM_PRETEND_VERSION") == "2.5.1"


@pytest.mark.extended
async def test_npm_installs_a_private_scope_and_runs_its_script(repository, registry):
    manifest = {"name": "@acme/tiny", "version": "1.0.0", "bin": {"tiny": "tiny.js"}}
    manifest["scripts"] = {"install": "echo 'console.log(\"built\")' >> tiny.js"}
    with tarfile.open(fileobj=(tarball := io.BytesIO()), mode="w:gz") as archive:
        for name, text in {"package.json": json.dumps(manifest), "tiny.js": "#!/usr/bin/env node\n"}.items():
            (member := tarfile.TarInfo(f"package/{name}")).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    pages = {"/@acme/tiny/-/tiny-1.0.0.tgz": tarball.getvalue()}
    private, public = await registry(pages, "Bearer canary"), await registry({})
    dist = {"tarball": f"{private}/@acme/tiny/-/tiny-1.0.0.tgz"}
    pages["/@acme/tiny"] = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {**manifest, "dist": dist}}}
    settings = {"registry": public, "@acme:registry": private, f"//127.0.0.1:{private.port}/:_authToken": "canary"}
    variables = {f"npm_config_{name}": str(value) for name, value in settings.items()}
    repo = repository(variables={"PATH": os.environ["PATH"], **variables})
    base = await repo.commit({"package.json": "{}"})
    install = "npm install --prefix $TOOLS @acme/tiny"
    assert await repo.output(base, install=install, test="tiny; ls; grep -rl canary ~ || true") == "built\npackage.json"


@pytest.mark.extended
@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
async def test_go_modules_come_from_the_operators_proxy_and_stay_for_each_run(repository, registry):
    proxy = (await registry(tiny_go_module(), LOGIN)).with_user("me").with_password("canary")
    repo = repository(variables={"PATH": os.environ["PATH"], "GOPROXY": str(proxy), "GOSUMDB": "off"})
    source = 'package app\nimport "example.test/tiny"\nconst Name = tiny.Name\n'
    base = await repo.commit({"go.mod": "module app\ngo 1.19\nrequire example.test/tiny v1.0.0\n", "app.go": source})
    recipe = {"install": "go mod tidy && go build", "test": "go build -v; echo built; go clean -modcache -cache"}
    # `-v` names what it compiles, so both caches are warm, and again after a run has emptied them.
    assert [await repo.output(base, **recipe) for _ in range(2)] == ["built"] * 2
