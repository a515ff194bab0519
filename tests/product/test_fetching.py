"""Fetching: from folders and over HTTP, by many at once, with submodules, and within limits."""

import asyncio
import os
import signal
import sys

import pytest

from devloop.git import GitError
from devloop.product import fetching, objects
from devloop.product.objects import ObjectStore
from devloop.product.sources import Source, submodule_sources
from devloop.publish.remote import Remote
from devloop.records.errors import UsageError
from devloop.testing.github import LocalGitHub
from tests.product.support import add_submodules, changed, commit, fetched, repository, texts
from tests.publish.people import git, init
from tests.support.shell import started

pytestmark = pytest.mark.usefixtures("long_way")

FORGE = Source.over_http("https://forge.invalid/ann/app.git", "secret")


async def test_a_version_comes_from_the_repositorys_own_tags_as_they_are_now(store, tmp_path):
    folder = repository(tmp_path / "repo", {"a": "1"})
    git(folder, "tag", "v1.0")
    head = commit(folder, {"a": "2"})
    for tag in ("v2.0", "shipped-v1-1", "nightly"):
        git(folder, "tag", "--annotate", "--message", tag, tag)
    assert await store.describe(await fetched(store, folder)) == f"v2.0-0-g{head[:7]}"

    git(folder, "tag", "--delete", "v2.0")

    assert await store.describe(await fetched(store, folder)) == f"v1.0-1-g{head[:7]}"
    assert await texts(store, await fetched(store, folder, "HEAD~1")) == {"a": "1"}


async def test_a_shallow_bare_clone_serves_and_is_deepened_when_it_can_be(store, tmp_path):
    folder = repository(tmp_path / "repo", {"a": "1"})
    git(folder, "tag", "v1.0")
    head = commit(folder, {"a": "2"})
    git(tmp_path, "clone", "--quiet", "--bare", "--depth=1", folder.as_uri(), "shallow.git")

    for _ in range(2):
        assert await fetched(store, tmp_path / "shallow.git") == head
    assert await texts(store, await changed(store, head, {"b": "3"})) == {"a": "2", "b": "3"}
    assert await store.describe(head) is None

    assert await store.describe(await fetched(store, folder)) == f"v1.0-1-g{head[:7]}"


async def test_what_is_not_there_to_fetch_is_told_apart(store, tmp_path):
    folder = repository(tmp_path / "repo", {"inside/a": "1"})

    assert await store.fetch(Source.in_folder(init(tmp_path / "empty"))) is None
    with pytest.raises(UsageError, match="no branch, tag or commit 'mian'"):
        await fetched(store, folder, "mian")
    for wrong in ("inside", "missing"):
        with pytest.raises(UsageError, match="as the top of a repository"):
            await fetched(store, folder / wrong)
    git(folder, "config", "remote.origin.promisor", "true")
    for unusual in (folder, init(tmp_path / "new", "--object-format=sha256")):
        with pytest.raises(UsageError, match="needs an ordinary clone"):
            await fetched(store, unusual)


async def test_fifty_projects_share_one_fetch_and_a_later_one_sees_what_is_new(store, tmp_path, monkeypatch):
    folder, fetches, real = repository(tmp_path / "repo", {"a": "1"}), [], fetching.fetch_commit
    monkeypatch.setattr(fetching, "fetch_commit", lambda *args: fetches.append(args) or real(*args))

    commits = await asyncio.gather(*(fetched(ObjectStore(store.path), folder) for _ in range(50)))

    assert (set(commits), len(fetches)) == ({git(folder, "rev-parse", "HEAD")}, 1)
    assert commit(folder, {"a": "2"}) == await fetched(store, folder)


async def test_what_a_killed_fetch_left_behind_is_cleared(store, tmp_path):
    folder = repository(tmp_path / "repo", {"a": "1"})
    await fetched(store, folder)
    head = commit(folder, {"a": "2"})
    git(folder, "tag", "v2")
    (ref,) = store.path.glob("refs/fetched/*")
    litter = [store.path / name for name in (f"{ref}.lock", "packed-refs.lock", "objects/pack/tmp_pack_x")]
    for path in litter:
        path.touch()

    assert await fetched(store, folder) == head
    assert not any(path.exists() for path in litter)


