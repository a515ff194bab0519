"""Opens, reviews and merges pull requests."""

from collections.abc import Sequence

from devloop.testing.github import bare, code_shapes, issues
from devloop.testing.github.errors import Denied, invalid
from devloop.testing.github.forge import Forge
from devloop.testing.github.pushes import pushing
from devloop.testing.github.world import PullRequest, Repo, Review, ReviewComment, ReviewState


async def create(forge: Forge, repo: Repo, head: str, base: str, title: str, body: str | None, by: str) -> PullRequest:
    async with forge.ref_locks[repo.id]:
        head_sha, base_sha = await _tips(forge, repo, head, base)
        thread = issues.new_thread(forge, repo, title, body, by)
        pull = PullRequest(**thread, head=head, base=base, head_sha=head_sha, base_sha=base_sha)
        repo.pulls.append(pull)
        await bare.git(forge.git_dir(repo), "update-ref", f"refs/pull/{pull.number}/head", head_sha)
    return pull


async def _tips(forge: Forge, repo: Repo, head: str, base: str) -> tuple[str, str]:
    tips = await bare.refs(forge.git_dir(repo), "heads")
    for field, branch in (("base", base), ("head", head)):
        if branch not in tips:
            raise invalid("PullRequest", "invalid", field=field)
    if any((pull.head, pull.base, pull.state) == (head, base, "open") for pull in repo.pulls):
        raise invalid("PullRequest", message=f"A pull request already exists for {repo.owner}:{head}.")
    common = await bare.ask(forge.git_dir(repo), "merge-base", tips[base], tips[head])
    if common is None:
        raise invalid("PullRequest", message=f"The {head} branch has no history in common with {base}")
    if common == tips[head]:
        raise invalid("PullRequest", message=f"No commits between {base} and {head}")
    return tips[head], tips[base]


def review(
    forge: Forge, pull: PullRequest, body: str, state: ReviewState, comments: Sequence[tuple[str, int, str]], by: str
) -> Review:
    notes = [ReviewComment(**issues.new_post(forge, by), path=p, line=line, body=text) for p, line, text in comments]
    made = Review(**issues.new_post(forge, by), body=body, state=state, commit_id=pull.head_sha, comments=notes)
    pull.reviews.append(made)
    repo, subject = forge.world.repos[pull.repo_id], code_shapes.listed_pull(forge.shapes, pull)
    shape = code_shapes.review(forge.shapes, pull, made) | {"state": state, "body": body or None}
    forge.announce("pull_request_review", repo, by, action="submitted", review=shape, pull_request=subject)
    for note in notes:
        shape = code_shapes.review_comment(forge.shapes, pull, made, note)
        forge.announce("pull_request_review_comment", repo, by, action="created", comment=shape, pull_request=subject)
    return made


async def merged_tree(forge: Forge, pull: PullRequest) -> str | None:
    """Returns a pull request's merged tree, or None if it can't be merged."""
    git_dir = forge.git_dir(forge.world.repos[pull.repo_id])
    return await bare.merged_tree(git_dir, f"refs/heads/{pull.base}", pull.head_sha) if pull.state == "open" else None


async def merge(forge: Forge, pull: PullRequest, squash: bool, by: str) -> str:
    repo, base = forge.world.repos[pull.repo_id], f"refs/heads/{pull.base}"
    async with pushing(forge, repo, by):
        if not (tree := await merged_tree(forge, pull)):
            raise Denied(405, "Pull Request is not mergeable")
        message = f"{pull.title} (#{pull.number})" if squash else f"Merge pull request #{pull.number} from {pull.head}"
        sha = await bare.commit_tree(
            forge.git_dir(repo), tree, [base] if squash else [base, pull.head_sha], message, by
        )
        await bare.git(forge.git_dir(repo), "update-ref", base, sha)
        pull.merge_sha, pull.merged_by = sha, by
        issues.set_state(forge, pull, "closed", None, by)
    if pull.base == repo.default_branch:
        issues.close_those_named(forge, repo, pull.body or "", by)
    return sha
