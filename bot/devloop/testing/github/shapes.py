"""Writes the JSON of accounts, the App, repositories and issues, in replies and in webhooks."""

from dataclasses import dataclass
from typing import Any

from devloop.testing.github.world import (
    APP_ID,
    APP_SLUG,
    CLIENT_ID,
    Comment,
    Installation,
    Issue,
    Label,
    Post,
    PullRequest,
    Repo,
    World,
)

Json = dict[str, Any]

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")
_EPOCH = "2025-01-01T00:00:00Z"
# fmt: off
_USER_LINKS = (
    "followers", "following", "gists", "starred", "subscriptions", "organizations", "repos", "events",
    "received_events",
)
_REPO_LINKS = (
    "archive", "assignees", "blobs", "branches", "collaborators", "comments", "commits", "compare", "contents",
    "contributors", "deployments", "downloads", "events", "forks", "git_commits", "git_refs", "git_tags", "hooks",
    "issue_comment", "issue_events", "issues", "keys", "labels", "languages", "merges", "milestones", "notifications",
    "pulls", "releases", "stargazers", "statuses", "subscribers", "subscription", "tags", "teams", "trees",
)
_REPO_COUNTS = (
    "forks", "forks_count", "network_count", "size", "stargazers_count", "subscribers_count", "watchers",
    "watchers_count",
)
_REPO_FLAGS = (
    "archived", "disabled", "fork", "has_discussions", "has_downloads", "has_pages", "has_projects", "has_wiki",
    "is_template",
)
# fmt: on


def identity(kind: str, number: int) -> Json:
    return {"id": number, "node_id": f"{kind}_{number}"}


