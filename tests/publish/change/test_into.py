"""`devloop run --into` on a repository with code, as a person types it."""

import re
import shlex
from pathlib import Path

import pytest

from devloop.cli.into.folder import examine
from devloop.records.state.project import NewProject
from devloop.store import files
from devloop.testing import library
from tests.cli.conftest import devloop, settings  # noqa: F401
from tests.publish import people
from tests.publish.people import git
from tests.publish.test_into import line_after


@pytest.mark.parametrize(
    ("names", "is_change"),
    [(["README.md", "LICENSE", ".github/x.yml"], False), (["README.md", "a.py"], True), (["readme/a.md"], True)],
)
async def test_only_a_repository_with_other_code_gets_a_change(tmp_path, names, is_change):
    people.commit(people.init(tmp_path / "ours"), dict.fromkeys(names, "x"))

    folder = await examine(tmp_path / "ours", tmp_path / "data")

    assert folder.link(NewProject(text="x", owner="ann")).is_new != is_change


@pytest.mark.extended
async def test_the_change_is_put_on_a_branch_and_nothing_of_the_persons_is_touched(devloop, script, tmp_path):  # noqa: F811
    library.script_the_fix(script)
    folder, runs = library.Library.create(tmp_path / "my slugs").path, tmp_path / "cache" / "reports"
    git(folder, "tag", "--annotate", "--message", "Ours", "v1.0")
    (folder / "staged").write_text("Staged")
    git(folder, "add", "staged")
    (folder / library.CODE_PATH).write_text("Half written")

    def theirs():
        there = files.read_folder(folder)
        return {path: there[path] for path in there if not path.startswith((".git/objects", ".git/refs", ".git/logs"))}

    before, main = theirs(), git(folder, "rev-parse", "main")

    built = await devloop("run", library.ISSUE, "--into", folder, DEVLOOP_CACHE_DIR=runs.parent)

    branch = "devloop/" + re.search(r"p-[a-z0-9]{6}", built.out)[0]
    assert (built.code, built.err, theirs()) == (0, "", before)
    assert set(people.refs(folder)) == {"main", "v1.0", branch}
    assert git(folder, "rev-parse", "main", f"{branch}^") == f"{main}\n{main}"
    assert "uncommitted edits are not part of the base" in built.out
    assert f"Baseline of main at {main[:7]}: 2 passed, 0 failed" in built.out
    assert '+    return re.sub(r"[^a-z0-9]+"' in git(folder, *shlex.split(line_after("See the diff: ", built))[1:])
    text = Path(line_after("The pull request's text: ", built)).read_text()
    assert text.startswith(f"# {library.PLAN.title}")
    assert text in built.out

    kept = files.read_folder(runs)
    assert (await devloop("check", folder, DEVLOOP_CACHE_DIR=runs.parent)).code == 0
    assert files.read_folder(runs) == kept
    assert len(list(runs.with_name("environments").glob("*/"))) == 1
