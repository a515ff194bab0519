"""Which tags have to be pushed, which are there already, and which names are taken."""

from contextlib import suppress
from dataclasses import dataclass, field

from devloop.publish import objects
from devloop.publish.outgoing import Carrier
from devloop.publish.place import TAGS
from devloop.publish.state import Published
from devloop.publish.survey import Survey
from devloop.store.git import GitError


@dataclass(frozen=True)
class Tags:
    refs: dict[str, str] = field(default_factory=dict)  # to push
    commits: dict[str, str] = field(default_factory=dict)  # by local tag, once those are pushed
    taken: list[str] = field(default_factory=list)


async def plan_tags(survey: Survey, state: Published, carrier: Carrier) -> Tags:
    git, tags = survey.twins.git, Tags()
    for tag in (tag for tag in survey.work.tags if tag not in state.tags):
        original, ref = survey.work.tags[tag], state.place.tag_ref(tag)
        local = await git.text("rev-parse", f"{original}^{{commit}}")
        if ref not in survey.refs:
            tags.commits[tag] = await carrier.tagged_commit(local, state.tags | tags.commits)
            tags.refs[ref] = await objects.copy_tag(git, original, ref.removeprefix(TAGS), tags.commits[tag])
        elif commit := await _if_same(survey, survey.refs[ref], local):
            tags.commits[tag] = commit
            survey.twins.known.setdefault(commit, local)
        else:
            tags.taken.append(ref.removeprefix(TAGS))
    return tags


async def _if_same(survey: Survey, remote_tag: str, local: str) -> str | None:
    """Its commit, if that holds exactly the files that were tested."""
    twins = survey.twins
    with suppress(GitError):  # a tag can name what is no commit
        commit = await twins.git.text("rev-parse", f"{remote_tag}^{{commit}}")
        if await objects.project_trees(twins.git, twins.folder, [commit]) == [twins.local[local].tree]:
            return commit
    return None
