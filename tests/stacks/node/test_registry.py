"""Real npm, against a registry on loopback."""

import base64
import hashlib
import io
import json
import tarfile

import pytest
from aiohttp import web

from devloop.api import EnvironmentFault, Rejected
from devloop_plugins.stacks.node import NodeStack
from tests.stacks.examples import design, node_unit

pytestmark = pytest.mark.extended


class Registry:
    def __init__(self):
        self.documents, self.archives, self.asked, self.refusal = {}, {}, [], None

    def publish(self, name, version, **details):
        manifest = {"name": name, "version": version, **details}
        content, packed = json.dumps(manifest).encode(), io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            member = tarfile.TarInfo("package/package.json")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        self.archives[path := f"{name}/-/{name}-{version}.tgz"] = packed.getvalue()
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(packed.getvalue()).digest()).decode()
        document = self.documents.setdefault(name, {"name": name, "versions": {}})
        document["versions"][version] = manifest | {"dist": {"tarball": f"{self.url}{path}", "integrity": integrity}}
        document["dist-tags"] = {"latest": version}

    async def answer(self, request):
        self.asked.append(path := request.match_info["path"])
        if self.refusal or not (path in self.archives or path in self.documents):
            return web.Response(status=self.refusal or 404)
        return (
            web.Response(body=self.archives[path]) if path in self.archives else web.json_response(self.documents[path])
        )


@pytest.fixture
async def registry(aiohttp_server, tmp_path, monkeypatch):
    registry, app = Registry(), web.Application()
    app.router.add_get("/{path:.*}", registry.answer)
    registry.url = url = str((await aiohttp_server(app)).make_url("/"))
    script = {"scripts": {"install": f"touch {tmp_path}/ran"}, "hasInstallScript": True}
    registry.publish("happy-dom", "20.9.0")
    registry.publish("helper", "1.0.0", funding=f"{url}donate")
    registry.publish("helper", "2.0.0")
    registry.publish("native", "1.0.0", **script)
    registry.publish("web", "1.0.0", dependencies={"helper": "^1"}, optionalDependencies={"native": "1"})
    registry.publish("future", "1.0.0", engines={"node": ">=999"})
    registry.publish("from-git", "1.0.0", dependencies={"helper": f"git+{url}helper.git"})
    registry.publish("from-url", "1.0.0", dependencies={"helper": f"{url}helper/-/helper-1.0.0.tgz"})
    settings = {
        "REGISTRY": url.replace("//", "//ann:hunter2@"),
        "CACHE": tmp_path / "npm",
        "USERCONFIG": tmp_path / "rc",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"NPM_CONFIG_{name}", str(value))
    return registry


@pytest.fixture
def stack():
    return NodeStack(retry_pauses_s=[])


def wanting(*packages):
    return design(node_unit("any-be"), npm=packages)


async def test_the_whole_tree_is_pinned_with_no_address_and_installed_with_no_script(registry, stack, tmp_path):
    plan = wanting("web@1", "helper@2")
    packages = await stack.resolve(plan)
    assert [pin.split()[0] for pin in packages.pins] == ["helper@2.0.0", "native@1.0.0", "web@1.0.0", "helper@1.0.0"]
    assert [pin.split()[0] for pin in packages.test_pins] == ["happy-dom@20.9.0"]
    locked = stack.release(plan, packages, {}).files["runtime/node/package-lock.json"].decode()
    assert ("://" in locked, "happy-dom" in locked, locked.count("sha512-")) == (False, False, 4)

    registry.publish("helper", "1.5.0")
    registry.asked.clear()
    assert (await stack.resolve(plan), registry.asked) == (packages, [])
    (folder := tmp_path / "installed").mkdir()
    await stack.install(packages, folder)
    found = [json.loads(path.read_bytes()) for path in folder.glob("node_modules/**/package.json")]
    assert {f"{each['name']}@{each['version']}" for each in found} == {
        pin.split()[0] for pin in packages.pins + packages.test_pins
    }
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("package", "reason"),
    [
        ("absent", "absent"),
        ("web@2", "web@2"),
        ("native", "native needs an install script"),
        ("future", "999"),
        ("from-git", "git"),
        ("from-url", "remote|outside the registry"),
    ],
)
async def test_a_package_that_cannot_be_had_goes_back_to_the_architect(registry, stack, package, reason):
    with pytest.raises(Rejected, match=reason) as rejection:
        await stack.resolve(wanting(package))
    assert "127.0.0.1" not in str(rejection.value)
    assert not [path for path in registry.asked if ".git" in path]


@pytest.mark.parametrize("status", [401, 404, 503])
async def test_a_registry_that_refuses_is_the_environments_fault(registry, stack, status):
    registry.refusal = status
    with pytest.raises(EnvironmentFault, match=f"NPM_CONFIG_REGISTRY.*{status}") as fault:
        await stack.resolve(wanting("web"))
    assert "hunter2" not in str(fault.value)


async def test_npm_gets_its_settings_and_no_keys(stack, tmp_path, monkeypatch):
    (tmp_path / "npm").write_text(f"#!/bin/sh\nenv > {tmp_path}/env\nexit 1\n")
    (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    for name in ("ANTHROPIC_API_KEY", "DEVLOOP_API_TOKEN", "NPM_TOKEN", "npm_config_registry"):
        monkeypatch.setenv(name, "marked")
    with pytest.raises(EnvironmentFault):
        await stack.resolve(wanting())
    marked = {line for line in (tmp_path / "env").read_text().splitlines() if line.endswith("=marked")}
    assert marked == {"NPM_TOKEN=marked", "npm_config_registry=marked"}
