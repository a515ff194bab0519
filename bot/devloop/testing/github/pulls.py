"""Opens, reviews and merges pull requests."""

from collections.abc import Sequence

from devloop.testing.github import bare, code_shapes, issues
from devloop.testing.github.errors import Denied, invalid
from devloop.testing.github.forge import Forge
from devloop.testing.github.pushes import pushing
from devloop.testing.github.world import PullRequest, Repo, Review, ReviewComment, ReviewState

Lines = int | tuple[int, int]  # one, or the first and the last
LineComment = tuple[str, Lines, str]  # a path, its lines and a text


async def create(forge: Forge, repo: Repo, head: str, base: str, title: str, body: str | None, by: str) -> PullRequest:
    async with forge.ref_locks[repo.id]:
        head_sha, base_sha = await _tips(forge, repo, head, base)
        thread = issues.new_thread(forge, repo, title, body, by)
        pull = PullRequest(**thread, head=head, base=base, head_sha=head_sha, base_sha=base_sha)
        repo.pulls.append(pull)
        await bare.git(forge.git_dir(repo), "update-ref", f"refs/pull/{pull.number}/head", head_sha)
    return pull


async def _tips(forge: Forge, repo: Repo, head: str, base: str) -> tuple[str, str]:
    tips = bare.refs(forge.git_dir(repo), "heads")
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


async def review(
    forge: Forge, pull: PullRequest, body: str, state: ReviewState, comments: Sequence[LineComment], by: str
) -> Review:
    notes = [await line_comment(forge, pull, *comment, by) for comment in comments]
    return submit(forge, pull, notes, by, body=body, state=state)


async def line_comment(forge: Forge, pull: PullRequest, path: str, lines: Lines, body: str, by: str) -> ReviewComment:
    """Makes a comment on the head. Its hunk ends at its last line, as GitHub's do, but shows all lines as added."""
    first, last = (None, lines) if isinstance(lines, int) else lines
    text = await bare.ask(forge.git_dir(forge.world.repos[pull.repo_id]), "show", f"{pull.head_sha}:{path}") or ""
    hunk = "\n".join([f"@@ -0,0 +1,{last} @@", *(f"+{line}" for line in text.split("\n")[:last])])
    place = {"path": path, "start_line": first, "line": last, "commit_id": pull.head_sha, "diff_hunk": hunk}
    return ReviewComment(**issues.new_post(forge, by), **place, body=body)


def reply(forge: Forge, pull: PullRequest, first: ReviewComment, body: str, by: str) -> Review:
    """Replies in a thread, which GitHub keeps as a review of its own."""
    note = first.model_copy(update=issues.new_post(forge, by) | {"body": body, "in_reply_to": first.id})
    return submit(forge, pull, [note], by, is_announced=False)


def submit(
    forge: Forge,
    pull: PullRequest,
    notes: list[ReviewComment],
    by: str,
    *,
    body: str = "",
    state: ReviewState = "commented",
    is_announced: bool = True,
) -> Review:
    """Stores a review. GitHub doesn't promise a webhook for the one that it makes around a single comment."""
    made = Review(**issues.new_post(forge, by), body=body, state=state, commit_id=pull.head_sha, comments=notes)
    pull.reviews.append(made)
    repo, subject = forge.world.repos[pull.repo_id], code_shapes.listed_pull(forge.shapes, pull)
    if is_announced:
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
