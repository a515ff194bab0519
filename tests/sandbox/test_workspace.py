import asyncio
import fcntl
import socket
import sys

import pytest

from devloop.api import Packages
from devloop.sandbox.process import MAX_OUTPUT
from devloop.sandbox.trees import write_tree

PYTHON = [Packages(stack="python", pins=[])]
# It holds the lock for as long as it lives.
HOLDER = "flock lock sh -c 'touch held; sleep 999' & until [ -e held ]; do sleep 0.01; done"


def open_workspace(sandbox, root):
    write_tree(root / "a dep", {"store_db.py": b"NAME = 'store'"})
    write_tree(root / "suite", {"test_a.py": b"# the suite\n"})
    return sandbox.workspace(root / "draft", code={"store-db": root / "a dep"}, tests=root / "suite", packages=PYTHON)


async def assert_the_holder_ends(draft):
    with (draft / "lock").open() as lock:
        async with asyncio.timeout(60):
            while True:
                try:
                    return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    await asyncio.sleep(0.01)


async def test_the_draft_is_kept_and_it_and_the_dependencies_are_importable(either_sandbox, tmp_path):
    await either_sandbox.check()
    workspace = open_workspace(either_sandbox, tmp_path)
    await workspace.run("cat > /work/mine.py", stdin=b"from store_db import NAME")
    result = await workspace.run("cd /; python -c 'import mine; print(mine.NAME)'; cat /tests/*; ls /deps; exit 3")
    assert (result.exit_code, result.output) == (3, "store\n# the suite\nstore-db\n")
    assert (tmp_path / "draft/mine.py").exists()


@pytest.mark.parametrize("path", ["/tests/test_a.py", "/deps/store-db/new", "/packages/python/new", "/new"])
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
        connect = f"import socket; socket.create_connection(('localhost', {listener.getsockname()[1]}))"
        result = await open_workspace(sandbox, tmp_path).run("python", stdin=connect.encode())
    assert "ConnectionRefusedError" in result.output


async def test_the_hosts_packages_are_not_importable(sandbox, tmp_path):
    workspace = open_workspace(sandbox, tmp_path)
    for python in ("python", '"$(readlink -f "$(command -v python)")"'):
        for module in ("pydantic", "pip"):
            result = await workspace.run(f"{python} -c 'import {module}'")
            assert f"No module named '{module}'" in result.output
    assert (
        await workspace.run("python -c 'import sqlite3, ssl, sys; print(sys.version)'")
    ).output == f"{sys.version}\n"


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
        ("python -c 'bytearray(3 * 2**30)'", "MemoryError"),
        ("python -c \"open('big', 'w').truncate(2**30)\"", "File too large"),
        ("echo \0", "NUL"),
        ("echo " + "a" * 200_000, "longer than"),
    ],
    ids=["memory", "file", "nul", "length"],
)
async def test_a_command_past_a_limit_fails_and_says_why(sandbox, tmp_path, command, message):
    result = await open_workspace(sandbox, tmp_path).run(command)
    assert result.exit_code
    assert message in result.output


async def test_a_command_cannot_lock_the_next_one_out(sandbox, tmp_path):
    workspace = open_workspace(sandbox, tmp_path)
    await workspace.run("chmod 0 /work")
    assert (await workspace.run("pwd")).output == "/work\n"
