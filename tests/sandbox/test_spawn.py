import asyncio
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from devloop.records.errors import EnvironmentFault
from devloop.sandbox import child as children
from devloop.sandbox.bubblewrap import Bubblewrap
from devloop.sandbox.isolation import WORK, Mounts
from devloop.sandbox.trees import write_tree
from devloop.sandbox.workspace import MountedWorkspace
from tests.sandbox.test_workspace import assert_the_holder_ends, open_workspace

pytestmark = pytest.mark.usefixtures("long_way")

HOLDER = "flock /work/lock setsid sh -c 'echo held; sleep 999' &"


def shell(workspace, script, folders=()):
    return workspace.spawn(["bash", "--posix", "-c", script], folders=folders, env=lambda port: {"WAY_OUT": str(port)})


async def test_a_program_talks_on_its_streams_and_reaches_the_listener(either_sandbox, tmp_path):
    script = "read -r word; echo $word > /dev/tcp/127.0.0.1/$WAY_OUT; echo oops >&2; ls -A; pwd; cat"
    async with shell(open_workspace(either_sandbox, tmp_path), script) as child:
        child.stdin.write(b"hello\n")
        assert await child.stdout.readline() == f"{child.cwd}\n".encode()
        with child.listener.accept()[0] as connection:
            assert connection.recv(100) == b"hello\n"
    assert child.stderr() == "oops\n"
    assert child.paths.keys() == {"/work"}


def test_a_program_does_not_begin_for_a_devloop_that_has_died_but_still_holds_its_output(tmp_path):
    launch = Bubblewrap().launch(Mounts({WORK: tmp_path}), ["touch", "began"], tmp_path)

    ended = subprocess.run(launch.argv, stdin=subprocess.DEVNULL, capture_output=True)

    assert (ended.stdout, list(tmp_path.iterdir())) == (b"\0", [])


DEVLOOP_WITH_A_PROGRAM = """
import asyncio, pathlib, sys
from devloop.sandbox import bubblewrap, isolation, process

async def main(kind, folder):
    chosen = bubblewrap.Bubblewrap() if kind == "bubblewrap" else isolation.NoIsolation()
    argv = ["flock", "lock", "sh", "-c", "echo held; sleep 120"]
    async with process.running(chosen.launch(isolation.Mounts({isolation.WORK: folder}), argv, folder)) as program:
        while not str(program.stdout):
            await asyncio.sleep(0.02)
        print(program.stdout, flush=True)
        await asyncio.sleep(120)

asyncio.run(main(sys.argv[1], pathlib.Path(sys.argv[2])))
"""


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
async def test_a_program_ends_with_a_devloop_that_is_killed(kind, tmp_path):
    argv = [sys.executable, "-c", DEVLOOP_WITH_A_PROGRAM, kind, tmp_path]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as devloop:
        assert devloop.stdout.readline() == b"held\n"
        devloop.kill()

    await assert_the_holder_ends(tmp_path)


async def test_it_reaches_no_other_port_and_writes_only_in_the_draft(sandbox, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        reach = f"echo > /dev/tcp/127.0.0.1/{ours.getsockname()[1]}"
        tries = [reach, "touch here", "touch /usr/bin/a", "touch /a", "touch /work/a"]
        script = "; ".join(f"({attempt}); echo $?" for attempt in tries)
        async with shell(open_workspace(sandbox, tmp_path), script) as child:
            assert (await child.stdout.read()).split() == [b"1", b"1", b"1", b"1", b"0"]


async def test_only_its_shells_start_in_the_draft_and_get_its_variables(either_sandbox, tmp_path):
    write_tree(tmp_path / "draft", {"a.py": b""})
    mounts = Mounts({WORK: tmp_path / "draft"}, env={"IMPORTS": "the draft"})
    script = """ls; echo "[$IMPORTS]"; bash -c 'ls; echo $IMPORTS; cd /; bash -c pwd'"""
    async with (
        either_sandbox._isolation.joined() as isolation,
        shell(MountedWorkspace(isolation, lambda: mounts), script) as child,
    ):
        assert await child.stdout.read() == b"[]\na.py\nthe draft\n/\n"
    assert child.stderr() == ""


async def test_its_own_folders_are_shown_read_only_wherever_they_are(sandbox, tmp_path):
    write_tree(tmp_path / "tool", {"run": b'#!/bin/sh\ncat "$1"; touch "$0" || echo refused'})
    argv, folders = [str(tmp_path / "tool/run"), __file__], [tmp_path / "tool", Path(__file__).parent]
    async with open_workspace(sandbox, tmp_path).spawn(argv, folders=folders, env=lambda _: {}) as child:
        assert await child.stdout.read() == Path(__file__).read_bytes() + b"refused\n"


@pytest.mark.parametrize(
    ("script", "story"),
    [
        ("cat; echo eof >> /work/story", ["eof"]),
        ("trap 'sleep 0.1; echo term >> /work/story; exit' TERM; while :; do sleep 0.05; done", ["term"]),
        ("trap 'echo deaf >> /work/story' TERM; while :; do sleep 0.05; done", ["deaf"]),
    ],
)
async def test_it_is_asked_then_told_then_made_to_end(sandbox, tmp_path, monkeypatch, script, story):
    monkeypatch.setattr(children, "TERM_AFTER_S", 1.5)
    monkeypatch.setattr(children, "KILL_AFTER_S", 3)
    async with shell(open_workspace(sandbox, tmp_path), f"{HOLDER} {script}") as child:
        assert await child.stdout.readline() == b"held\n"
    assert (tmp_path / "draft/story").read_text().split() == story
    await assert_the_holder_ends(tmp_path / "draft")


async def test_cancelling_the_wait_for_its_end_kills_it(sandbox, tmp_path):
    leaving = asyncio.Event()

    async def use():
        async with shell(open_workspace(sandbox, tmp_path), f"trap '' TERM; {HOLDER} sleep 999") as child:
            await child.stdout.readline()
            leaving.set()

    task = asyncio.create_task(use())
    await leaving.wait()
    task.cancel()
    await asyncio.wait([task])
    await assert_the_holder_ends(tmp_path / "draft")


async def test_a_sandbox_that_cannot_be_built_is_the_environments_fault(sandbox, tmp_path):
    with pytest.raises(EnvironmentFault, match=r"did not start.*missing"):
        async with shell(open_workspace(sandbox, tmp_path), "true", [tmp_path / "missing"]):
            pass
