"""Does what follows when refs move: the `push` webhook, and the effects on pull requests and issues."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from devloop.testing.github import bare, code_shapes, issues
from devloop.testing.github.forge import Forge
from devloop.testing.github.world import NO_COMMIT, Repo


@asynccontextmanager
async def pushing(forge: Forge, repo: Repo, by: str) -> AsyncIterator[None]:
    """Announces the refs that are moved inside the block."""
    async with forge.ref_locks[repo.id]:
        before = bare.all_refs(forge.git_dir(repo))
        yield
        after = bare.all_refs(forge.git_dir(repo))
        for ref in sorted({ref for ref, _ in before.items() ^ after.items()}):
            await _moved(forge, repo, ref, before.get(ref, NO_COMMIT), after.get(ref, NO_COMMIT), by)


async def _moved(forge: Forge, repo: Repo, ref: str, before: str, after: str, by: str) -> None:
    git_dir, created, deleted = forge.git_dir(repo), before == NO_COMMIT, after == NO_COMMIT
    commits = [] if deleted else await bare.log(git_dir, before, after)
    listed = [code_shapes.commit(forge.shapes, repo, commit) for commit in commits]
    push = {
        "ref": ref,
        "before": before,
        "after": after,
        "created": created,
        "deleted": deleted,
        "forced": not (created or deleted or await bare.is_ancestor(git_dir, before, after)),
        "base_ref": None,
        "compare": f"{forge.shapes.repo_page(repo)}/compare/{before[:12]}...{after[:12]}",
        "commits": listed if ref.startswith("refs/heads/") else [],
        "head_commit": listed[-1] if listed else None,
        "pusher": {"name": by, "email": None},
    }
    forge.announce("push", repo, by, **push)
    await _follow_with_pulls(forge, repo, ref, after, by)
    if ref == f"refs/heads/{repo.default_branch}":
        issues.close_those_named(forge, repo, "\n".join(commit.message for commit in commits), by)


async def _follow_with_pulls(forge: Forge, repo: Repo, ref: str, after: str, by: str) -> None:
    for pull in [pull for pull in repo.pulls if pull.state == "open"]:
        if after == NO_COMMIT and ref in (f"refs/heads/{pull.head}", f"refs/heads/{pull.base}"):
            issues.set_state(forge, pull, "closed", None, by)
        elif ref == f"refs/heads/{pull.head}":
            before, pull.head_sha = pull.head_sha, after
            await bare.git(forge.git_dir(repo), "update-ref", f"refs/pull/{pull.number}/head", after)
            issues.announce(forge, "synchronize", pull, by, before=before, after=after)
