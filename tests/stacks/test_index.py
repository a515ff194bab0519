"""Real uv, against an index on loopback."""

import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from devloop.api import EnvironmentFault, Packages, Rejected
from devloop_plugins.stacks.python import PythonStack
from tests.stacks.examples import design, unit


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.requests += 1
        if self.server.refusal and "pytest" not in self.path:
            return self.send_error(self.server.refusal)
        return super().send_head()


def publish(folder, name, version, *, requires=(), tag="py3-none-any", files=()):
    (folder / name).mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    with zipfile.ZipFile(folder / name / f"{name}-{version}-{tag}.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "\n".join(metadata))
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}")
        wheel.writestr(f"{info}/RECORD", "")
        for path, text in {f"{name}.py": "", **dict(files)}.items():
            wheel.writestr(path, text)


@pytest.fixture
def index(tmp_path, monkeypatch):
    folder = tmp_path / "index"
    publish(folder, "pytest", "9.0")
    publish(folder, "web", "1.0", requires=["helper", "colours; sys_platform == 'win32'"])
    publish(folder, "helper", "2.0", files={"helper.pth": f"import os; os.mkdir({str(tmp_path / 'ran')!r})"})
    publish(folder, "colours", "3.0")
    publish(folder, "windows", "1.0", tag="py3-none-win_amd64")
    (folder / "source").mkdir()
    (folder / "source/source-1.0.tar.gz").touch()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.requests, server.refusal, server.address = 0, None, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://ann:hunter2@{server.address}")
        monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        yield server
        server.shutdown()


@pytest.fixture
def stack():
    return PythonStack(retry_pauses_s=[0])


def wanting(*packages):
    return design(unit("any-be"), packages=packages)


async def test_pins_hold_on_other_platforms_and_are_remembered(index, stack):
    packages = await stack.resolve(wanting("Web >= 1"))
    assert packages.pins == ["colours==3.0 ; sys_platform == 'win32'", "helper==2.0", "web==1.0"]
    assert packages.test_pins == ["pytest==9.0"]
    index.requests = 0
    assert (await stack.resolve(wanting("Web>=1")), index.requests) == (packages, 0)


async def test_installing_compiles_and_runs_no_packages_code(index, stack, tmp_path):
    (folder := tmp_path / "installed").mkdir()
    await stack.install(await stack.resolve(wanting("web")), folder)
    assert {path.name.split(".")[0] for path in folder.rglob("*.pyc")} == {"web", "helper", "pytest"}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("package", ["absent", "web>=2", "source", "windows"])
async def test_a_package_that_cannot_be_had_goes_back_to_the_architect(index, stack, package):
    with pytest.raises(Rejected, match=package):
        await stack.resolve(wanting(package))


@pytest.mark.parametrize("status", [401, 403, 503])
async def test_an_index_that_refuses_is_named_without_its_password(index, stack, status):
    index.refusal = status
    with pytest.raises(EnvironmentFault, match=index.address) as fault:
        await stack.resolve(wanting("web"))
    assert "hunter2" not in str(fault.value)


async def test_an_index_that_is_down_is_the_environments_fault(index, stack, tmp_path):
    index.shutdown()
    index.server_close()
    with pytest.raises(EnvironmentFault, match=index.address):
        await stack.resolve(wanting())
    with pytest.raises(EnvironmentFault, match=index.address):
        await stack.install(Packages(stack="python", pins=["web==1.0"]), tmp_path / "installed")


async def test_uv_gets_the_index_settings_and_no_keys(stack, tmp_path, monkeypatch):
    (tmp_path / "uv").write_text(f"#!/bin/sh\nenv > {tmp_path}/env\n")
    (tmp_path / "uv").chmod(0o755)
    monkeypatch.setattr("devloop_plugins.stacks.python.index.find_uv_bin", lambda: str(tmp_path / "uv"))
    for name in ("ANTHROPIC_API_KEY", "DEVLOOP_API_TOKEN", "UV_INDEX_MINE_PASSWORD", "SSL_CERT_FILE"):
        monkeypatch.setenv(name, "marked")
    await stack.resolve(wanting())
    marked = {line for line in (tmp_path / "env").read_text().splitlines() if line.endswith("=marked")}
    assert marked == {"UV_INDEX_MINE_PASSWORD=marked", "SSL_CERT_FILE=marked"}
