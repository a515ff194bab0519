"""The moments at which a crash can leave something different behind: before each change to a file, and each git call.

Python's audit hooks report them, so no way of writing goes unseen. The local GitHub is in this process and stores each
effect of a call, so the moments before and after every effect are among them.
"""

import os
import sys
import threading
from contextlib import contextmanager
from functools import cache

from devloop.store import files

_CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.chmod", "os.symlink", "os.link"}
_one_at_a_time = threading.RLock()
_watchers = []


@contextmanager
def before_each_moment(folder, watch):
    """While `watch` runs, with words for what is about to happen, every other thread stops at its own next moment."""
    _listen()
    _watchers.append((f"{folder}/", watch))
    try:
        yield
    finally:
        _watchers.clear()


@cache
def is_draft(path):
    """Of a file that is being replaced."""
    return files.UNFINISHED.fullmatch(path.rpartition("/")[2]) or path.endswith("github/world.new")


@cache
def _listen():
    sys.addaudithook(_on_event)  # for good: a hook can't be removed


def _on_event(event, arguments):
    if _watchers and (words := _describe(event, arguments, _watchers[0][0])):
        with _one_at_a_time:
            for _, watch in _watchers:
                watch(words)


def _describe(event, arguments, folder):
    if event == "subprocess.Popen":
        words = [os.fsdecode(word) for word in arguments[1]]
        if "git" in words:
            plain = [word for word in words[words.index("git") :] if word[:1] not in "-/" and "=" not in word]
            return " ".join(plain[:3])
    elif event in _CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        path = str(arguments[1] if event == "os.rename" else arguments[0])
        if is_draft(path) or isinstance(arguments[0], int):
            return None  # a draft counts when it is renamed, and a descriptor when it was opened
        if path.startswith(folder) or not path.startswith("/"):  # a bare name is of a folder that is being removed
            return f"{event.removeprefix('os.')} {path.removeprefix(folder)}"
    return None
