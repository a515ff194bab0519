"""Pushes to a real git server, with its own rules and its own way of merging."""

import asyncio
import base64

import pytest

from devloop.publish.errors import Stopped
from devloop.publish.remote import Remote
from tests.publish.bench import CODE, Bench, edited, refusal
from tests.publish.gitea import running_gitea

pytestmark = pytest.mark.extended

REPO = "/repos/ann/shop"


@pytest.fixture
async def gitea():
    async with running_gitea() as gitea:
        yield gitea


async def project_on(gitea, tmp_path, *, has_readme):
    await gitea.call("POST", "/user/repos", name="shop", private=True, auto_init=has_readme)
    project = Bench(tmp_path, Remote.over_http(f"{gitea.url}/ann/shop.git", gitea.token, 60), is_new=True)
    await project.ship(CODE)
    await gitea.until_it_has(f"{REPO}/contents?ref={project.branch.name or 'main'}")
    return project


async def text_at(gitea, ref, path):
    return base64.b64decode((await gitea.call("GET", f"{REPO}/contents/{path}?ref={ref}"))["content"]).decode()


async def edit(gitea, path, text):
    sha = (await gitea.call("GET", f"{REPO}/contents/{path}"))["sha"]
    await gitea.call("PUT", f"{REPO}/contents/{path}", sha=sha, content=base64.b64encode(text.encode()).decode())


async def tags(gitea):
    return {ref["ref"].removeprefix("refs/tags/") for ref in await gitea.call("GET", f"{REPO}/git/refs/tags")}


async def test_a_protected_branch_refuses_commit_and_tag_alike_until_the_rule_is_lifted(gitea, tmp_path):
    project = await project_on(gitea, tmp_path, has_readme=False)
    await gitea.call("POST", f"{REPO}/branch_protections", rule_name="main", enable_push=False)

    with pytest.raises(Stopped, match="protected branch") as stop:
        await project.ship(edited(30))

    assert (stop.value.cause, await tags(gitea)) == ("rule", {"shipped-v1-1"})
    await gitea.call("DELETE", f"{REPO}/branch_protections/main")
    await edit(gitea, "app.py", edited(1))
    await project.take_in()
    await project.ship()
    assert await text_at(gitea, "main", "app.py") == edited(1, 30)

    project.remote = Remote.over_http(project.remote.url, "wrong", 60)
    assert await refusal(project.publish()) == "access"


async def test_beside_a_protected_base_each_way_of_merging_is_followed_by_a_new_branch(gitea, tmp_path):
    project = await project_on(gitea, tmp_path, has_readme=True)
    await gitea.call("POST", f"{REPO}/branch_protections", rule_name="main", enable_push=False)

    for line, how in enumerate(["squash", "rebase", "merge"], start=1):
        await gitea.until_it_has(f"{REPO}/branches/{project.branch.name}")
        pull = await gitea.call("POST", f"{REPO}/pulls", head=project.branch.name, base="main", title="Shop")
        while not (await gitea.call("GET", url := f"{REPO}/pulls/{pull['number']}"))["mergeable"]:
            await asyncio.sleep(0.1)
        await gitea.call("POST", f"{url}/merge", Do=how, delete_branch_after_merge=True)
        await project.ship(edited(line), on=(await project.tips()).own)

    assert (project.branch.name, project.offers, len(await tags(gitea))) == ("devloop/issue-1-4", [], 4)
    assert await text_at(gitea, "main", "app.py") == edited(2)
