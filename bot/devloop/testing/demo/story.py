"""Plays what the person in the demo does on the local GitHub.

Played again on the same folder, it goes on where it was.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import yaml

from devloop.engine.engine import Engine
from devloop.github.api.link import Link
from devloop.github.bot import GitHubBot
from devloop.records.prd.model import Decline
from devloop.records.state.snapshot import Snapshot
from devloop.records.text import quotes
from devloop.testing.github import Issue, LocalGitHub, PullRequest, Repo, bare
from devloop.testing.recording import Recording
from devloop.testing.scripted import ModelReply, ModelRequest, reply, submit

RECORDING = Path(__file__).with_name("recording")
BUG_REPORT = Path(__file__).with_name("bug_report")

_NO_MODEL = (
    "The demo has no model. It can only play the replies that were recorded for its link shortener and its bug fix. "
    "For work of your own, set a model's key, such as ANTHROPIC_API_KEY, and use `devloop run` or `devloop serve`."
)
_POLL_S = 0.1


async def recorded_reply(request: ModelRequest) -> ModelReply:
    """Answers from the recording of the issue that a request is about. To all else, it says what the demo can do."""
    for recording in map(Recording, (BUG_REPORT, RECORDING)):
        if quotes(request.prompt, recording.requirement):
            answer = await recording(request)
            return replace(answer, text=_NO_MODEL) if answer.status != 200 and request.turn == 1 else answer
    return reply(submit(Decline(reason=_NO_MODEL)))


@dataclass(frozen=True)
class Commit:
    message: str
    files: Mapping[str, str]


@dataclass(frozen=True)
class Plot:
    repository: str
    requirement: str  # its first line is the issue's title
    comments: Sequence[str]  # each is made once the project has shipped
    tags: Sequence[str]  # of the project's record
    history: Sequence[Commit] = ()  # what the repository holds before the issue, which then asks for a change

    @classmethod
    def of_the_link_shortener(cls) -> Self:
        comments = ["Looks good. Please also let me delete a link.", "/sign-off"]
        tags = ["shipped-v1-1", "shipped-v2-2", "final-v2"]
        return cls("shortlinks", Recording(RECORDING).requirement, comments, tags)

    @classmethod
    def of_the_bug_report(cls) -> Self:
        history = [Commit(**each) for each in yaml.safe_load((BUG_REPORT / "history.yaml").read_bytes())]
        return cls("durations", Recording(BUG_REPORT).requirement, [], ["shipped-v1-1"], history)


class Story:
    """Acts as a person who goes by what GitHub shows, and so never repeats what the bot may have missed."""

    repo: Repo
    issue: Issue

    def __init__(
        self, plot: Plot, github: LocalGitHub, bot: GitHubBot, engine: Engine, tell: Callable[[str], None]
    ) -> None:
        self._plot = plot
        self._github = github
        self._bot = bot
        self._engine = engine
        self._tell = tell

    async def play(self) -> bool:
        """Plays the story, and says whether every tag arrived or, for a change, the pull request."""
        await self._engine.pick_up()
        name = self._plot.repository
        self.repo = self._github.find_repo(name) or await self._github.create_repo(name)
        await (self._go_on() if self.repo.issues else self._open_issue())
        for comment in self._plot.comments:
            if self.state.project.status == "shipped" and comment not in (said.body for said in self.issue.comments):
                await self._say(comment)
        if self._plot.history:
            return self.state.progress.tags == list(self._plot.tags) and self.pull_request is not None
        return await self.pushed_tags() == list(self._plot.tags)

    @property
    def state(self) -> Snapshot:
        """Reads the state of the issue's project. Someone may have started others from the dashboard."""
        states = map(self._engine.snapshot, self._engine.data.project_ids())
        [state] = [state for state in states if (link := Link.of(state.project)) and link.issue_id == self.issue.id]
        return state

    @property
    def pull_request(self) -> PullRequest | None:
        """Finds the pull request that proposes the change's latest version as proven."""
        return next((p for p in self.repo.pulls if p.head_sha == self.state.change.shipped and not p.draft), None)

    @property
    def repository(self) -> Path:
        return self._github.git_dir(self.repo)

    async def pushed_tags(self) -> list[str]:
        pushed = await self._github.tags(self.repo)
        return [tag for tag in self.state.progress.tags if tag in pushed]

    async def _open_issue(self) -> None:
        title, _, body = self._plot.requirement.partition("\n")
        made = int(await bare.git(self.repository, "rev-list", "--count", "--all"))
        for commit in self._plot.history[made:]:
            await self._github.commit(self.repo, commit.files, message=commit.message)
        labels = ["devloop"] if self._plot.history else []
        where = f"on the library {self.repo.name}, and labels it devloop" if labels else "in an empty repository"
        self._tell(f"{self.repo.owner} opens an issue {where}: {title}")
        self.issue = await self._github.open_issue(self.repo, title, body.strip(), labels=labels)
        self._tell(f"The issue: {self._github.issue_url(self.issue)}")
        await self._settle()

    async def _go_on(self) -> None:
        self._tell("Going on from the last run.")
        self.issue = self.repo.issues[0]
        await self._rest()
        if self.state.project.status == "blocked":
            await self._say("/resume")

    async def _say(self, comment: str) -> None:
        self._tell(f"{self.repo.owner} comments: {comment}")
        await self._github.comment(self.issue, comment)
        await self._settle()

    async def _settle(self) -> None:
        """Waits for the project to rest, but sits out a pause: whoever watches may want time to look around."""
        await self._rest()
        while self._is_paused:
            self._tell("Paused. The story goes on when you press Go on in the dashboard.")
            while self._is_paused:
                await asyncio.sleep(_POLL_S)
            await self._rest()

    @property
    def _is_paused(self) -> bool:
        return self.state.project.blocked_reason == "paused"

    async def _rest(self) -> None:
        await self._bot.handed_over()
        await self._engine.at_rest()
        await self._bot.caught_up()
