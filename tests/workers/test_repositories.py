"""What a coordinator and its workers say to each other about a repository. Only Temporal is left out."""

import asyncio
import itertools
import random
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.api import CommandResult, EnvironmentFault, Playback, PlayJob
from devloop.cli.wiring import assemble
from devloop.engine.services import Options
from devloop.environments.environments import Environments
from devloop.product import fetching
from devloop.product.objects import ObjectStore
from devloop.records.change.patch import File, Patch
from devloop.records.integration.job import Release
from devloop.records.proof.checks import CheckJob, CheckResult, InstallFailed, RootResult
from devloop.records.proof.recipe import Environment, Recipe
from devloop.workers.packing import pack, unpack
from devloop.workers.protocol import Reply, Request, RunJob
from devloop.workers.remote import Patience, RemoteJobs
from devloop.workers.repositories import Repositories
from devloop.workers.server import Server

RECIPE = Recipe(environments=[Environment(test="cat word")], source="written")
LARGE = 20_000


class Pool(RemoteJobs):
    """Two workers that take jobs in turn. Each answers with the commit's file `word`."""

    def __init__(self, folder):
        super().__init__(Server("unused:1"), Patience(pauses=()))
        self.workers = {name: Repositories(folder / name, self.read_word) for name in "ab"}
        self.turns, self.large = itertools.cycle("ab"), []

    async def read_word(self, store, job):
        word = (await store.git.run("cat-file", "blob", f"{job.commit}:word")).decode()
        if word == "uninstallable":
            raise InstallFailed("No such package at https://ann:hunter2@index.invalid/")
        await store.git.run("cat-file", "-e", f"{job.commit}:large")
        return CheckResult(roots=[RootResult(root=".", test=CommandResult(exit_code=0, output=word))])

    async def _send(self, request, limit_s=0, bundle=None, worker=None):
        name, wanted = worker or next(self.turns), unpack(pack(request), Request).wanted
        self.large += [name] if bundle and bundle.stat().st_size > LARGE else []
        there = self.workers[name]
        result = await (there.run if isinstance(wanted, RunJob) else there.take_base)(wanted, bundle)
        return unpack(pack(Reply(worker=name, result=result)), Reply)


@pytest.fixture
def pool(tmp_path):
    return Pool(tmp_path)


@pytest.fixture
def store(tmp_path):
    return ObjectStore(tmp_path / "objects.git")


@pytest.fixture
def commit(store):
    async def commit(parent, **files):
        written = {name: File(blob=await store.add_blob(content)) for name, content in files.items()}
        return await store.commit(parent, Patch(written=written), "A commit", "coder")

    return commit


@pytest.fixture
async def base(commit):
    return await commit(await commit(None, word=b"history"), word=b"base", large=random.Random(0).randbytes(LARGE))


@pytest.fixture
def word_of(pool, store, tmp_path):
    async def word_of(base, commit):
        environments = Environments(tmp_path / "coordinator", remote=pool)
        return (await environments.run(store, CheckJob(base=base, commit=commit, recipe=RECIPE))).roots[0].test.output

    return word_of


async def test_each_worker_is_sent_a_base_once_and_then_only_what_differs(pool, commit, base, word_of, monkeypatch):
    monkeypatch.setattr(fetching, "_MAX_PACKS", 2)
    head = await commit(base, word=b"head")

    words = await asyncio.gather(word_of(base, base), word_of(base, head), word_of(base, head))
    words.append(await word_of(head, await commit(head, word=b"later")))

    assert words == ["base", "head", "head", "later"]
    assert sorted(pool.large) == ["a", "b"]


async def test_cases_are_played_with_both_versions_at_hand(pool, commit, base, store):
    async def read_both(store, job):
        words = [await store.git.text("cat-file", "blob", f"{each.commit}:word") for each in job.releases]
        return Playback(cases=[], process_log=" ".join(words))

    pool.workers = dict.fromkeys("ab", Repositories(store.path.with_name("worker"), read_both))
    new, old = [
        Release(commit=await commit(parent, word=word), recipe=RECIPE)
        for parent, word in {base: b"new", None: b"old"}.items()
    ]

    playback = await pool.play(store, PlayJob(base=base, release=new, previous=old, cases=[], timeout_s=1))

    assert playback.process_log == "new old"


async def test_a_repository_is_dropped_after_a_week_and_sent_again(pool, base, word_of):
    pool.turns = itertools.repeat("a")
    for days, times_sent in [(0, 1), (6, 1), (8, 2)]:
        await pool.workers["a"].clean_up(datetime.now(UTC) + timedelta(days))
        assert (await word_of(base, base), len(pool.large)) == ("base", times_sent)


async def test_a_failed_install_is_the_commits_fault_and_is_told_without_secrets(pool, commit, base, word_of):
    pool.turns = itertools.repeat("a")
    with pytest.raises(InstallFailed, match="No such package") as failure:
        await word_of(base, await commit(base, word=b"uninstallable"))

    assert "hunter2" not in str(failure.value)


async def test_a_worker_that_keeps_nothing_is_named(pool, base, word_of, tmp_path):
    pool.turns = (shutil.rmtree(tmp_path / "a", ignore_errors=True) or "a" for _ in itertools.count())

    with pytest.raises(EnvironmentFault, match="The worker a lost the repository"):
        await word_of(base, base)


async def test_both_kinds_of_job_wait_for_the_same_slots(tmp_path, store):
    class Workers:
        running = most = 0

        async def play(self, *_):
            self.running += 1
            self.most = max(self.most, self.running)
            await asyncio.sleep(0)
            self.running -= 1

        run_checks = play

    workers = Workers()
    parts = assemble(BuiltinBackend({}), tmp_path, Options(), remote=workers, max_jobs=3)

    await asyncio.gather(
        *(job for _ in range(3) for job in (parts.environments.play(store, 0), parts.environments.run(store, 0)))
    )

    assert workers.most == 3


async def test_two_repositories_get_stores_of_different_names_which_keep_their_installs_apart(tmp_path):
    names = set()

    async def note_name(store, _):
        names.add(store.path.name)
        return CheckResult(roots=[])

    pool = Pool(tmp_path)
    pool.workers = dict.fromkeys("ab", Repositories(tmp_path / "worker", note_name))
    for name in ("one", "other"):
        store = ObjectStore(tmp_path / f"{name}.git")
        commit = await store.commit(None, Patch(written={}), "A commit", "coder")
        await Environments(tmp_path, remote=pool).run(store, CheckJob(base=commit, commit=commit, recipe=RECIPE))

    assert len(names) == 2
