"""A person with a clone and the git command."""

import os
import subprocess
from pathlib import Path

_IDENTITY = {f"GIT_{who}_{what}": "ann" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def git(folder, *args, **env):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **_IDENTITY, **env}
    done = subprocess.run(["git", "-C", folder, *args], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def init(folder, *options):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--template=", "--initial-branch=main", *options)
    return folder


def commit(folder, files, message="A change", **env):
    """None as a file's text deletes it."""
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_text(text)
    git(folder, "add", "--", *files)
    git(folder, "commit", "--quiet", "--message", message, **env)
    return git(folder, "rev-parse", "HEAD")


def refs(folder):
    """The commit of each branch and tag."""
    layout = "--format=%(refname:lstrip=2) %(*objectname) %(objectname)"
    lines = git(folder, "for-each-ref", layout, "refs/heads", "refs/tags")
    return dict(line.split()[:2] for line in lines.splitlines())


def is_ancestor(folder, ancestor, commit):
    return not git(folder, "rev-list", "-1", ancestor, "--not", commit)


class Person:
    """Each action starts from what the remote has now, and pushes."""

    def __init__(self, clone, remote):
        self.clone = init(clone)
        git(clone, "remote", "add", "origin", remote)

    def __call__(self, *args):
        return git(self.clone, *args)

    def on(self, branch):
        self("fetch", "--quiet", "--prune", "origin")
        if self("for-each-ref", f"refs/remotes/origin/{branch}"):
            self("switch", "--quiet", "--force-create", branch, f"origin/{branch}")

    def push(self, *options):
        self("push", "--quiet", *options, "origin", "HEAD")
        return self("rev-parse", "HEAD")

    def commit(self, files, branch="main"):
        self.on(branch)
        commit(self.clone, files)
        return self.push()

    def merge(self, branch, how, *, delete=False):
        """As a forge's three buttons do."""
        self.on("main")
        if how == "merge":
            self("merge", "--no-ff", "--no-edit", f"origin/{branch}")
        elif how == "squash":
            self("merge", "--squash", f"origin/{branch}")
            self("commit", "--allow-empty", "--message", "All of it")
        else:
            self("rebase", "--force-rebase", "main", f"origin/{branch}")
            self("switch", "--force-create", "main")
        self.push()
        if delete:
            self("push", "origin", f":{branch}")
