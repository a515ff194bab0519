"""The data folder: one owner, its projects, and the account's spending."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from devloop.records.errors import UsageError
from devloop.store.data_dir import DataDir, DataDirBusy
from devloop.store.git import Repository
from devloop.store.ledger import Ledger

OWNER = """
import sys
from pathlib import Path
from devloop.store.data_dir import DataDir

with DataDir(Path(sys.argv[1])).owned():
    print(flush=True)
    sys.stdin.read()
"""


def test_a_second_owner_is_refused_until_the_first_is_dead(data):
    with subprocess.Popen(
        [sys.executable, "-c", OWNER, data.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as it:
        it.stdout.readline()
        assert data.has_owner()
        with pytest.raises(DataDirBusy, match="--data-dir"), data.owned():
            pass
        it.kill()

    assert not data.has_owner()
    with data.owned():
        assert DataDir(data.path).has_owner()


def test_an_owner_that_fails_lets_go(data):
    with pytest.raises(KeyError), data.owned():
        raise KeyError

    assert not data.has_owner()


def test_a_new_data_folder_is_private_and_asking_about_it_creates_nothing(data):
    assert (data.has_owner(), data.project_ids(), data.take_wake_requests(), data.path.exists()) == (
        False,
        [],
        [],
        False,
    )

    with data.owned():
        assert data.path.stat().st_mode & 0o777 == 0o700


def test_a_file_in_its_place_is_named_in_the_error(data):
    data.path.write_text("mine")

    with pytest.raises(UsageError, match=f"Can't use {data.path}"), data.owned():
        pass
    assert data.path.read_text() == "mine"


async def test_a_moved_data_folder_works_where_it_now_is(data, store, tmp_path):
    project_id = store.state.project.id
    moved = DataDir(data.path.rename(tmp_path / "restored [1] 庫"))

    folder = moved.folder(project_id)
    (folder.root / "file").touch()

    assert moved.find("issue-7") == project_id
    assert folder.snapshot().project.root_path == str(moved.path / "companies/local/projects" / project_id)
    assert await Repository(folder.root).commit(["file"], "after the move", "coder")
    assert not data.path.exists()


@pytest.mark.parametrize("project_id", ["p-zzzzzz", "p-*", "*", "", "../projects/{id}", "{id}/", "{id}\n"])
def test_only_a_projects_exact_id_finds_it(data, store, project_id):
    with pytest.raises(UsageError, match="There is no project"):
        data.folder(project_id.format(id=store.state.project.id))


def test_a_project_whose_first_step_never_began_does_not_exist(data):
    data.new_folder("local", "issue-8").root.mkdir(parents=True)

    assert (data.project_ids(), data.find("issue-8")) == ([], None)


def test_a_bell_that_cannot_be_removed_is_still_heard(data):
    (data.path / "bells" / "p-aaaaaa").mkdir(parents=True)
    assert data.take_wake_requests() == ["p-aaaaaa"]


def test_wake_requests_are_taken_once(data):
    for project_id in ("p-aaaaaa", "p-bbbbbb", "p-aaaaaa"):
        data.request_wake(project_id)

    assert sorted(data.take_wake_requests()) == ["p-aaaaaa", "p-bbbbbb"]
    assert data.take_wake_requests() == []


def test_the_days_spending_adds_up_over_threads_and_restarts_and_begins_again_next_day(tmp_path):
    today, tomorrow, ledger = date(2026, 5, 13), date(2026, 5, 14), Ledger(tmp_path / "spend.json")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(ledger.add, [today] * 20, [5] * 20))

    restarted = Ledger(tmp_path / "spend.json")
    assert (restarted.spent(today), restarted.spent(tomorrow)) == (100, 0)
    restarted.add(tomorrow, 7)
    assert restarted.spent(tomorrow) == 7
