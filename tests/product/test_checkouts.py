"""A tree shows exactly its commit and what the install added, by overlay and by copy alike."""

import asyncio
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

from devloop.product import plumbing
from devloop.product.checkouts import Checkouts
from tests.product.support import add_submodules, changed, fetched, listing, repository, sh
from tests.publish.people import git, init


async def test_a_tree_has_every_file_byte_for_byte_whatever_the_attributes_say(store, checkouts, tmp_path):
    files = {
        ".gitattributes": "tests export-ignore\n*.txt text eol=crlf ident export-subst\n",
        ".gitignore": "*.log\n*.db\n",
        ".github/ci.yml": "",
        "tests/a.txt": "$Id$ $Format:%H$\n",
        "names.db": "db\n",
        "sample.log": "log\n",
        "run": "#!/bin/sh\necho ran\n",
        "link": Path("run"),
    }
    folder = repository(tmp_path / "repo", files)
    add_submodules(folder, {"data": ("../data", git(repository(tmp_path / "data", {"b": "2\n"}), "rev-parse", "HEAD"))})

    async with checkouts.fresh(store, await fetched(store, folder)) as tree:
        assert await listing(tree) == sorted([*files, ".github", "tests", ".gitmodules", "data", "data/b"])
        shown = await sh(tree, "cat tests/a.txt names.db sample.log data/b; ./link; readlink link", isolated=True)

    assert shown == "$Id$ $Format:%H$\ndb\nlog\n2\nran\nrun\n"


async def test_an_installs_additions_lie_under_a_later_commit_and_no_deleted_file_shows(store, checkouts, tmp_path):
    old = {"pkg/a": "old\n", "pkg/gone": "", "old/deep/x": "", "file": "", "folder/x": "", "lock": "kept\n", "dead": ""}
    base = await changed(store, None, old)
    async with checkouts.fresh(store, base) as tree:
        await sh(
            tree,
            "mkdir -p .venv/bin pkg/__pycache__; echo built >pkg/_version; ln -s /nowhere .venv/bin/python; "
            "touch old/deep/x.so folder/x.so pkg/__pycache__/a.pyc; echo install | tee lock taken; rm dead",
        )
        await tree.save_additions(tmp_path / "additions")
    new = {"pkg/a": "new\n", "pkg/gone": None, "old/deep/x": None, "file/x": "", "folder": "", "taken": "commit\n"}
    head = await changed(store, base, new)

    async with checkouts.fresh(store, head, base=base, additions=tmp_path / "additions") as tree:
        venv = [".venv", ".venv/bin", ".venv/bin/python"]
        pkg = ["pkg", "pkg/_version", "pkg/a"]
        assert await listing(tree) == [*venv, "dead", "file", "file/x", "folder", "lock", *pkg, "taken"]
        assert await sh(tree, "cat pkg/a pkg/_version lock taken") == "new\nbuilt\nkept\ncommit\n"


async def test_writes_last_as_long_as_the_tree_and_reach_no_other(store, checkouts, tmp_path):
    base = await changed(store, None, {"a": "1"})
    (additions := tmp_path / "additions").mkdir()
    (additions / "b").write_text("2")

    for _ in range(2):
        async with checkouts.fresh(store, base, additions=additions) as tree:
            await sh(tree, "printf x >>a; printf y >>b; mkdir locked; touch locked/c; chmod 0 locked .")
            assert await sh(tree, "cat a b") == "1x2y"

    assert list((tmp_path / "cache/trees").iterdir()) == []


async def test_nothing_is_written_through_a_link(store, checkouts, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "precious").touch()
    base = await fetched(store, repository(tmp_path / "repo", {"a": outside, "b": outside, "c/precious": ""}))
    head = await changed(store, base, {"a/new": "", "c/precious": None, "c/new": ""})
    (tmp_path / "additions/b").mkdir(parents=True)
    (tmp_path / "additions/b/new").touch()
    (tmp_path / "additions/c").symlink_to(outside)

    async with checkouts.fresh(store, head, base=base, additions=tmp_path / "additions") as tree:
        assert await listing(tree) == ["a", "a/new", "b", "c", "c/new"]

    assert [path.name for path in outside.iterdir()] == ["precious"]


async def test_git_in_a_tree_finds_no_repository_around_it(store, copies, tmp_path):
    init(tmp_path)

    async with copies.draft(store, await changed(store, None, {"a/b": ""}), tmp_path / "draft") as draft:
        assert "not a git repository" in await sh(draft, "cd a; git rev-parse --show-toplevel || true")


async def test_many_trees_share_one_checkout_which_is_dropped_once_unused(store, overlays, tmp_path, monkeypatch):
    base, made, real = await changed(store, None, {"a": "1"}), [], plumbing.check_out
    monkeypatch.setattr(plumbing, "check_out", lambda *args: made.append(args) or real(*args))
    now = datetime.now(UTC)

    async def use():
        async with overlays.fresh(store, base) as tree:
            return tree.overlay.lower[0]

    (checkout,) = set(await asyncio.gather(*(use() for _ in range(50))))
    assert len(made) == 1

    await overlays.clean_up(now + timedelta(days=1))
    async with overlays.fresh(store, base) as tree:
        await overlays.clean_up(now + timedelta(days=8))
        assert (await sh(tree, "cat a"), len(made)) == ("1", 1)
    await overlays.clean_up(now + timedelta(days=8))
    assert [path for path in checkout.parent.iterdir() if path.is_dir()] == []


async def test_a_bubblewrap_without_overlays_gets_copies(store, tmp_path, monkeypatch, long_way):
    (old := tmp_path / "bin/bwrap").parent.mkdir()
    refusal = 'case "$*" in *--overlay*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac'
    old.write_text(f'#!/bin/sh\n{refusal}\nexec {shutil.which("bwrap")} "$@"\n')
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(old.parent), prepend=":")

    async with Checkouts(tmp_path / "cache").fresh(store, await changed(store, None, {"a": "1"})) as tree:
        assert (tree.overlay, await sh(tree, "pwd; cat a", isolated=True)) == (None, "/work\n1")
