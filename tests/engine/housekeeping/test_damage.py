"""One project that can't be read stops nothing else, and is left as it is."""

import json
import shutil
from datetime import UTC

import pytest
from structlog.testing import capture_logs

from devloop.cli.say import say_to_project
from devloop.cli.status import show_status
from devloop.cli.wiring import running_engine
from devloop.engine.housekeeping.housekeeper import Housekeeper
from devloop.store import files
from devloop.store.damage import NewerFormat, Unreadable
from devloop.store.journal import Changes, StepRecord
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from tests.github.site import Site

NEEDED = ["project.json", "units.json", "progress.json", "prd/prd.json", "sdd.json", "inbox.ndjson"]
HARMS = {
    "missing": lambda path: path.unlink(),
    "torn": lambda path: path.write_bytes(path.read_bytes()[:20]),
    "garbage": lambda path: path.write_bytes(b"\xff\x00 junk\n"),
}
DAMAGE = [(name, harm) for name in NEEDED for harm in HARMS]
DAMAGE += [(name, "garbage") for name in ("step.json", "bugs.ndjson", "notices.ndjson", "agent-state/pm.json")]
DAMAGE += [(".git/HEAD", "missing")]


@pytest.fixture
async def built(tmp_path, services, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running_engine(tmp_path / "data", services) as engine:
        return await Driver.build(engine)


def copy_of(project, project_id):
    root = shutil.copytree(project.root, project.root.with_name(project_id))
    (root / "project.json").write_text((root / "project.json").read_text().replace(project.id, project_id))
    return root


async def serve_a_month(data, services, clock):
    """Gives the log, once the server has started, cleaned up, and shipped a new issue."""
    clock.advance(days=31)
    with capture_logs() as logs:
        async with running_engine(data, services) as engine, LocalGitHub(data.parent / "github") as github:
            site = Site(github, engine)
            await site.restart()
            await engine.pick_up()
            await Housekeeper(engine, UTC).clean_up()
            await Housekeeper(engine, UTC).make_round()
            issue = await github.open_issue(await github.create_repo("shop"), "Greeter", "Greet people.")
            assert (await site.settle(issue)).status == "shipped"
            await site.stop()
    return "\n".join(entry.get("cause", "") for entry in logs)


async def test_each_kind_of_damage_is_named_and_the_rest_goes_on(built, services, clock, capsys):
    data, roots = built.engine.data.path, [copy_of(built, f"p-0000{n:02}") for n in range(len(DAMAGE))]
    for root, (name, harm) in zip(roots, DAMAGE, strict=True):
        HARMS[harm](root / name)
    before = list(map(files.read_folder, roots))

    logged = await serve_a_month(data, services, clock)
    show_status(None, data, as_json=False)

    shown = capsys.readouterr()
    assert built.id in shown.out
    assert (built.root / ".archived").exists()
    for root, (name, _) in zip(roots, DAMAGE, strict=True):
        named = f"{root.name} is damaged: {name}"
        assert named in logged
        assert named in shown.err
        with pytest.raises(Unreadable, match=named):
            say_to_project(root.name, "/resume", data)
    assert list(map(files.read_folder, roots)) == before


async def test_a_newer_format_is_refused_and_no_byte_is_changed(built, services, clock, capsys):
    data, roots = built.engine.data.path, [copy_of(built, f"p-00000{n}") for n in range(3)]
    newer = json.dumps(json.loads((built.root / "project.json").read_text()) | {"format": 3, "new": 1}).encode()
    for root in roots[:2]:
        (root / "project.json").write_bytes(newer)
    for root, written in [(roots[1], {"units.json": b"{}"}), (roots[2], {"project.json": newer})]:
        changes = Changes(removed=["prd"], emptied=[], written=written, appended={})
        (root / "step.json").write_bytes(StepRecord(changes=changes, offsets={}).to_line())
    before = list(map(files.read_folder, roots))

    await serve_a_month(data, services, clock)
    show_status(None, data, as_json=False)

    assert capsys.readouterr().err.count("was written by a newer DevLoop: its format is 3") == 3
    for root in roots:
        with pytest.raises(NewerFormat):
            say_to_project(root.name, "Hello", data)
        with pytest.raises(NewerFormat):
            built.engine.data.folder(root.name).deliver(built.folder.messages()[0].but(id="new"))
    assert list(map(files.read_folder, roots)) == before


async def test_garbage_in_files_that_the_work_does_not_need_stops_nothing(built, services, capsys):
    data = built.engine.data
    for path in (built.root / "stream.log", built.root / "timeline.ndjson", data.company("local") / "spend.json"):
        HARMS["garbage"](path)

    async with running_engine(data.path, services) as engine:
        project = await Driver(engine, built.id).say("Wave too")
    show_status(built.id, data.path, as_json=False)

    assert [event["tag"] for event in project.events("project.shipped")] == ["shipped-v2-2"]
    assert "timeline.ndjson, line 1" in capsys.readouterr().err
