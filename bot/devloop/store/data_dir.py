"""Finds the projects in the data folder, and holds the lock that makes one process their owner."""

import os
import re
import secrets
import string
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from devloop.records.base import digest
from devloop.records.errors import UsageError
from devloop.records.state.project import Project
from devloop.store import files, layout
from devloop.store.folder import ProjectFolder

PROJECT_ID = re.compile(r"p-[a-z0-9]{6}")
_WAKE_REQUESTS = "bells"


class DataDirBusy(UsageError):
    """Another process owns the data folder."""


class NoSuchProject(UsageError):
    """No project has that id."""

    def __init__(self, project_id: str, data_path: Path) -> None:
        super().__init__(f"There is no project {project_id} in {data_path}. `devloop status` lists them.")
        self.project_id = project_id


class DataDir:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()

    @contextmanager
    def owned(self) -> Iterator[None]:
        lock = FileLock(self.path / "owner.lock")
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire(timeout=0.5)  # `has_owner` takes it for an instant
        except Timeout:
            raise DataDirBusy(f"Another DevLoop is using {self.path}. Stop it, or choose another --data-dir.") from None
        except OSError as error:
            raise UsageError(f"Can't use {self.path} as the data folder: {error.strerror}.") from None
        try:
            yield
        finally:
            lock.release()

    def has_owner(self) -> bool:
        if not (self.path / "owner.lock").exists():
            return False
        try:
            with FileLock(self.path / "owner.lock", blocking=False):
                return False
        except Timeout:
            return True

    def company(self, company_id: str) -> Path:
        return self.path / "companies" / company_id

    @property
    def repositories(self) -> Path:
        return self.path / "repositories"

    def repository(self, key: str) -> Path:
        """Returns the folder of the object store that all projects on one repository share."""
        return self.repositories / f"{digest(os.fsencode(key)).removeprefix('sha256:')}.git"

    def objects(self, project: Project) -> Path:
        """Returns the folder of a project's object store, which is in its own folder if it has no linked repository."""
        if project.repository:
            return self.repository(project.repository)
        return self.company(project.company_id) / "projects" / project.id / layout.OBJECTS / f"{project.id}.git"

    def scan(self) -> Iterator[os.DirEntry[str]]:
        """Yields every project folder, even before its first step has ended. Paths would cost ten times as much."""
        for parent in self._project_parents():
            with suppress(OSError), os.scandir(parent) as entries:
                yield from (entry for entry in entries if PROJECT_ID.fullmatch(entry.name))

    def project_ids(self) -> list[str]:
        return [folder.root.name for folder in self.folders()]

    def folders(self) -> list[ProjectFolder]:
        roots = map(Path, sorted(entry.path for entry in self.scan()))
        return [ProjectFolder(root) for root in roots if was_created(root)]

    def folder(self, project_id: str) -> ProjectFolder:
        if root := self._root(project_id):
            return ProjectFolder(root)
        raise NoSuchProject(project_id, self.path)

    def find(self, origin_key: str) -> str | None:
        claim = self._claim(origin_key)
        return claim.read_text() if claim.exists() and self._root(claim.read_text()) else None

    def new_folder(self, company_id: str, origin_key: str | None) -> ProjectFolder:
        while True:
            project_id = "p-" + "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(6))
            if not any((parent / project_id).exists() for parent in self._project_parents()):
                break
        if origin_key:
            files.replace(self._claim(origin_key), project_id.encode())
        return ProjectFolder(self.company(company_id) / "projects" / project_id)

    def forget_origin(self, origin_key: str, project_id: str) -> None:
        if (claim := self._claim(origin_key)).exists() and claim.read_text() == project_id:
            claim.unlink()

    def request_wake(self, project_id: str) -> None:
        """Tells the owner, which is another process, that a project has a message."""
        files.replace(self.path / _WAKE_REQUESTS / project_id, b"")

    def take_wake_requests(self) -> list[str]:
        """Returns the ids of the projects that other processes have asked to wake, and forgets them."""
        requests = list(self.path.glob(f"{_WAKE_REQUESTS}/p-*"))
        for request in requests:
            with suppress(OSError):  # then it is taken again, which costs a look and loses no message
                request.unlink()
        return [request.name for request in requests]

    def _root(self, project_id: str) -> Path | None:
        if not PROJECT_ID.fullmatch(project_id):
            return None
        return next(filter(was_created, (parent / project_id for parent in self._project_parents())), None)

    def _project_parents(self) -> Iterator[Path]:
        return (company / "projects" for company in self.path.glob("companies/*"))

    def _claim(self, origin_key: str) -> Path:
        return self.path / "origins" / digest(origin_key).removeprefix("sha256:")


def was_created(root: Path) -> bool:
    """Says whether the first step has ended. A project that has lost `project.json` since is damaged, not gone."""
    return os.path.exists(root / layout.PROJECT) or os.path.exists(root / ".git")  # noqa: PTH110 - Path's can raise
