import hashlib
import io
import zipfile
from dataclasses import dataclass

import pytest
from aiohttp import web

from devloop.api import Environment
from devloop.environments.environments import Environments
from devloop.product.objects import ObjectStore
from devloop.records.change.patch import File, Patch
from devloop.records.proof.checks import CheckJob
from devloop.records.proof.recipe import Recipe


@dataclass
class Repository:
    store: ObjectStore
    environments: Environments

    async def commit(self, files, parent=None):
        written = {
            path: File(blob=await self.store.add_blob(text.encode()), mode="100644") for path, text in files.items()
        }
        return await self.store.commit(parent, Patch(written=written, removed=[]), "A change", "someone")

    async def run(self, base, commit=None, *, timeout_s=60, **environment):
        """Runs a recipe of one root, and returns that root's result."""
        recipe = Recipe(environments=[Environment(**environment)], source="written")
        job = CheckJob(base=base, commit=commit or base, recipe=recipe, timeout_s=timeout_s)
        (result,) = (await self.environments.run(self.store, job)).roots
        return result

    async def output(self, base, commit=None, **environment):
        """Returns what a test command printed, which must succeed."""
        test = (await self.run(base, commit, **environment)).test
        assert test.exit_code == 0, test.output
        return test.output.strip()


@pytest.fixture
def repository(tmp_path):
    def make(name="store", variables=None, **options):
        # With no PATH there is neither Node nor Go to ask, which keeps an install quick.
        operator = {"HOME": str(tmp_path), "XDG_CONFIG_DIRS": str(tmp_path), "PATH": "", **(variables or {})}
        environments = Environments(tmp_path / "cache", **{"environ": operator, **options})
        return Repository(ObjectStore(tmp_path / f"{name}.git"), environments)

    return make


@pytest.fixture
def registry(aiohttp_server):
    async def start(pages, authorization=None):
        """Serves pages by path, which may be added to later, and returns the server's address."""

        async def answer(request):
            if authorization and request.headers.get("Authorization") != authorization:
                raise web.HTTPUnauthorized
            if (page := pages.get(request.path)) is None:
                raise web.HTTPNotFound
            if isinstance(page, dict):
                return web.json_response(page)
            return (
                web.Response(text=page, content_type="text/html") if isinstance(page, str) else web.Response(body=page)
            )

        app = web.Application()
        app.router.add_get("/{path:.*}", answer)
        return (await aiohttp_server(app)).make_url("")

    return start


def tiny_go_module():
    """Returns the pages on which a Go proxy serves `example.test/tiny`."""
    module = {"go.mod": "module example.test/tiny\n", "tiny.go": 'package tiny\nconst Name = "tiny"\n'}
    return {
        "/example.test/tiny/@v/v1.0.0.info": {"Version": "v1.0.0"},
        "/example.test/tiny/@v/v1.0.0.mod": module["go.mod"].encode(),
        "/example.test/tiny/@v/v1.0.0.zip": zipped({f"example.test/tiny@v1.0.0/{k}": v for k, v in module.items()}),
    }


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def wheel(name):
    """Returns version 1.0 of a module that prints its name."""
    info = f"{name}-1.0.dist-info"
    return zipped(
        {
            f"{name}.py": f"print('{name}')",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
        }
    )


def uv_lock(name, url, content):
    """Returns the lock of a project `app` that needs one wheel from the public index."""
    return f"""
        version = 1
        requires-python = ">=3.11"
        [[package]]
        name = "app"
        version = "1"
        source = {{ virtual = "." }}
        dependencies = [{{ name = "{name}" }}]
        [[package]]
        name = "{name}"
        version = "1.0"
        source = {{ registry = "https://public.invalid/simple" }}
        wheels = [
            {{ url = "{url}", hash = "sha256:{hashlib.sha256(content).hexdigest()}" }},
        ]
    """