@dataclass
class Shapes:
    world: World
    api_prefix: str
    site: str = ""  # known once the port is bound

    @property
    def api(self) -> str:
        return self.site + self.api_prefix

    def repo_page(self, repo: Repo) -> str:
        return f"{self.site}/{repo.full_name}"

    def issue_page(self, issue: Issue) -> str:
        kind = "pull" if issue.is_pull_request else "issues"
        return f"{self.repo_page(self.world.repos[issue.repo_id])}/{kind}/{issue.number}"

    def issue_url(self, issue: Issue) -> str:
        return f"{self.repo_url(issue.repo_id)}/issues/{issue.number}"

    def repo_url(self, repo_id: int) -> str:
        return f"{self.api}/repos/{self.world.repos[repo_id].full_name}"

    def user(self, login: str) -> Json:
        slug = login.replace("[", "%5B").replace("]", "%5D")
        kind = "Organization" if login in self.world.organizations else "User"
        return {
            **identity("U", self.world.account_id(login)),
            **{f"{link}_url": f"{self.api}/users/{slug}/{link}" for link in _USER_LINKS},
            "login": login,
            "type": "Bot" if login.endswith("[bot]") else kind,
            "url": f"{self.api}/users/{slug}",
            "html_url": f"{self.site}/{slug}",
            "avatar_url": f"{self.site}/{slug}.png",
            "gravatar_id": "",
            "site_admin": False,
        }

    def app(self) -> Json:
        return {
            **identity("A", APP_ID),
            "slug": APP_SLUG,
            "client_id": CLIENT_ID,
            "name": self.world.app.name,
            "description": None,
            "owner": self.user(self.world.app.owner),
            "external_url": self.site,
            "html_url": f"{self.site}/apps/{APP_SLUG}",
            "created_at": _EPOCH,
            "updated_at": _EPOCH,
            "permissions": self.world.app.permissions,
            "events": self.world.app.events,
        }

    def installation(self, installation: Installation) -> Json:
        account = self.user(installation.account)
        return {
            "single_file_name": None,
            "suspended_at": installation.suspended_at,
            "suspended_by": account if installation.suspended_at else None,
            **dict.fromkeys(("created_at", "updated_at"), _EPOCH),
            "id": installation.id,
            "account": account,
            "app_id": APP_ID,
            "app_slug": APP_SLUG,
            "target_id": account["id"],
            "target_type": account["type"],
            "repository_selection": "all",
            "permissions": self.world.granted(installation),
            "events": self.world.app.events,
            "access_tokens_url": f"{self.api}/app/installations/{installation.id}/access_tokens",
            "repositories_url": f"{self.api}/installation/repositories",
            "html_url": f"{self.site}/settings/installations/{installation.id}",
        }

    def repo(self, repo: Repo) -> Json:
        url, page = self.repo_url(repo.id), self.repo_page(repo)
        return {
            **identity("R", repo.id),
            **{f"{link}_url": f"{url}/{link}" for link in _REPO_LINKS},
            **dict.fromkeys(_REPO_COUNTS, 0),
            **dict.fromkeys(_REPO_FLAGS, False),
            **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
            **dict.fromkeys(("created_at", "updated_at", "pushed_at"), repo.created_at),
            **dict.fromkeys(("open_issues", "open_issues_count"), sum(i.state == "open" for i in repo.threads)),
            **dict.fromkeys(("clone_url", "git_url", "ssh_url"), f"{page}.git"),
            "name": repo.name,
            "full_name": repo.full_name,
            "owner": self.user(repo.owner),
            "private": repo.private,
            "visibility": "private" if repo.private else "public",
            "default_branch": repo.default_branch,
            "has_issues": True,
            "topics": [],
            "url": url,
            "html_url": page,
            "svn_url": page,
        }

    def permission(self, repo: Repo, login: str) -> Json:
        level = repo.permission(login)
        return {"permission": level, "role_name": level, "user": {**self.user(login), "role_name": level}}

    def branch(self, repo: Repo, name: str, sha: str) -> Json:
        commit = {"sha": sha, "url": f"{self.repo_url(repo.id)}/commits/{sha}"}
        return {"name": name, "commit": commit, "protected": False}

    def label(self, repo: Repo, label: Label) -> Json:
        url = f"{self.repo_url(repo.id)}/labels/{label.id}"
        in_use = dict.fromkeys(("archived_at", "archived_by"))
        return {**identity("LA", label.id), **label.model_dump(), **in_use, "url": url, "default": False}

    def labels(self, issue: Issue) -> list[Json]:
        repo = self.world.repos[issue.repo_id]
        return [self.label(repo, repo.labels[name]) for name in issue.labels]

    def reaction(self, post: Post, content: str, login: str) -> Json:
        return {**identity("RE", post.id), "user": self.user(login), "content": content, "created_at": post.updated_at}

    def post(self, repo: Repo, post: Post, url: str) -> Json:
        relation = "COLLABORATOR" if post.author in repo.collaborators else "NONE"
        counts = {content: post.reactions.count(content) for content in REACTIONS}
        return {
            "url": url,
            "user": self.user(post.author),
            "author_association": "OWNER" if post.author == repo.owner else relation,
            "created_at": post.created_at,
            "updated_at": post.updated_at,
            "reactions": {"url": f"{url}/reactions", "total_count": len(post.reactions), **counts},
            "performed_via_github_app": None,
        }

    def issue(self, issue: Issue) -> Json:
        url, page = self.issue_url(issue), self.issue_page(issue)
        return {
            **identity("I", issue.id),
            **self.post(self.world.repos[issue.repo_id], issue, url),
            **{f"{link}_url": f"{url}/{link}" for link in ("comments", "events", "labels", "timeline")},
            **dict.fromkeys(("active_lock_reason", "assignee", "milestone")),
            **issue.model_dump(include={"number", "title", "body", "state", "state_reason", "closed_at"}),
            **({"pull_request": self.pull_links(issue)} if isinstance(issue, PullRequest) else {}),
            "repository_url": self.repo_url(issue.repo_id),
            "html_url": page,
            "locked": False,
            "assignees": [],
            "labels": self.labels(issue),
            "comments": len(issue.comments),
        }

    def pull_links(self, pull: PullRequest) -> Json:
        page = self.issue_page(pull)
        return {
            "url": f"{self.repo_url(pull.repo_id)}/pulls/{pull.number}",
            "html_url": page,
            "diff_url": f"{page}.diff",
            "patch_url": f"{page}.patch",
            "merged_at": pull.closed_at if pull.merged else None,
        }

    def comment(self, issue: Issue, comment: Comment) -> Json:
        issues = f"{self.repo_url(issue.repo_id)}/issues"
        return {
            **identity("IC", comment.id),
            **self.post(self.world.repos[issue.repo_id], comment, f"{issues}/comments/{comment.id}"),
            "issue_url": f"{issues}/{issue.number}",
            "html_url": f"{self.issue_page(issue)}#issuecomment-{comment.id}",
            "body": comment.body,
            "performed_via_github_app": self.app() if comment.by_app else None,
        }
