import asyncio
import fcntl
import socket
import sys
from pathlib import Path

import pytest

from devloop.api import Toolchain
from devloop.environments.toolchains import find_toolchains
from devloop.sandbox.isolation import WORK, Mounts
from devloop.sandbox.process import MAX_OUTPUT
from devloop.sandbox.workspace import MountedWorkspace

pytestmark = pytest.mark.usefixtures("long_way")

# It holds the lock for as long as it lives.
HOLDER = "flock lock sh -c 'touch held; sleep 999' & until [ -e held ]; do sleep 0.01; done"


def open_workspace(sandbox, root):
    return sandbox.workspace(root / "draft")


@pytest.fixture(scope="module")
def toolchains():
    return find_toolchains({"PATH": "", "HOME": str(Path.home())})


@pytest.fixture
def with_python(sandbox, toolchains, tmp_path):
    """Gives a workspace in which `$PYTHON` is DevLoop's own interpreter, as a recipe is shown it."""
    shown = [toolchains.mounts, Toolchain([], {"PYTHON": str(toolchains.own_python())})]
    return MountedWorkspace(sandbox._isolation, lambda: Mounts({WORK: tmp_path}, toolchains=shown))


async def assert_the_holder_ends(draft):
    with (draft / "lock").open() as lock:
        async with asyncio.timeout(60):
            while True:
                try:
                    return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    await asyncio.sleep(0.01)


async def test_the_draft_is_kept(either_sandbox, tmp_path):
    await either_sandbox.check()
    workspace = open_workspace(either_sandbox, tmp_path)
    await workspace.run("cat > /work/mine", stdin=b"kept")
    result = await workspace.run("cd /; cat /work/mine; exit 3")
    assert (result.exit_code, result.output) == (3, "kept")
    assert (tmp_path / "draft/mine").exists()


@pytest.mark.parametrize("path", ["/usr/bin/new", "/etc/hosts", "/new"])
async def test_all_else_is_read_only(sandbox, tmp_path, path):
    assert "Read-only file system" in (await open_workspace(sandbox, tmp_path).run(f"echo > {path}")).output


async def test_the_bots_files_and_variables_are_out_of_reach(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("BOT_KEY", "canary-variable")
    (tmp_path / "key").write_text("canary-file")
    result = await open_workspace(sandbox, tmp_path).run(f"env; cat /proc/*/environ /proc/*/cmdline {tmp_path}/key")
    assert "HOME=/tmp" in result.output
    assert "No such file" in result.output
    assert "canary" not in result.output


async def test_even_without_isolation_the_bots_variables_are_not_passed_on(either_sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("BOT_KEY", "canary")
    assert (await open_workspace(either_sandbox, tmp_path).run('echo "[$BOT_KEY]"')).output == "[]\n"


async def test_a_listener_outside_is_out_of_reach(sandbox, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = await open_workspace(sandbox, tmp_path).run(f"echo > /dev/tcp/localhost/{listener.getsockname()[1]}")
    assert "Connection refused" in result.output


async def test_the_hosts_packages_are_not_importable(with_python, toolchains):
    for python in set(toolchains.programs.values()):
        is_the_systems = python.parent == Path("/usr/bin")  # whose programs need the distribution's packages
        for module in ["pydantic"] if is_the_systems else ["pydantic", "pip"]:
            assert f"No module named '{module}'" in (await with_python.run(f"{python} -c 'import {module}'")).output
    version = await with_python.run("$PYTHON -c 'import sqlite3, ssl, sys; print(sys.version)'")
    assert version.output == f"{sys.version}\n"


async def test_waiting_on_standard_input_ends_at_once(either_sandbox, tmp_path):
    result = await open_workspace(either_sandbox, tmp_path).run("read line; echo went on")
    assert (result.output, result.timed_out) == ("went on\n", False)


async def test_a_background_process_ends_with_its_command(either_sandbox, tmp_path):
    assert not (await open_workspace(either_sandbox, tmp_path).run(HOLDER)).timed_out
    await assert_the_holder_ends(tmp_path / "draft")


async def test_so_does_one_in_a_session_of_its_own(sandbox, tmp_path):
    assert not (await open_workspace(sandbox, tmp_path).run(f"setsid {HOLDER}")).timed_out
    await assert_the_holder_ends(tmp_path / "draft")


async def test_a_timeout_ends_every_process(either_sandbox, tmp_path):
    assert (await open_workspace(either_sandbox, tmp_path).run(f"{HOLDER}; wait", timeout_s=2)).timed_out
    await assert_the_holder_ends(tmp_path / "draft")


async def test_cancelling_ends_every_process(either_sandbox, tmp_path):
    call = asyncio.create_task(open_workspace(either_sandbox, tmp_path).run(f"{HOLDER}; wait"))
    while not (tmp_path / "draft/held").exists():
        await asyncio.sleep(0.01)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    await assert_the_holder_ends(tmp_path / "draft")


async def test_long_output_keeps_its_start_and_end(sandbox, tmp_path):
    output = (await open_workspace(sandbox, tmp_path).run("echo first; yes | head -c 5000000; echo last")).output
    assert (output[:5], output[-5:]) == ("first", "last\n")
    assert "bytes left out" in output
    assert len(output) < MAX_OUTPUT + 100


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("$PYTHON -c 'bytearray(3 * 2**30)'", "MemoryError"),
        ("$PYTHON -c \"open('big', 'w').truncate(2**30)\"", "File too large"),
        ("echo \0", "NUL"),
        ("echo " + "a" * 200_000, "longer than"),
    ],
    ids=["memory", "file", "nul", "length"],
)
async def test_a_command_past_a_limit_fails_and_says_why(with_python, command, message):
    result = await with_python.run(command)
    assert result.exit_code
    assert message in result.output


async def test_a_command_cannot_lock_the_next_one_out(sandbox, tmp_path):
    workspace = open_workspace(sandbox, tmp_path)
    await workspace.run("chmod 0 /work")
    assert (await workspace.run("pwd")).output == "/work\n"
