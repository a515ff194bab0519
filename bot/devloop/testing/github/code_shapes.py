"""Writes the JSON of pull requests, reviews, releases, check runs, files and commits."""

from urllib.parse import quote

from devloop.testing.github.bare import Commit, Entry
from devloop.testing.github.shapes import Json, Shapes, identity
from devloop.testing.github.world import (
    APP_SLUG,
    BOT,
    Asset,
    CheckRun,
    PullRequest,
    Release,
    Repo,
    Review,
    ReviewComment,
    Status,
)

# fmt: off
_AS_OF_AN_ISSUE = (
    "active_lock_reason", "assignee", "assignees", "author_association", "body", "closed_at",
    "created_at", "labels", "locked", "milestone", "number", "state", "title", "updated_at", "user",
)
# fmt: on


def _links(**urls: str) -> Json:
    return {"_links": {name: {"href": url} for name, url in urls.items()}}


def listed_pull(shapes: Shapes, pull: PullRequest) -> Json:
    """Writes a pull request as a list has it, where only `merged_at` tells of a merge."""
    issue, repo = shapes.issue(pull), shapes.world.repos[pull.repo_id]
    return {
        **identity("PR", 9_000_000 + pull.id),  # GitHub's differs from that of the issue
        **{name: issue[name] for name in _AS_OF_AN_ISSUE},
        **_pull_urls(shapes, pull),
        "head": _side(shapes, repo, pull.head, pull.head_sha),
        "base": _side(shapes, repo, pull.base, pull.base_sha),
        "draft": pull.draft,
        "merge_commit_sha": pull.merge_sha,
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
    }


def pull(shapes: Shapes, pull: PullRequest) -> Json:
    return {
        **listed_pull(shapes, pull),
        **dict.fromkeys(("additions", "changed_files", "commits", "deletions"), 0),
        "merged": pull.merged,
        "merged_by": shapes.user(pull.merged_by) if pull.merged_by else None,
        "mergeable": None,
        "mergeable_state": "unknown",
        "maintainer_can_modify": False,
        "comments": len(pull.comments),
        "review_comments": sum(len(review.comments) for review in pull.reviews),
    }


def _pull_urls(shapes: Shapes, pull: PullRequest) -> Json:
    own, issue, repo = shapes.pull_links(pull), shapes.issue_url(pull), shapes.repo_url(pull.repo_id)
    related = {
        "issue": issue,
        "comments": f"{issue}/comments",
        "commits": f"{own['url']}/commits",
        "review_comments": f"{own['url']}/comments",
        "review_comment": f"{repo}/pulls/comments{{/number}}",
        "statuses": f"{repo}/statuses/{pull.head_sha}",
    }
    named = {f"{name}_url": url for name, url in related.items()}
    return {**own, **named, **_links(self=own["url"], html=own["html_url"], **related)}


def _side(shapes: Shapes, repo: Repo, branch: str, sha: str) -> Json:
    home = shapes.repo(repo)
    return {"label": f"{repo.owner}:{branch}", "ref": branch, "sha": sha, "repo": home, "user": home["owner"]}


def review(shapes: Shapes, pull: PullRequest, review: Review) -> Json:
    """Writes a review as in the REST API. A webhook has the state in lower case, and null for no text."""
    url, page = shapes.pull_links(pull)["url"], f"{shapes.issue_page(pull)}#pullrequestreview-{review.id}"
    post = shapes.post(shapes.world.repos[pull.repo_id], review, url)
    return {
        **identity("PRR", review.id),
        **{name: post[name] for name in ("user", "author_association")},
        **_links(html=page, pull_request=url),
        "body": review.body,
        "state": review.state.upper(),
        "commit_id": review.commit_id,
        "submitted_at": review.created_at,
        "html_url": page,
        "pull_request_url": url,
    }


def review_comment(shapes: Shapes, pull: PullRequest, review: Review, comment: ReviewComment) -> Json:
    url, pull_url = f"{shapes.repo_url(pull.repo_id)}/pulls/comments/{comment.id}", shapes.pull_links(pull)["url"]
    page = f"{shapes.issue_page(pull)}#discussion_r{comment.id}"
    return {
        **identity("PRRC", comment.id),
        **shapes.post(shapes.world.repos[pull.repo_id], comment, url),
        **_links(self=url, html=page, pull_request=pull_url),
        **dict.fromkeys(("line", "original_line", "position", "original_position"), comment.line),
        **dict.fromkeys(("commit_id", "original_commit_id"), comment.commit_id),
        **dict.fromkeys(("start_line", "original_start_line"), comment.start_line),
        **({"in_reply_to_id": comment.in_reply_to} if comment.in_reply_to else {}),
        "start_side": "RIGHT" if comment.start_line else None,
        "subject_type": "line",
        "pull_request_review_id": review.id,
        "body": comment.body,
        "path": comment.path,
        "side": "RIGHT",
        "diff_hunk": comment.diff_hunk,
        "html_url": page,
        "pull_request_url": pull_url,
    }


def release_page(shapes: Shapes, repo: Repo, release: Release) -> str:
    return f"{shapes.repo_page(repo)}/releases/tag/{quote(release.tag_name)}"


