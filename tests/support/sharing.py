"""Lets all the processes of a test run share installs and the results of jobs. Each is still made once, for real.

Every function takes a `MonkeyPatch` last, so that a fork of `devloop` can be given it too.
"""

import os
import pickle
import re
import shutil
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from devloop.environments import toolchains
from devloop.environments.environments import Environments
from devloop.environments.installed import HOME
from devloop.environments.network import registries
from devloop.evaluation.scorer import Scorer
from devloop.records.base import digest, tree_digest
from devloop.sandbox.holds import alone
from devloop.store import files
from tests.support import pythons

_NEVER_RUN = re.compile(r".*(\.md|\.github/workflows/.*)")  # and they differ between builds


def share_installs(cache_dir, patch):
    """Gives projects that use this cache one install, if their manifests are the same."""
    plain_init = Environments.__init__

    def sharing_init(self, *args, **options):
        plain_init(self, *args, **options)
        if self.cache_dir == cache_dir:
            self._policy = replace(self._policy, is_shared=True)

    patch.setattr(Environments, "__init__", sharing_init)


def speed_up_installs(cache_dir, patch):
    """Hurries each install's Pythons. One of Go code starts with the build cache of the first, which it waits for."""
    install, first = Environments._install, cache_dir / "go-build"

    async def install_quickly(self, wanted, source, folder):
        is_go = any("go vet" in (each.install or "") for each in wanted.recipe.environments)
        own = folder / HOME / ".cache/go-build"
        async with alone(cache_dir / "go-build.flock") if is_go and not first.exists() else nullcontext():
            if is_go and first.exists():
                shutil.copytree(first, own)
            await install(self, wanted, source, folder)
            if is_go and own.exists() and not first.exists():
                shutil.copytree(own, cache_dir / f"go-build-{os.getpid()}").rename(first)
        pythons.hurry(folder)

    patch.setattr(Environments, "_install", install_quickly)


def remember_tools(patch):
    """Asks Node, npm and Go each question once in a process, unless a test has changed their environment."""
    ask, usual, answers = toolchains.ask, _settings(os.environ), {}

    def ask_once(argv, environ):
        if _settings(environ) != usual:
            return ask(argv, environ)
        if (question := tuple(argv)) not in answers:
            answers[question] = ask(argv, environ)
        return answers[question]

    for module in (toolchains, registries):
        patch.setattr(module, "ask", ask_once)


def remember_jobs(cache_dir, folder, patch):
    """Runs each distinct tree and recipe once, among the jobs that use this cache, unless it runs out of time."""
    run, play, examine = Environments.run, Environments.play, Scorer._run

    async def once(do, key, timed_out):
        if (path := folder / key.removeprefix("sha256:")).exists():
            return pickle.loads(path.read_bytes())
        if not timed_out(result := await do()):
            files.replace(path, pickle.dumps(result), verbatim=True)
        return result

    async def run_once(self, store, job):
        if self._remote or self.cache_dir != cache_dir:
            return await run(self, store, job)
        asked = job.model_dump_json(exclude={"base", "commit", "timeout_s", "env"})
        variables = re.sub(r"faulthandler_timeout=[\d.]+", "", repr(job.env))  # they say which tests are run
        key = digest(await _code(store, job.commit), asked, variables)
        return await once(partial(run, self, store, job), key, lambda ran: any(r.test.timed_out for r in ran.roots))

    async def play_once(self, store, job):
        if self._remote or self.cache_dir != cache_dir:
            return await play(self, store, job)
        asked = job.model_dump_json(exclude={"base": True, "release": {"commit"}, "previous": {"commit"}})
        key = digest(*[await _code(store, release.commit) for release in job.releases], asked)
        return await once(partial(play, self, store, job), key, lambda played: played.timed_out)

    async def examine_once(self, task, candidate):
        if self._environments.cache_dir != cache_dir:
            return await examine(self, task, candidate)
        code = {path: text for path, text in candidate.files.items() if not _NEVER_RUN.fullmatch(path)}
        key = digest(task.tests_digest, tree_digest(task.base), tree_digest(code), candidate.recipe.to_line())
        return await once(partial(examine, self, task, candidate), key, lambda exam: "trouble" in exam.files)

    patch.setattr(Scorer, "_run", examine_once)
    patch.setattr(Environments, "run", run_once)
    patch.setattr(Environments, "play", play_once)


async def _code(store, commit):
    """Lists the files of a commit that can be run, with their hashes."""
    listed = await store.git.text("ls-tree", "-r", commit)
    return "\n".join(line for line in listed.split("\n") if not _NEVER_RUN.fullmatch(line))


def _settings(environ):
    return sorted((name, value) for name, value in environ.items() if not name.startswith("PYTEST_"))
