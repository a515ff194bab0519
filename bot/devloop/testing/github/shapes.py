"""Every JSON object that the local GitHub sends, in replies and in webhooks."""

from dataclasses import dataclass
from typing import Any

from devloop.testing.github.world import APP_ID, APP_SLUG, OWNER, Comment, Issue, Label, Post, Repo, World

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


def _identity(kind: str, number: int) -> Json:
    return {"id": number, "node_id": f"{kind}_{number}"}


def error(status: int, message: str) -> Json:
    return {"message": message, "documentation_url": "https://docs.github.com/rest", "status": str(status)}


@dataclass
class Shapes:
    world: World
    site: str = ""  # known once the port is bound

    @property
    def api(self) -> str:
        return f"{self.site}/api/v3"

    def repo_page(self, repo: Repo) -> str:
        return f"{self.site}/{repo.full_name}"

    def issue_page(self, issue: Issue) -> str:
        return f"{self.repo_page(self.world.repos[issue.repo_id])}/issues/{issue.number}"

    def _repo_url(self, repo_id: int) -> str:
        return f"{self.api}/repos/{self.world.repos[repo_id].full_name}"

    def user(self, login: str) -> Json:
        slug = login.replace("[", "%5B").replace("]", "%5D")
        return {
            **_identity("U", self.world.account_id(login)),
            **{f"{link}_url": f"{self.api}/users/{slug}/{link}" for link in _USER_LINKS},
            "login": login,
            "type": "Bot" if login.endswith("[bot]") else "User",
            "url": f"{self.api}/users/{slug}",
            "html_url": f"{self.site}/{slug}",
            "avatar_url": f"{self.site}/{slug}.png",
            "gravatar_id": "",
            "site_admin": False,
        }

    def app(self) -> Json:
        return {
            **_identity("A", APP_ID),
            "slug": APP_SLUG,
            "name": "DevLoop",
            "description": None,
            "owner": self.user(OWNER),
            "external_url": self.site,
            "html_url": f"{self.site}/apps/{APP_SLUG}",
            "created_at": _EPOCH,
            "updated_at": _EPOCH,
            "permissions": self.world.permissions,
            "events": ["issues", "issue_comment"],
        }

    def token(self, token: str, expires_at: str) -> Json:
        granted = {"permissions": self.world.permissions, "repository_selection": "all"}
        return {"token": token, "expires_at": expires_at, **granted}

    def repo(self, repo: Repo) -> Json:
        url, page = self._repo_url(repo.id), self.repo_page(repo)
        return {
            **_identity("R", repo.id),
            **{f"{link}_url": f"{url}/{link}" for link in _REPO_LINKS},
            **dict.fromkeys(_REPO_COUNTS, 0),
            **dict.fromkeys(_REPO_FLAGS, False),
            **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
            **dict.fromkeys(("created_at", "updated_at", "pushed_at"), repo.created_at),
            **dict.fromkeys(("open_issues", "open_issues_count"), len(repo.issues)),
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
        commit = {"sha": sha, "url": f"{self._repo_url(repo.id)}/commits/{sha}"}
        return {"name": name, "commit": commit, "protected": False}

    def label(self, repo: Repo, label: Label) -> Json:
        url = f"{self._repo_url(repo.id)}/labels/{label.id}"
        return {**_identity("LA", label.id), **label.model_dump(), "url": url, "default": False}

    def labels(self, issue: Issue) -> list[Json]:
        repo = self.world.repos[issue.repo_id]
        return [self.label(repo, repo.labels[name]) for name in issue.labels]

    def reaction(self, post: Post, content: str, login: str) -> Json:
        return {**_identity("RE", post.id), "user": self.user(login), "content": content, "created_at": post.updated_at}

    def _post(self, repo: Repo, post: Post, url: str) -> Json:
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
        url, page = f"{self._repo_url(issue.repo_id)}/issues/{issue.number}", self.issue_page(issue)
        pull = {"url": url, "html_url": page, "diff_url": f"{page}.diff", "patch_url": f"{page}.patch"}
        return {
            **_identity("I", issue.id),
            **self._post(self.world.repos[issue.repo_id], issue, url),
            **{f"{link}_url": f"{url}/{link}" for link in ("comments", "events", "labels", "timeline")},
            **dict.fromkeys(("active_lock_reason", "assignee", "closed_at", "milestone", "state_reason")),
            **({"pull_request": pull} if issue.is_pull_request else {}),
            "repository_url": self._repo_url(issue.repo_id),
            "html_url": page,
            "number": issue.number,
            "title": issue.title,
            "body": issue.body,
            "state": "open",
            "locked": False,
            "assignees": [],
            "labels": self.labels(issue),
            "comments": len(issue.comments),
        }

    def comment(self, issue: Issue, comment: Comment) -> Json:
        issues = f"{self._repo_url(issue.repo_id)}/issues"
        return {
            **_identity("IC", comment.id),
            **self._post(self.world.repos[issue.repo_id], comment, f"{issues}/comments/{comment.id}"),
            "issue_url": f"{issues}/{issue.number}",
            "html_url": f"{self.issue_page(issue)}#issuecomment-{comment.id}",
            "body": comment.body,
            "performed_via_github_app": self.app() if comment.by_app else None,
        }

    def webhook(self, action: str, issue: Issue, sender: str, **more: Json) -> Json:
        repo = self.world.repos[issue.repo_id]
        return {
            "action": action,
            "issue": self.issue(issue),
            **more,
            "repository": self.repo(repo),
            "sender": self.user(sender),
            "installation": _identity("IN", self.world.installation_id(repo.owner)),
        }
