"""What the person in the demo does on the local GitHub. Played again on the same folder, it goes on where it was."""

from collections.abc import Callable
from pathlib import Path

from devloop.engine.engine import Engine
from devloop.github.bot import GitHubBot
from devloop.records.snapshot import Snapshot
from devloop.testing.github import Issue, LocalGitHub, Repo
from devloop.testing.recording import Recording

RECORDING = Path(__file__).with_name("recording")

_REPOSITORY = "shortlinks"
_FEEDBACK = "Looks good. Please also let me delete a link."
_TAGS = ["shipped-v1-1", "shipped-v2-2", "final-v2"]


class Story:
    repo: Repo
    issue: Issue

    def __init__(self, github: LocalGitHub, bot: GitHubBot, engine: Engine, tell: Callable[[str], None]) -> None:
        self._github = github
        self._bot = bot
        self._engine = engine
        self._tell = tell

    async def play(self) -> bool:
        """True if every tag arrived."""
        await self._open_issue()
        await self._settle()
        for comment in (_FEEDBACK, "/sign-off"):
            if self.state.project.status == "shipped" and not self._was_said(comment):
                self._tell(f"{self.repo.owner} comments: {comment}")
                await self._github.comment(self.issue, comment)
                await self._settle()
        return await self.pushed_tags() == _TAGS

    @property
    def state(self) -> Snapshot:
        return self._engine.snapshot(self._project_id())

    @property
    def repository(self) -> Path:
        return self._github.git_dir(self.repo)

    async def pushed_tags(self) -> list[str]:
        pushed = await self._github.tags(self.repo)
        return [tag for tag in self.state.progress.tags if tag in pushed]

    async def _open_issue(self) -> None:
        self.repo = self._github.find_repo(_REPOSITORY) or await self._github.create_repo(_REPOSITORY)
        await self._bot.handed_over()
        if self._engine.data.project_ids():
            self._tell("Going on from the last run.")
            self.issue = self.repo.issues[0]
            await self._answer_recovery()
            return
        title, _, body = Recording(RECORDING).requirement.partition("\n")
        self._tell(f"{self.repo.owner} opens an issue in an empty repository: {title}")
        self.issue = await self._github.open_issue(self.repo, title, body.strip())

    async def _answer_recovery(self) -> None:
        await self._engine.pick_up()
        await self._engine.at_rest()
        if self.state.project.status == "blocked":
            self._tell(f"{self.repo.owner} comments: /resume")
            await self._github.comment(self.issue, "/resume")

    def _was_said(self, text: str) -> bool:
        return any(message.text == text for message in self._engine.data.folder(self._project_id()).messages())

    async def _settle(self) -> None:
        await self._bot.handed_over()
        await self._engine.at_rest()
        await self._bot.caught_up()

    def _project_id(self) -> str:
        return self._engine.data.project_ids()[0]
