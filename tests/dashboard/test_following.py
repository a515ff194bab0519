"""One project from its first word to its second tag, in one page that is never reloaded, with `devloop serve`."""

import asyncio
import re
import signal
from contextlib import asynccontextmanager
from functools import partial

import pytest
from playwright.async_api import expect

from devloop.store.data_dir import DataDir
from devloop.web.access import Access
from tests.dashboard.support import Dashboard, at_step_three, style
from tests.engine.parts import Held
from tests.support import shell, words
from tests.support.words import UNIT

pytestmark = pytest.mark.extended

PLAN = ["读 PRD", "列出特性", "拆分 OAuth 功能为 3 个 Unit", "写 contract", "生成 integration/spec.json"]


@asynccontextmanager
async def serving(port, cwd, **settings):
    async with shell.started(shell.DEVLOOP, "serve", "--port", port, cwd=cwd, **settings) as server:
        await shell.printed(server, "listening")
        draining = asyncio.create_task(server.stderr.read())
        yield server
        draining.cancel()


@pytest.mark.timeout(600)
async def test_it_follows_a_project_through_a_block_feedback_and_a_kill(
    wordy, script, model, context, tmp_path, cache_dir, remembered_jobs
):
    architect, wrong, right = Held(words.design()), Held(words.codes(word="'bye'")), Held(words.codes())
    script["architect/generate"] = at_step_three(PLAN, "Three units will do.", architect)
    script["coder"] = wrong
    script["pm/incremental"] = words.revision("The word is said politely.")
    data, port = DataDir(tmp_path / "data"), shell.free_port()
    settings = {"DATA_DIR": data.path, "CACHE_DIR": cache_dir, "MODEL": "openai:stand-in", "MODEL_BASE_URL": model.url}
    serve = partial(
        serving, port, tmp_path, DEVLOOP_RETRY_BUDGET=1, **{f"DEVLOOP_{name}": it for name, it in settings.items()}
    )
    page, loads = await context.new_page(), []
    page.on("load", loads.append)

    async with serve() as server:
        dashboard = Dashboard(page, f"http://127.0.0.1:{port}", Access.of(data.path))
        await dashboard.open()
        await page.get_by_label("What should be built?").fill(words.REQUIREMENT)
        await dashboard.press("Start building")

        at_work = dashboard.card("At work")
        await expect(at_work).to_contain_text(re.compile(r"Architect, step 3 of 5\s*拆分 OAuth 功能为 3 个 Unit"))
        marks = ["Done", "Done", "Doing", "To do", "To do"]
        await expect(at_work.get_by_role("listitem")).to_have_text(list(map("{}: {}".format, marks, PLAN)))
        await expect(at_work).to_contain_text("Three units will do.")
        architect.let_go()

        unit = dashboard.unit(UNIT)
        await expect(unit).to_contain_text("Coding")
        colours = [await style(unit, "backgroundColor")]
        wrong.let_go()

        await expect(dashboard.state).to_have_text("Unit blocked")
        await expect(page).to_have_title(re.compile("^Needs you"))
        await expect(dashboard.card(f"Last test run of {UNIT}")).to_contain_text("assert 'bye' == 'hi'")
        colours.append(await style(unit, "backgroundColor"))
        script["coder"] = right
        await dashboard.press("Try again, with a fresh budget of retries")

        await expect(at_work).to_contain_text(f"Coder of {UNIT}")
        await dashboard.say("Say it politely.")
        await expect(dashboard.card("Conversation")).to_contain_text("1 comment will go into the next revision.")
        server.send_signal(signal.SIGKILL)
        await expect(dashboard.connection).to_have_text("Reconnecting")

    [folder] = data.folders()
    await context.set_offline(True)  # so that what the new server does first can only come by replay
    async with serve():
        while folder.snapshot().project.blocked_reason != "recovery":
            await asyncio.sleep(0.1)
        await context.set_offline(False)

        await expect(dashboard.card("Next step")).to_contain_text("DevLoop was stopped in the middle of this project.")
        await expect(unit).to_contain_text("Stopped")
        right.let_go()
        await dashboard.press("Go on from the drafts")

        await expect(dashboard.card("Next step")).to_contain_text("Version 2 is shipped.")
        await expect(unit).to_contain_text("Passed")
        colours.append(await style(unit, "backgroundColor"))
        await dashboard.go("Timeline")
        await page.get_by_role("link", name="Events").click()
        logged = [f"{event.id} {event.name}" for event in reversed(folder.events())]
        rows = dashboard.card("Timeline").get_by_role("listitem")
        await expect(rows.first).to_contain_text(logged[0].replace(" ", ""))
        shown = [" ".join(row.split()[:2]) for row in await rows.all_inner_texts()]

    assert shown == logged
    assert [event.split()[1] for event in shown].count("resume_decision_needed") >= 1
    assert len(set(colours)) == 3
    assert folder.snapshot().prd.feedback[0].text == "Say it politely."
    assert (len(loads), dashboard.misdeeds) == (1, [])