@pytest.mark.extended
@pytest.mark.parametrize("delay_s", [0, 0.015, 0.03, 0.06, 0.12])
async def test_a_kill_during_a_fetch_and_a_checkout_harms_neither(store, copies, tmp_path, delay_s):
    folder = repository(tmp_path / "repo", {f"{number}": f"{number}" for number in range(200)})
    program = """if True:
        import asyncio, pathlib
        from devloop.product import checkouts, objects, sources
        async def main(store):
            print(flush=True)
            base = await store.fetch(sources.Source.in_folder(pathlib.Path("repo")))
            trees = checkouts.Checkouts(pathlib.Path("cache"), overlays=False)
            async with trees.draft(store, base.commit, pathlib.Path("draft")):
                await asyncio.sleep(600)
        asyncio.run(main(objects.ObjectStore(pathlib.Path("store.git"))))"""
    async with started(sys.executable, "-c", program, cwd=tmp_path) as bot:
        assert await bot.stdout.readline()
        await asyncio.sleep(delay_s)
        os.kill(bot.pid, signal.SIGKILL)

    async with copies.draft(store, await fetched(store, folder), tmp_path / "draft") as draft:
        assert len(list(draft.folder.iterdir())) == 200
        assert (await draft.patch()).patch.paths == []
    assert git(store.path, "fsck", "--no-dangling") == ""


async def test_packs_are_joined_and_commits_that_no_ref_names_stay(store, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "_MAX_PACKS", 1)
    folder = repository(tmp_path / "repo", {"a": "1"})
    unnamed = await changed(store, await fetched(store, folder), {"b": "2"})
    commit(folder, {"a": "3"})

    await fetched(store, folder)

    assert len(list(store.path.glob("objects/pack/*.pack"))) == 1
    assert await texts(store, unnamed) == {"a": "1", "b": "2"}


@pytest.mark.parametrize(("limit", "words"), [("MAX_FILES", "more than 1 files"), ("MAX_TREE_BYTES", "files exceed")])
async def test_a_repository_past_a_limit_is_refused_every_time(store, tmp_path, monkeypatch, limit, words):
    monkeypatch.setattr(fetching, limit, 1)
    folder = repository(tmp_path / "repo", {"a": "1", "b": "2"})

    for _ in range(2):
        with pytest.raises(UsageError, match=f"{words}.*smaller repository"):
            await fetched(store, folder)


