"""Records which project an issue or a pull request belongs to, by its number."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from devloop.concurrency import finish_in_thread
from devloop.records.base import Maybe, Record
from devloop.store import files


class Owned(Record):
    project_id: str
    kind: Literal["project", "feedback", "bug", "pull_request"]
    bug_id: Maybe[str] = None


def remember(data_path: Path, repo_id: int, number: int, owned: Owned) -> None:
    """Records a thread. It blocks, as `look_up` does."""
    files.replace(_path(data_path, repo_id, number), owned.to_file())


def look_up(data_path: Path, repo_id: int, number: int) -> Owned | None:
    path = _path(data_path, repo_id, number)
    return Owned.model_validate_json(path.read_bytes()) if path.exists() else None


async def forget_threads(data_path: Path, project_id: str) -> None:
    def forget() -> None:
        for path in _path(data_path, 0, 0).parent.glob("*.json"):
            with suppress(FileNotFoundError, ValueError):  # a damaged one names no project
                if Owned.model_validate_json(path.read_bytes()).project_id == project_id:
                    path.unlink()

    await finish_in_thread(forget)


def _path(data_path: Path, repo_id: int, number: int) -> Path:
    return data_path / "github" / "threads" / f"{repo_id}-{number}.json"
