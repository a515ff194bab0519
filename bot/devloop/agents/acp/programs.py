"""Finds an agent's program, and the least of this machine that it needs in order to run."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from devloop.agents.acp.profiles import Profile
from devloop.api import EnvironmentFault


@dataclass(frozen=True)
class Installation:
    argv: Sequence[str]
    folders: Sequence[Path]


def find(profile: Profile, private: Sequence[Path] = ()) -> Installation:
    """Finds the program of a profile.

    Raises EnvironmentFault, with the fix. No folder that is shown to the agent may hold any of `private`.
    """
    name, *arguments = profile.command
    program, folders = _located(_which(name, profile))
    argv, folders = [str(program), *arguments], [*folders, *profile.folders]
    if shebang := _shebang(program):
        interpreter, its_folders = _located(_which(shebang[0], profile))
        argv, folders = [str(interpreter), *shebang[1:], *argv], [*folders, *its_folders]
    for folder in folders:
        _check_fit_to_show(folder, private, profile)
    return Installation(argv, [each for each in dict.fromkeys(folders) if not _is_inside_another(each, folders)])


def _which(name: str, profile: Profile) -> Path:
    if path := shutil.which(Path(name).expanduser()):
        return Path(path).absolute()
    where = "is no program" if "/" in name else "is not on PATH"
    raise EnvironmentFault(f"The agent {profile.name} can't start: {name} {where}.\n{profile.fix}")


def _located(link: Path) -> tuple[Path, list[Path]]:
    """Returns the path to start it by, and what it needs."""
    real, venv = link.resolve(), link.parent.parent.resolve()
    folders = [_package(real), *_libraries(real)]
    if not (venv / "pyvenv.cfg").exists():
        return real, folders
    # Python knows its environment by the link that it was started through, so each link on the way must hold.
    hop = link = venv / link.parent.name / link.name
    while hop.is_symlink():
        hop = hop.parent / hop.readlink()
        folders += [hop, *_libraries(hop)]
    return link, [venv, *folders]


def _libraries(program: Path) -> list[Path]:
    beside = program.parent.with_name("lib") if program.parent.name == "bin" else None
    return [beside] if beside and beside.is_dir() else []


def _package(program: Path) -> Path:
    """Returns the folder that holds a program's package.

    npm puts what a package needs beside it, anywhere up to the outermost node_modules.
    """
    return next((folder for folder in reversed(program.parents) if folder.name == "node_modules"), program)


def _shebang(program: Path) -> list[str]:
    with program.open("rb") as file:
        line = file.readline(256).decode(errors="replace")
    words = line.removeprefix("#!").split() if line.startswith("#!") else []
    if words and Path(words[0]).name == "env":
        return words[2:] if words[1:2] == ["-S"] else words[1:]
    return words


def _check_fit_to_show(folder: Path, private: Sequence[Path], profile: Profile) -> None:
    if not folder.exists():
        raise EnvironmentFault(f"The agent {profile.name} can't start: there is no {folder}.\nCorrect its `folders`.")
    if secret := next((path for path in private if path.resolve().is_relative_to(folder.resolve())), None):
        raise EnvironmentFault(
            f"The agent {profile.name} would be shown {folder}, which holds {secret}.\n"
            "Keep the agent in a folder of its own."
        )


def _is_inside_another(folder: Path, folders: Sequence[Path]) -> bool:
    return any(other in folder.parents for other in folders)
