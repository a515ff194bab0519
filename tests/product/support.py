"""Repositories as people have them, and a shell in a tree."""

import os
from pathlib import Path

from devloop.product.sources import Source
from devloop.records.change.patch import File, Patch
from devloop.sandbox import process
from devloop.sandbox.bubblewrap import Bubblewrap
from devloop.sandbox.isolation import Mounts, NoIsolation
from devloop.sandbox.scratch import scratch_folder
from tests.publish.people import git, init

NOT_UTF8 = os.fsdecode(b"caf\xe9.txt")


def repository(folder, files):
    commit(init(folder), files)
    return folder


def commit(folder, files):
    """A `Path` as a file's content makes a link, and a first line of `#!` an executable. Ignored files count too."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_text(content)
            path.chmod(0o755 if content.startswith("#!") else 0o644)
    git(folder, "add", "--force", "--", *files)
    git(folder, "commit", "--quiet", "--message", "A change")
    return git(folder, "rev-parse", "HEAD")


def add_submodules(folder, modules):
    """`modules` has an address and a commit for each path."""
    for path, (_, pinned) in modules.items():
        git(folder, "update-index", "--add", "--cacheinfo", f"160000,{pinned},{path}")
    sections = [f'[submodule "{path}"]\npath = {path}\nurl = {url}\n' for path, (url, _) in modules.items()]
    return commit(folder, {".gitmodules": "".join(sections)})


async def fetched(store, folder, revision="HEAD"):
    return (await store.fetch(Source.in_folder(folder), revision)).commit


async def changed(store, parent, files):
    """Commit these texts. None deletes a file."""
    written = {path: File(blob=await store.add_blob(text.encode())) for path, text in files.items() if text is not None}
    patch = Patch(written=written, removed=[path for path, text in files.items() if text is None])
    return await store.commit(parent, patch, "A change", "coder")


async def texts(store, commit):
    files = await store.files(commit)
    return {path: (await files.read(path)).decode() for path in files.paths}


async def sh(tree, script, *, isolated=None):
    """A copy is used with no sandbox, unless one is asked for."""
    isolation = Bubblewrap() if tree.overlay or isolated else NoIsolation()
    async with scratch_folder() as scratch:
        result = await process.run(
            isolation.launch(tree.mounted(Mounts({})), ["/bin/sh", "-ec", script], scratch), b"", 60
        )
    assert result.exit_code == 0, result.output
    return result.output


async def listing(tree):
    return sorted((await sh(tree, "find . -mindepth 1 | cut -c3-")).splitlines())
