"""Does what people do on the local GitHub. Each action returns once its webhooks have been answered."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from devloop.testing.github import bare, ci, issues, pulls, uploads
from devloop.testing.github.forge import Forge
from devloop.testing.github.pushes import pushing
from devloop.testing.github.world import (
    APP_ID,
    OWNER,
    Access,
    CheckRun,
    Comment,
    Conclusion,
    Installation,
    Issue,
    PullRequest,
    Repo,
    Review,
    ReviewComment,
    ReviewState,
    StatusState,
)

T = TypeVar("T")


class People:
    """Acts as people on the local GitHub. `by` is the person, by default the repository's owner."""

    _forge: Forge

    async def _heard(self, result: T) -> T:
        await self._forge.webhooks.flush()
        return result

    def _who(self, issue: Issue, by: str) -> str:
        return by or self._forge.world.repos[issue.repo_id].owner

    # Repositories

    async def create_repo(
        self,
        name: str,
        *,
        owner: str = OWNER,
        private: bool = False,
        default_branch: str = "main",
        collaborators: Mapping[str, Access] | None = None,
    ) -> Repo:
        """Creates an empty repository. An owner's first one comes with the App installed."""
        world = self._forge.world
        if owner not in [*world.installations, *(repo.owner for repo in world.repos.values())]:
            world.install(owner)
        repo = Repo(
            id=world.new_id(),
            owner=owner,
            name=name,
            private=private,
            default_branch=default_branch,
            collaborators=dict(collaborators or {}),
            created_at=self._forge.clock.stamp(),
        )
        world.repos[repo.id] = repo
        await bare.create(self._forge.git_dir(repo), default_branch)
        self._forge.save()
        return repo

    def rename(self, repo: Repo, name: str) -> None:
        """Renames a repository, without waiting for its webhook."""
        changes = {"repository": {"name": {"from": repo.name}}}
        repo.former_names.append(repo.name)
        repo.name = name
        self._forge.announce("repository", repo, repo.owner, action="renamed", changes=changes)

    def set_visibility(self, repo: Repo, *, private: bool) -> None:
        """Makes a repository private or public, without waiting for its webhook."""
        repo.private = private
        self._forge.announce("repository", repo, repo.owner, action="privatized" if private else "publicized")

    async def commit(
        self, repo: Repo, files: bare.Changes, *, branch: str = "", message: str = "Change files", by: str = ""
    ) -> str:
        """Commits files. A new branch starts from the default one."""
        git_dir, branch, by = self._forge.git_dir(repo), branch or repo.default_branch, by or repo.owner
        async with pushing(self._forge, repo, by):
            tips = bare.refs(git_dir, "heads")
            await bare.commit(git_dir, branch, tips.get(branch) or tips.get(repo.default_branch), files, message, by)
            sha = await bare.resolve(git_dir, f"refs/heads/{branch}")
        assert sha
        return await self._heard(sha)

    async def delete_branch(self, repo: Repo, branch: str, *, by: str = "") -> None:
        async with pushing(self._forge, repo, by or repo.owner):
            await bare.git(self._forge.git_dir(repo), "update-ref", "-d", f"refs/heads/{branch}")
        await self._heard(None)

    def require_signatures(self, repo: Repo, branches: str = "*") -> None:
        """Adds a ruleset that demands signed commits on the branches that match a shell pattern."""
        repo.signed_branches = branches
        (self._forge.git_dir(repo) / "signed").write_text(f"refs/heads/{branches}")
        self._forge.save()

    # Issues

    def upload(self, content: bytes) -> str:
        """Stores a pasted file, and gives the address that goes into the text."""
        return uploads.upload(self._forge, content)

    async def open_issue(
        self,
        repo: Repo,
        title: str,
        body: str | None = None,
        *,
        by: str = "",
        labels: Sequence[str] = (),
        pull_request: bool = False,
    ) -> Issue:
        """Opens an issue.

        With `pull_request` it is just the thread of one, which has no commits and is not announced.
        """
        if pull_request:
            repo.pulls.append(PullRequest(**issues.new_thread(self._forge, repo, title, body, by or repo.owner)))
            return repo.pulls[-1]
        return await self._heard(issues.create(self._forge, repo, title, body, labels, by or repo.owner))

    async def edit_issue(
        self, issue: Issue, *, title: str | None = None, body: str | None = None, by: str = ""
    ) -> None:
        fields = {name: text for name, text in (("title", title), ("body", body)) if text is not None}
        issues.edit(self._forge, issue, fields, self._who(issue, by))
        await self._heard(None)

    async def close(self, issue: Issue, *, reason: str = "completed", by: str = "") -> None:
        issues.set_state(self._forge, issue, "closed", reason, self._who(issue, by))
        await self._heard(None)

    async def reopen(self, issue: Issue, *, by: str = "") -> None:
        issues.set_state(self._forge, issue, "open", None, self._who(issue, by))
        await self._heard(None)

    async def label(self, issue: Issue, name: str, *, by: str = "") -> None:
        issues.add_label(self._forge, issue, name, self._who(issue, by))
        await self._heard(None)

    async def unlabel(self, issue: Issue, name: str, *, by: str = "") -> None:
        issues.remove_label(self._forge, issue, name, self._who(issue, by))
        await self._heard(None)

    async def transfer(self, issue: Issue, repo: Repo, *, by: str = "") -> Issue:
        """Moves an issue to another repository, and gives the issue that it has become."""
        return await self._heard(issues.transfer(self._forge, issue, repo, self._who(issue, by)))

    async def delete_issue(self, issue: Issue, *, by: str = "") -> None:
        issues.delete(self._forge, issue, self._who(issue, by))
        await self._heard(None)

    async def comment(self, issue: Issue, body: str, *, by: str = "") -> Comment:
        return await self._heard(issues.add_comment(self._forge, issue, body, self._who(issue, by)))

    async def edit_comment(self, issue: Issue, comment: Comment, body: str, *, by: str = "") -> None:
        issues.edit_comment(self._forge, issue, comment, body, self._who(issue, by))
        await self._heard(None)

    async def delete_comment(self, issue: Issue, comment: Comment, *, by: str = "") -> None:
        issues.delete_comment(self._forge, issue, comment, self._who(issue, by))
        await self._heard(None)

    # Pull requests

    async def review(
        self,
        pull: PullRequest,
        body: str = "",
        *,
        state: ReviewState = "commented",
        comments: Sequence[pulls.LineComment] = (),
        by: str = "",
    ) -> Review:
        """Reviews a pull request. Each comment is a path, a line or a first and last line, and a text."""
        return await self._heard(await pulls.review(self._forge, pull, body, state, comments, self._who(pull, by)))

    async def comment_on_lines(
        self, pull: PullRequest, path: str, lines: pulls.Lines, body: str, *, by: str = ""
    ) -> ReviewComment:
        """Adds a single line comment, outside any review."""
        note = await pulls.line_comment(self._forge, pull, path, lines, body, self._who(pull, by))
        pulls.submit(self._forge, pull, [note], note.author, is_announced=False)
        return await self._heard(note)

    async def reply(self, pull: PullRequest, first: ReviewComment, body: str, *, by: str = "") -> ReviewComment:
        """Replies in the thread that begins with a line comment."""
        return await self._heard(pulls.reply(self._forge, pull, first, body, self._who(pull, by)).comments[0])

    async def merge(self, pull: PullRequest, *, squash: bool = False, delete_branch: bool = False, by: str = "") -> str:
        sha = await pulls.merge(self._forge, pull, squash, self._who(pull, by))
        if delete_branch:
            await self.delete_branch(self._forge.world.repos[pull.repo_id], pull.head, by=by)
        return await self._heard(sha)

    # The repository's own CI

    async def run_job(
        self,
        repo: Repo,
        sha: str,
        name: str,
        conclusion: Conclusion | None,
        *,
        log: str | bytes = "",
        annotations: Sequence[tuple[str, int, str]] = (),
    ) -> CheckRun:
        """Reports a job of GitHub Actions. With no conclusion it is still running."""
        content = log.encode() if isinstance(log, str) else log
        return await self._heard(await ci.run_job(self._forge, repo, sha, name, conclusion, content, annotations))

    async def set_status(self, repo: Repo, sha: str, context: str, state: StatusState, description: str = "") -> None:
        await ci.set_status(self._forge, repo, sha, context, state, description)
        await self._heard(None)

    # The App

    async def install(self, owner: str = OWNER) -> Installation:
        return await self._announce_installation("created", self._forge.world.install(owner))

    async def uninstall(self, owner: str = OWNER) -> None:
        await self._announce_installation("deleted", self._forge.world.installations.pop(owner))

    async def suspend(self, owner: str = OWNER) -> None:
        installation = self._forge.world.installations[owner]
        installation.suspended_at = self._forge.clock.stamp()
        await self._announce_installation("suspend", installation)

    async def unsuspend(self, owner: str = OWNER) -> None:
        installation = self._forge.world.installations[owner]
        installation.suspended_at = None
        await self._announce_installation("unsuspend", installation)

    async def _announce_installation(self, action: str, installation: Installation) -> Installation:
        shapes, brief = self._forge.shapes, ("id", "node_id", "name", "full_name", "private")
        repos = [shapes.repo(repo) for repo in self._forge.world.repos.values() if repo.owner == installation.account]
        payload = {
            "action": action,
            "installation": shapes.installation(installation),
            "repositories": [{name: repo[name] for name in brief} for repo in repos],
            "sender": shapes.user(installation.account),
        }
        self._forge.webhooks.announce("installation", payload)
        self._forge.save()
        return await self._heard(installation)

    async def ping(self) -> None:
        times = dict.fromkeys(("created_at", "updated_at"), self._forge.clock.stamp())
        hook = {"type": "App", "id": APP_ID, "app_id": APP_ID, "name": "web", "active": True, **times}
        hook |= {"events": self._forge.world.app.events, "config": {"content_type": "json", "insecure_ssl": "0"}}
        self._forge.webhooks.announce("ping", {"zen": "Nothing is lost.", "hook_id": APP_ID, "hook": hook})
        await self._heard(None)
