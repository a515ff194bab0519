"""One run of a change. The person also commits to its branch and to the base, and fetches and pushes may fail."""

from contextlib import suppress
from dataclasses import replace

from devloop.product.origins import SourceDown
from devloop.publish.change.branch import Branch
from devloop.publish.change.look import Upstream, fetch_tips
from devloop.publish.change.pushing import publish_change
from devloop.publish.errors import Stopped
from devloop.publish.remote import Remote
from devloop.records.errors import UsageError
from devloop.testing.library import Library
from tests.engine.simulation.change import library, oracle
from tests.engine.simulation.change.environments import SimulatedEnvironments
from tests.engine.simulation.change.library import CONFIG, RECIPE, code_path, label, path_of_test
from tests.engine.simulation.change.roles import ROLES
from tests.engine.simulation.run import Run

_BRANCH = "devloop/change"
_MISTAKES = ["environment: [", "environment:\n  test: guess $JUNIT_XML\n"]
_MOST_PUSHES = 10  # in a row, each of which finds commits to take in


class ChangeRun(Run):
    roles = ROLES

    def __init__(self, seed, folder):
        super().__init__(seed, folder)
        environments = SimulatedEnvironments(folder / "cache", self.dice, self.witness)
        self._parts = replace(self._parts, environments=environments)
        recipe = self.dice.choice([*[RECIPE] * 3, None, None, self.dice.choice(_MISTAKES)])
        self._library = Library.create(folder / "library", library.FILES | {CONFIG: recipe})
        self._upstream = Upstream(Remote.in_folder(self._library.path, check_out=False), "main", "change")

    def check_history(self):
        oracle.check_history(self.root, self._objects, self._library.path, self.witness)

    async def fetch(self, project, store):
        if not self.dice.calm and self.dice.chance(0.2):
            self.witness.reached.add("a failed fetch")
            raise self.dice.choice([SourceDown, SourceDown, UsageError])("The server did not answer.")
        return await fetch_tips(store, self._upstream, Branch.load(self.root), self._state)

    @property
    def _objects(self):
        return self._engine.data.repository(self._request().repository)

    def _request(self):
        return self._library.request("Change something.")

    def _new_engine(self):
        engine = super()._new_engine()
        engine.add_source(Library.ORIGIN, self)
        return engine

    async def _meddle(self):
        if self.dice.chance(0.25):
            self._commit_anything("main" if self.dice.chance(0.4) or not self._tip() else _BRANCH)
        elif self._state.project.blocked_reason in ("repository", "conflict") and self.dice.chance(0.7):
            await self._follow(self._state.stop.suggestions[0])
        else:
            await super()._meddle()
        if self.dice.chance(0.5):
            await self._push()

    async def _follow(self, suggestion):
        match self._state.project.blocked_reason:
            case "repository":
                self._commit("main", {CONFIG: f"{RECIPE}# Try {self.dice.serial()}\n"})
            case "conflict":
                self._undo_commits()
                await self._push()
        await super()._follow(suggestion)

    async def _rest(self):
        for _ in range(_MOST_PUSHES):
            await super()._rest()
            if not await self._push():
                oracle.check_rest(self.root, self._tip())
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
        name, says = self.dice.choice(["old", "R1", "R2", "theirs"]), f"Ann's idea {self.dice.serial()}"
        kinds = [
            {f"notes-{self.dice.serial()}": says},
            {library.CHANGELOG: label(says)},
            {code_path(name): label(says)},
            {path_of_test("theirs"): label(says)},
            {path_of_test("theirs"): label(says), code_path("theirs"): label(says)},
            {CONFIG: f"{self.dice.choice([RECIPE, *_MISTAKES])}\n# {says}"},
        ]
        self.witness.reached.add("a commit to the base" if branch == "main" else "a commit to the branch")
        self._commit(branch, self.dice.choice(kinds))

    def _undo_commits(self):
        """Takes back, in a new commit, all that DevLoop could not merge."""
        state, tip = self._state, self._tip()
        self._library.git("fetch", "--quiet", str(self._objects), state.change.head)
        fork = self._library.git("merge-base", state.change.head, tip)
        undone = self._library.git("commit-tree", "-p", tip, "-m", "Undo", f"{fork}^{{tree}}")
        self._library.git("branch", "--force", _BRANCH, undone)
        self._note_tip()

    def _commit(self, branch, files):
        self._library.git("checkout", "--quiet", branch)
        self._library.commit(files, "Change it by hand")
        self._library.git("checkout", "--quiet", "main")
        self._note_tip()

    def _tip(self):
        with suppress(FileNotFoundError):
            return (self._library.path / ".git/refs/heads" / _BRANCH).read_text().strip()
        return None

    def _note_tip(self):
        if (tip := self._tip()) and self.witness.tips[-1:] != [tip]:
            self.witness.tips.append(tip)
