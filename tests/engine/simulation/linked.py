"""Runs that have a repository. The person also commits to its branches, and fetches may fail."""

import subprocess
from contextlib import suppress
from pathlib import Path

from devloop.product.origins import SourceDown
from devloop.publish.branch import Branch
from devloop.publish.errors import Stopped
from devloop.publish.look import Upstream, fetch_tips
from devloop.publish.pushing import publish_change
from devloop.publish.remote import Remote
from devloop.records.errors import UsageError
from devloop.records.state.project import NewProject, Origin
from tests.engine.simulation import library, oracle
from tests.engine.simulation.environments import MANIFEST
from tests.engine.simulation.library import CONFIG, RECIPE, code_path, label, path_of_test
from tests.engine.simulation.remarks import Remark
from tests.engine.simulation.run import Run

_ORIGIN = "library"
_MISTAKES = ["environment: [", "environment:\n  test: guess $JUNIT_XML\n"]
_MOST_PUSHES = 10  # in a row, each of which finds commits to take in


class LinkedRun(Run):
    is_new: bool

    def __init__(self, seed, folder):
        super().__init__(seed, folder)
        self.repository = folder / "library.git"
        self.repository.mkdir(parents=True)
        self._git("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        self._upstream = Upstream(Remote.in_folder(self.repository, check_out=False), "main", "change")
        if files := self._first_files():
            self._commit("main", files)

    async def fetch(self, project, store):
        if not self.dice.calm and self.dice.chance(0.2):
            self.witness.reached.add("a failed fetch")
            raise self.dice.choice([SourceDown, SourceDown, UsageError])("The server did not answer.")
        return await fetch_tips(store, self._upstream, Branch.load(self.root), self._state)

    @property
    def _branch(self):
        """Names the branch that versions go to, once there is one."""
        branch = Branch.load(self.root)
        return branch.name or ("main" if branch.owns_base else None)

    def _request(self):
        linked = {"mode": "linked-existing", "origin": Origin(kind=_ORIGIN), "repository": str(self.repository)}
        return NewProject(text="Do something.", owner="ann", is_new=self.is_new, **linked)

    def _new_engine(self):
        engine = super()._new_engine()
        engine.add_source(_ORIGIN, self)
        return engine

    async def _meddle(self):
        if self.dice.chance(0.25):
            self._commit_anything("main" if self.dice.chance(0.4) or not self._tip() else self._branch)
        elif self._state.project.blocked_reason in ("repository", "conflict") and self.dice.chance(0.7):
            await self._follow(self._state.stop.suggestions[0])
        else:
            await super()._meddle()
        if self.dice.chance(0.5):
            await self._push()

    async def _follow(self, suggestion):
        match self._state.project.blocked_reason:
            case "repository" if not self.is_new:
                self._commit("main", {CONFIG: f"{RECIPE}# Try {self.dice.serial()}\n"})
            case "conflict":
                self._undo_commits()
                await self._push()
        await super()._follow(suggestion)

    async def _rest(self):
        for _ in range(_MOST_PUSHES):
            await super()._rest()
            if not await self._push():
                oracle.check_level(self.root, self.repository, self._tip())
                return
        raise AssertionError("the engine and the branch did not come level")

    async def _push(self):
        """Pushes as the bot does, and tells whether that gave the engine anything to do."""
        known = len(self._data.folder(self._id).messages())
        try:
            await publish_change(self._engine, self._id, self._upstream)
        except Stopped as stop:
            if (stop.cause, self._state.project.ended) != ("ended", True):  # else nobody is left to merge commits
                raise
        self._note_tip()
        return len(self._data.folder(self._id).messages()) > known

    def _commit_anything(self, branch):
        name, says = self.dice.choice(["old", "theirs", *self._names()]), f"Ann's idea {self.dice.serial()}"
        kinds = [
            {f"notes-{self.dice.serial()}": says},
            {library.CHANGELOG: label(says)},
            {code_path(name): label(says)},
            {path_of_test("theirs"): label(says)},
            {path_of_test("theirs"): label(says), code_path("theirs"): label(says)},
            *self._special_edits(says),
        ]
        self.witness.reached.add("a commit to the base" if branch == "main" else "a commit to the branch")
        root = self._state.change.root if branch == self._branch else "."
        self._commit(branch, {str(Path(root, path)): text for path, text in self.dice.choice(kinds).items()})
        self._note_tip()

    def _undo_commits(self):
        """Takes back, in a new commit, all that DevLoop could not merge."""
        head, tip = self._state.change.head, self._tip()
        self._git("fetch", "--quiet", str(self.witness.objects), head)
        undone = self._git("commit-tree", "-p", tip, "-m", "Undo", f"{self._git('merge-base', head, tip)}^{{tree}}")
        self._git("update-ref", f"refs/heads/{self._branch}", undone)
        self._note_tip()

    def _commit(self, branch, files):
        lines = [f"commit refs/heads/{branch}", "committer Ann <ann@example.com> 0 +0000", "data 7", "By hand"]
        lines += [f"from {tip}"] if (tip := self._tip_of(branch)) else []
        lines += [f"M 100644 inline {path}\ndata {len(text)}\n{text}" for path, text in files.items() if text]
        self._git("fast-import", "--quiet", given="\n".join([*lines, ""]))

    def _git(self, *words, given=None):
        argv = ["git", "-C", self.repository, "-c", "user.name=Ann", "-c", "user.email=ann@example.com", *words]
        return subprocess.check_output(argv, input=given, text=True).strip()

    def _tip(self):
        return (branch := self._branch) and self._tip_of(branch)

    def _tip_of(self, branch):
        with suppress(FileNotFoundError):
            return (self.repository / "refs/heads" / branch).read_text().strip()
        return None

    def _note_tip(self):
        if (tip := self._tip()) and self.witness.tips[-1:] != [tip]:
            self.witness.tips.append(tip)


class ChangeRun(LinkedRun):
    """Changes the library."""

    is_new = False

    def _first_files(self):
        return library.FILES | {CONFIG: self.dice.choice([*[RECIPE] * 3, None, None, self.dice.choice(_MISTAKES)])}

    def _names(self):
        return ["R1", "R2"]

    def _special_edits(self, says):
        return [{CONFIG: f"{self.dice.choice([RECIPE, *_MISTAKES])}\n# {says}"}]


class UnconfiguredRun(ChangeRun):
    """Changes a library that does not say how it is tested."""

    def _first_files(self):
        return library.FILES


class NewRepositoryRun(LinkedRun):
    """Builds new software for a repository that is empty or has only a README, until the person commits to it."""

    is_new = True

    def _first_files(self):
        return self.dice.choice([{}, {"README.md": label("Soon")}])

    def _names(self):
        return ["app-be.AC1"]

    def _special_edits(self, says):
        return [{path: label(says)} for path in ("README.md", "README.md", "docs/DESIGN.md", MANIFEST)]

    async def _rest(self):
        await super()._rest()
        if self._state.change.root != ".":
            self.witness.reached.add("software in a folder")


class ReportedRun(ChangeRun):
    """Changes a library, and reports a bug once that has come to rest."""

    async def _see_it_through(self):
        await super()._see_it_through()
        await self._say(Remark(commands="/bug It does the wrong thing"))
        await super()._see_it_through()