def release(shapes: Shapes, repo: Repo, release: Release) -> Json:
    url = f"{shapes.repo_url(repo.id)}/releases/{release.id}"
    return {
        **identity("RE", release.id),
        **release.model_dump(),
        **{f"{link}_url": f"{url}/{link}" for link in ("assets", "tarball", "zipball")},
        "upload_url": f"{shapes.api}/repos/{repo.full_name}/releases/{release.id}/assets{{?name,label}}",
        "url": url,
        "html_url": release_page(shapes, repo, release),
        "published_at": None if release.draft else release.created_at,
        "author": shapes.user(BOT),
        "assets": [asset(shapes, repo, release, each) for each in release.assets],
    }


def asset(shapes: Shapes, repo: Repo, release: Release, asset: Asset) -> Json:
    path = quote(f"{release.tag_name}/{asset.name}")
    return {
        **identity("RA", asset.id),
        **asset.model_dump(),
        "url": f"{shapes.repo_url(repo.id)}/releases/assets/{asset.id}",
        "browser_download_url": f"{shapes.repo_page(repo)}/releases/download/{path}",
        "label": None,
        "download_count": 0,
        "updated_at": asset.created_at,
        "uploader": shapes.user(BOT),
    }


def check_run(shapes: Shapes, repo: Repo, run: CheckRun) -> Json:
    url = f"{shapes.repo_url(repo.id)}/check-runs/{run.id}"
    output = run.output.model_dump() if run.output else dict.fromkeys(("title", "summary", "text"))
    return {
        **identity("CR", run.id),
        **run.model_dump(exclude={"job_id", "annotations"}),
        "output": {**output, "annotations_count": len(run.annotations), "annotations_url": f"{url}/annotations"},
        "url": url,
        "html_url": f"{shapes.repo_page(repo)}/runs/{run.id}",
        "check_suite": {"id": int(run.head_sha[:7], 16)},
        "app": shapes.app() | ({} if run.app == APP_SLUG else {**identity("A", 15368), "slug": run.app}),
        "pull_requests": [],
    }


def annotation(shapes: Shapes, repo: Repo, run: CheckRun, path: str, line: int, message: str) -> Json:
    return {
        **dict.fromkeys(("start_column", "end_column", "title", "raw_details")),
        **dict.fromkeys(("start_line", "end_line"), line),
        "path": path,
        "annotation_level": "failure",
        "message": message,
        "blob_href": f"{shapes.repo_page(repo)}/blob/{run.head_sha}/{quote(path)}",
    }


def status(shapes: Shapes, repo: Repo, status: Status) -> Json:
    return {
        **identity("SC", status.id),
        **status.model_dump(include={"context", "state", "description"}),
        **dict.fromkeys(("created_at", "updated_at"), status.at),
        **dict.fromkeys(("target_url", "avatar_url")),
        "url": f"{shapes.repo_url(repo.id)}/statuses/{status.sha}",
    }


def status_commit(shapes: Shapes, repo: Repo, sha: str) -> Json:
    """Writes the commit of a `status` webhook. Only its id and addresses are true."""
    url = f"{shapes.repo_url(repo.id)}/commits/{sha}"
    person = {"name": "", "email": "nobody@example.invalid", "date": repo.created_at}
    unsigned = {"verified": False, "reason": "unsigned", **dict.fromkeys(("signature", "payload", "verified_at"))}
    inner = {"message": "", "tree": {"sha": sha, "url": url}, "url": url, "comment_count": 0, "verification": unsigned}
    return {
        **dict.fromkeys(("author", "committer")),
        "sha": sha,
        "node_id": f"C_{sha}",
        "commit": inner | dict.fromkeys(("author", "committer"), person),
        "url": url,
        "html_url": f"{shapes.repo_page(repo)}/commit/{sha}",
        "comments_url": f"{url}/comments",
        "parents": [],
    }


def content(shapes: Shapes, repo: Repo, ref: str, entry: Entry) -> Json:
    url = f"{shapes.repo_url(repo.id)}/contents/{quote(entry.path)}"
    page = f"{shapes.repo_page(repo)}/blob/{quote(ref)}/{quote(entry.path)}"
    return {
        "type": "file" if entry.is_file else "dir",
        "name": entry.path.rpartition("/")[2],
        "path": entry.path,
        "sha": entry.sha,
        "size": entry.size,
        "url": url,
        "html_url": page,
        "git_url": None,
        "download_url": None,
        "_links": {"self": url, "html": page, "git": None},
    }


def commit(shapes: Shapes, repo: Repo, commit: Commit) -> Json:
    kinds = {"added": "A", "modified": "MT", "removed": "D"}
    return {
        **{name: [path for path, kind in commit.paths.items() if kind in codes] for name, codes in kinds.items()},
        **{role: {"name": commit.author, "email": commit.email} for role in ("author", "committer")},
        "id": commit.sha,
        "tree_id": commit.tree,
        "distinct": True,
        "message": commit.message,
        "timestamp": commit.at,
        "url": f"{shapes.repo_page(repo)}/commit/{commit.sha}",
    }
