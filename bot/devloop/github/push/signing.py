"""Has GitHub sign the App's commits, which it does only for those that its API makes.

The files go up by git, under a ref that is no branch, so no rule on branches refuses them and no workflow starts.
That keeps modes, links and submodules exact, and leaves one API call for each commit.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from devloop.git import GitError
from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path, segment
from devloop.github.api.errors import Refused
from devloop.github.api.link import Target
from devloop.product.objects import ObjectStore
from devloop.product.sources import Source
from devloop.publish.errors import Delayed, Stopped
from devloop.publish.remote import Remote, failure
from devloop.records.errors import UsageError


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: list[str]
    author: str  # the name alone
    message: str
    is_signed: bool


async def has_rule(client: Client, target: Target, branches: Iterable[str]) -> bool:
    """Says whether a ruleset demands signatures on one of these branches, which need not exist."""
    for branch in branches:
        with suppress(Refused):  # not every plan has rulesets
            url = f"{repo_path(target)}/rules/branches/{segment(branch)}?per_page=100"
            if any(rule["type"] == "required_signatures" for rule in await client.pages(target.installation_id, url)):
                return True
    return False


async def unsigned(store: ObjectStore, head: str, published: Iterable[str], authors: Iterable[str]) -> list[Commit]:
    """Lists, parents first, the commits of these authors that have no signature and that the repository lacks."""
    listed = await store.git.text("rev-list", "--topo-order", "--reverse", head, "--not", *published)
    commits, names = [await _read(store, each) for each in listed.split()], set(authors)
    return [each for each in commits if each.author in names and not each.is_signed]


async def sign(
    client: Client, target: Target, remote: Remote, store: ObjectStore, commits: list[Commit]
) -> dict[str, str]:
    """Returns the signed commits by the unsigned. Raises Delayed, Stopped, Unavailable, Refused or UsageError."""
    upload, signed = f"refs/devloop/{commits[-1].id}", dict[str, str]()
    await remote.send(store.git, {upload: commits[-1].id})
    try:
        for commit in commits:
            # With an author or a committer, GitHub would not sign it.
            asked = {"message": commit.message, "tree": commit.tree, "parents": _parents(commit, signed)}
            made = await client.send(target.installation_id, "POST", f"{repo_path(target)}/git/commits", asked)
            if not made["verification"]["verified"]:
                raise UsageError(f"GitHub made the commit, but did not sign it ({made['verification']['reason']}).")
            signed[commit.id] = made["sha"]
        await store.fetch(Source(remote.url, remote.env), signed[commits[-1].id])
    except GitError as error:
        raise failure(str(error)) from None
    finally:
        with suppress(Delayed, Stopped):  # nobody sees it, and no clone gets it
            await remote.send(store.git, {upload: ""})
    for commit in commits:
        twin = await _read(store, signed[commit.id])
        if (twin.tree, twin.parents) != (commit.tree, _parents(commit, signed)):
            raise UsageError(f"GitHub's commit {twin.id[:7]} differs from {commit.id[:7]}, which was tested.")
    return signed


def _parents(commit: Commit, signed: dict[str, str]) -> list[str]:
    return [signed.get(parent, parent) for parent in commit.parents]


async def _read(store: ObjectStore, commit: str) -> Commit:
    header, _, message = (await store.git.run("cat-file", "commit", commit)).decode(errors="replace").partition("\n\n")
    fields = [line.partition(" ")[::2] for line in header.split("\n")]
    parents, named = [value for name, value in fields if name == "parent"], dict(fields)
    return Commit(commit, named["tree"], parents, named["author"].partition(" <")[0], message, "gpgsig" in named)
