"""Which tags have to be pushed, which are there already, which stay at home, and which names are taken."""

from contextlib import suppress
from dataclasses import dataclass, field

from devloop.git import GitError
from devloop.publish import host, objects
from devloop.publish.names import TAGS
from devloop.publish.outgoing import Carrier
from devloop.publish.state import Published
from devloop.publish.survey import Survey


@dataclass(frozen=True)
class Tags:
    refs: dict[str, str] = field(default_factory=dict)  # to push
    commits: dict[str, str] = field(default_factory=dict)  # by local tag, once those are pushed
    untagged: list[str] = field(default_factory=list)
    taken: list[str] = field(default_factory=list)


async def plan_tags(survey: Survey, state: Published, carrier: Carrier, *, moves: bool) -> Tags:
    """Plan the tags that are new. `moves` says whether the branch is pushed with them."""
    git, tags = survey.twins.git, Tags()
    new = [tag for tag in survey.work.tags if not state.is_done_with(tag)]
    are_welcome = bool(new) and await host.takes_tags(git, survey.base, state.place.folder)
    for tag in new:
        ref, local, known = state.place.tag_ref(tag), await survey.commit_of(tag), state.tags | tags.commits
        if ref in survey.refs and (commit := await _if_same(survey, survey.refs[ref], local)):
            tags.commits[tag] = commit
            survey.twins.known.setdefault(commit, local)
        elif not are_welcome:
            tags.untagged.append(tag)
            earlier = next((sha for sha in known.values() if survey.twins.of(sha) == local), None)
            if commit := earlier or carrier.on_branch(local, moves=moves):
                tags.commits[tag] = commit
        elif ref in survey.refs:
            tags.taken.append(ref.removeprefix(TAGS))
        else:
            commit = tags.commits[tag] = await carrier.tagged_commit(local, known)
            tags.refs[ref] = await objects.copy_tag(git, survey.work.tags[tag], ref.removeprefix(TAGS), commit)
    return tags


async def _if_same(survey: Survey, remote_tag: str, local: str) -> str | None:
    """Its commit, if that holds exactly the files that were tested."""
    twins = survey.twins
    with suppress(GitError):  # a tag can name what is no commit
        commit = await twins.git.text("rev-parse", f"{remote_tag}^{{commit}}")
        if await objects.project_trees(twins.git, twins.folder, [commit]) == [twins.local[local].tree]:
            return commit
    return None