async def test_a_download_is_ended_once_it_is_past_the_limit(store, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_DOWNLOAD_BYTES", 10)
    monkeypatch.setattr(objects, "_WATCH_S", 0.01)
    folder = repository(tmp_path / "repo", {"a": os.urandom(50_000).hex()})
    (settings := tmp_path / "settings").write_text(
        '[uploadpack]\npackObjectsHook = "f() { $@ | head -c 30000; sleep 600; }; f"\n'
    )
    stalling = Source(str(folder), {"GIT_CONFIG_GLOBAL": str(settings)})

    with pytest.raises(UsageError, match=r"history is larger.*--depth 1"):
        await store.fetch(stalling)

    assert list(store.path.glob("objects/pack/*")) == []


async def test_files_in_git_lfs_are_named_as_a_limit(store, tmp_path):
    pointer = f"{fetching.LFS_POINTER}\noid sha256:{'a' * 64}\nsize 9\n"
    folder = repository(tmp_path / "repo", {"data/.gitattributes": "*.bin filter=lfs\n", "data/a.bin": pointer})

    (warning,) = (await store.fetch(Source.in_folder(folder))).warnings

    assert "Git LFS" in warning
    assert "data/a.bin" in warning


async def test_submodules_appear_at_any_depth_and_one_that_cannot_be_read_is_named(store, tmp_path):
    deep = git(repository(tmp_path / "deep", {"c": "needle"}), "rev-parse", "HEAD")
    data = repository(tmp_path / "data", {"b": "2"})
    git(data, "tag", "v9")
    folder = repository(tmp_path / "repo", {"a": "1"})
    pinned = add_submodules(data, {"deep": ("../deep", deep)})
    commit(data, {"b": "later"})
    add_submodules(folder, {"tests/data": ("../data", pinned), "lost": ("../lost", "1" * 40)})

    base = await store.fetch(Source.in_folder(folder))

    seen = await texts(store, base.commit)
    assert (seen["tests/data/b"], seen["tests/data/deep/c"], "lost" in seen) == ("2", "needle", False)
    assert [match.path for match in await store.search(base.commit, "needle")] == ["tests/data/deep/c"]
    assert list(base.missing_submodules) == ["lost"]
    assert "lost could not be fetched" in base.warnings[0]
    assert git(store.path, "tag") == ""


async def test_a_submodule_that_a_persons_clone_holds_is_taken_from_there(store, tmp_path):
    folder = repository(tmp_path / "repo", {"a": "1"})
    pinned = git(repository(folder / "data", {"b": "2"}), "rev-parse", "HEAD")
    add_submodules(folder, {"data": ("../nowhere", pinned)})

    assert (await texts(store, await fetched(store, folder)))["data/b"] == "2"


async def test_a_token_reads_a_private_repository_and_its_submodule_but_no_folder(store, tmp_path):
    local = git(repository(tmp_path / "local", {"secret": "canary"}), "rev-parse", "HEAD")
    async with LocalGitHub(tmp_path / "github") as github:
        app, data = [await github.create_repo(name, private=True) for name in ("app", "data")]
        pinned = await github.commit(data, {"b": "2"})
        folder = repository(tmp_path / "repo", {"a": "1"})
        add_submodules(folder, {"data": ("../data.git", pinned), "local": (tmp_path / "local", local)})
        git(folder, "push", "--quiet", github.git_dir(app), "main")
        token = github._forge.credentials.issue(github.installation(), None, None)
        remote = Remote.over_http(github.clone_url(app), token, 30)

        with pytest.raises(GitError, match="could not read Username"):
            await store.fetch(Source.over_http(remote.url))
        with pytest.raises(UsageError, match="no branch"):
            await store.fetch(Source(remote.url, remote.env), "mian")
        base = await store.fetch(Source(remote.url, remote.env), "main")

    assert (await texts(store, base.commit))["data/b"] == "2"
    assert (list(base.missing_submodules), await store.has(local)) == (["local"], False)


@pytest.mark.parametrize(
    ("url", "address", "has_token"),
    [
        ("../lib.git", "https://forge.invalid/ann/lib.git", True),
        ("../../bob/lib", "https://forge.invalid/bob/lib", True),
        ("../../../../etc", "https://forge.invalid/etc", True),
        ("git@forge.invalid:bob/lib.git", "https://forge.invalid/bob/lib.git", True),
        ("ssh://git@forge.invalid:22/bob/lib.git", "https://forge.invalid/bob/lib.git", True),
        ("git://other.invalid/lib.git", "https://other.invalid/lib.git", False),
        ("https://forge.invalid@other.invalid/lib", "https://other.invalid/lib", False),
        ("https://forge.invalid.other.invalid/lib", "https://forge.invalid.other.invalid/lib", False),
        ("https://forge.invalid:8443/lib", "https://forge.invalid:8443/lib", False),
        ("http://forge.invalid/lib", "http://forge.invalid/lib", False),
    ],
)
def test_credentials_go_only_to_the_repositorys_own_server(url, address, has_token):
    first, *others = submodule_sources(FORGE, url)

    assert (first.url, "Authorization" in str(first.env)) == (address, has_token)
    assert (f"http.{address}.extraHeader" in first.env.values()) == has_token
    assert all("Authorization" not in str(other.env) for other in others)


@pytest.mark.parametrize(
    "url",
    [
        "/srv/lib",
        "file:///srv/lib",
        "lib",
        "",
        "ext::sh -c x",
        "--upload-pack=x",
        "http://other.invalid/a",
        "https://[",
    ],
)
def test_a_repository_from_a_forge_can_name_no_folder_program_or_plain_host(url):
    assert submodule_sources(FORGE, url) == []
