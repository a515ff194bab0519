"""The operator's own prompts."""

from dataclasses import replace

import pytest

from devloop.api import UsageError
from devloop.cli.wiring import running_engine
from devloop.engine.prompts import Prompts
from devloop.testing.driver import Driver
from devloop.testing.stand_ins import Plugin
from tests.engine.in_process import WordsStack
from tests.support import shell, words


@pytest.fixture
def plugins(script):
    script["architect/generate"] = words.design()
    return [Plugin(stacks=[WordsStack()])]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "prompts" / "pm").mkdir(parents=True)
    return folder.parent


async def test_a_file_replaces_its_prompt_and_may_include_the_built_in(folder, services, model, tmp_path):
    (folder / "style.md").write_text("Write British English.")
    (folder / "pm/system.md").write_bytes(
        b'\xef\xbb\xbf{% include "builtin/pm/system.md" %}\r\n\r\n{% include "style.md" %}'
    )
    (folder / "pm/.system.md.swp").write_bytes(b"\xff")

    async with running_engine(tmp_path / "data", replace(services, prompts=Prompts(folder))) as engine:
        project = await Driver.build(engine, require_approval=True)
    listed = await shell.run(shell.DEVLOOP, "plugins", cwd=tmp_path, DEVLOOP_PROMPTS_DIR="prompts")

    pm, architect = model.requests
    assert project.outcome == "approval"
    assert pm.system == Prompts().render("pm/system") + "\nWrite British English."
    assert "British" not in architect.system
    assert f"Replaced from {folder}: pm/system.md." in listed.out


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("pm/System.md", b"", "replaces no prompt. Did you mean pm/system.md?"),
        ("pm/system.md.txt", b"", "replaces no prompt. Did you mean pm/system.md?"),
        ("pm/system.md", b"Fine.\n{% if %}", "pm/system.md, line 2"),
        ("pm/system.md", "Fine.".encode("utf-16"), "is not UTF-8 text"),
    ],
)
def test_a_file_that_would_be_ignored_or_fail_is_refused_at_the_start(folder, name, content, cause):
    (folder / name).write_bytes(content)

    with pytest.raises(UsageError) as refusal:
        Prompts(folder)

    assert cause in str(refusal.value)


async def test_a_prompt_that_fails_when_it_is_used_stops_the_project_until_it_is_mended(folder, services, tmp_path):
    (folder / "pm/init.md").write_text("{{ task.no_such_field }}")

    async with running_engine(tmp_path / "data", replace(services, prompts=Prompts(folder))) as engine:
        project = await Driver.build(engine, require_approval=True)

        assert project.outcome == "environment"
        assert "pm/init.md" in project.told

        (folder / "pm/init.md").unlink()

        assert (await project.say("/resume")).outcome == "approval"
