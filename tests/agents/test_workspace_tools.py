import json

import pytest

from devloop.agents.workspace_tools import MAX_FILE_BYTES, workspace_tools
from devloop.api import Rejected
from devloop.sandbox.sandbox import Sandbox
from devloop.testing.scripted import reply, shell, submit, write
from tests.agents.support import DONE, FINISH, Agent


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def workspace(work):
    return Sandbox().workspace(work)


@pytest.fixture
def use(workspace):
    tools = {tool.name: tool for tool in workspace_tools(workspace)}
    return lambda name, **arguments: tools[name].run(tools[name].arguments(**arguments))


async def test_an_agent_writes_runs_and_submits(agent, workspace, work):
    first = reply(write("pkg/hi.sh", "echo 你好; exit 3\n"), shell("sh pkg/hi.sh"))
    assert await agent.ask(first, reply(write("last", ""), submit(DONE)), workspace=workspace) == DONE
    assert agent.requests[1].latest == "Written.\n你好\n[exit 3]"
    assert "→ write_file pkg/hi.sh\n→ shell sh pkg/hi.sh\n" in agent.meter.shown
    assert (work / "last").read_bytes() == b""


async def test_the_tools_take_under_400_tokens(workspace):
    agent = Agent()
    await agent.ask(FINISH, workspace=workspace)
    assert agent.requests[0].tools == ["shell", "read_file", "search", "write_file", "edit_file", "submit_done"]
    assert len(json.dumps(agent.requests[0].body["tools"][:5])) / 4 < 400


@pytest.mark.parametrize("path", ["-rf/-n", "a b/it's $(touch x) `y`;*.txt", "在庫/📦", "/work/absolute"])
async def test_paths_and_content_stay_text(use, work, path):
    content = "EOF\n'$(touch x)' \\n \0 %s\r\n"
    await use("write_file", path=path, content=content)
    assert (work / path.removeprefix("/work/")).read_bytes() == content.encode()
    assert await use("read_file", path=path) == content.removesuffix("\n")
    assert not (work / "x").exists()


async def test_an_edit_keeps_every_other_byte(use, work):
    rest = b"\xff\r\n" * 150_000
    (work / "f").write_bytes(b"a = 1\n" + rest)
    (work / "f").chmod(0o755)
    await use("edit_file", path="f", old="a = 1", new="a = '\\1'")
    assert (work / "f").read_bytes() == b"a = '\\1'\n" + rest
    assert (work / "f").stat().st_mode & 0o100


@pytest.mark.parametrize(
    ("old", "reason"), [("b", "not in"), ("", "is empty"), ("x", "the same"), ("aa", "more than once")]
)
async def test_an_edit_that_is_not_exact_changes_nothing(use, work, old, reason):
    (work / "f").write_text("aaa")
    with pytest.raises(Rejected, match=reason):
        await use("edit_file", path="f", old=old, new="x")
    assert (work / "f").read_text() == "aaa"


async def test_a_long_file_is_read_whole_page_by_page(use, work):
    lines = [f"line {number} of the file" for number in range(3000)]
    (work / "f").write_text("\n".join(lines) + "\n")
    read = []
    while (page := (await use("read_file", path="f", from_line=len(read) + 1)).split("\n"))[-1].startswith("["):
        read += page[:-1]
        assert page[-1] == f"[3000 lines in all; go on with from_line={len(read) + 1}]"
    assert read
    assert read + page == lines
    assert await use("read_file", path="f", from_line=3001) == "[the file has 3000 lines]"


async def test_what_cannot_be_read_or_written_is_explained(use, work):
    (work / "big").write_bytes(b"x" * (MAX_FILE_BYTES + 1))
    for path, reason in {"missing": "not a readable file", ".": "not a readable file", "big": "Use the shell"}.items():
        with pytest.raises(Rejected, match=reason):
            await use("read_file", path=path)
    with pytest.raises(Rejected, match="big/f"):
        await use("write_file", path="big/f", content="")


async def test_a_file_outside_the_sandbox_is_out_of_reach(use, work, tmp_path):
    (canary := tmp_path / "canary").write_text("secret")
    (work / "link").symlink_to(canary)
    for path in (str(canary), "../canary", "link"):
        with pytest.raises(Rejected, match="not a readable file"):
            await use("read_file", path=path)


async def test_long_output_is_trimmed_and_a_slow_command_is_stopped(use):
    output = await use("shell", command="seq 100000")
    assert len(output) < 12_200
    assert "grep or sed]\n1\n2\n" in output
    assert output.endswith("100000\n[exit 0]")
    assert await use("shell", command="sleep 600", timeout_s=1) == "[stopped after 1 s]"


async def test_a_command_that_no_shell_could_take_goes_back_to_the_model(workspace):
    agent = Agent()
    await agent.ask(reply(shell("echo \0"), shell("x" * 200_000)), FINISH, workspace=workspace)
    assert "NUL" in agent.requests[1].latest
    assert "write_file" in agent.requests[1].latest


async def test_part_of_a_file_is_read(use, work):
    (work / "f").write_text("a\nb\nc\nd\n")
    assert await use("read_file", path="f", from_line=2, lines=2) == "b\nc\n[4 lines in all; go on with from_line=4]"
    assert await use("read_file", path="f", from_line=3, lines=9) == "c\nd"


@pytest.mark.parametrize("path", ["pkg", "pkg/stroe.py"])
async def test_a_wrong_path_is_answered_with_what_is_there(use, work, path):
    (work / "pkg/pages").mkdir(parents=True)
    (work / "pkg/store.py").touch()
    with pytest.raises(Rejected, match=r"In pkg: pages/ store\.py"):
        await use("read_file", path=path)


async def test_search_names_file_and_line_and_skips_what_is_not_source(use, work):
    for path, text in {"a b/x.py": "one\nid = 42\n", "node_modules/y.js": "id = 1", "z.db": "\0id = 1"}.items():
        await use("write_file", path=path, content=text)
    assert await use("search", pattern=r"id = \d+") == "a b/x.py:2:id = 42"
    assert await use("search", pattern="(?i)ONE", path="a b/x.py") == "a b/x.py:1:one"
    assert await use("search", pattern="-v '$(touch x)'") == "No match."
    assert not (work / "x").exists()


async def test_a_search_that_finds_too_much_or_cannot_run_says_so(use, work):
    (work / "f").write_text("hit\n" * 5000)
    (work / "wide").write_text("hit" * 5000)
    found = (await use("search", pattern="hit", path="f")).split("\n")
    assert found[99:] == ["f:100:hit", "[there are more: narrow the pattern or the path]"]
    assert len(await use("search", pattern="hit", path="wide")) == 300
    assert "parenthesis" in await use("search", pattern="hit(")
    assert "No such file" in await use("search", pattern="hit", path="gone")


async def test_output_loses_its_colours_its_progress_bars_and_its_repeats(use):
    output = await use("shell", command=r"printf '\033[31mred\033[0m\r\n1%%\r99%%\n'; yes again | head -n 9000")
    assert output == "red\n99%\nagain\n[the same line 8999 more times]\n[exit 0]"


async def test_an_edit_can_replace_every_occurrence(use, work):
    (work / "f").write_text("a = a\n")
    await use("edit_file", path="f", old="a", new="b", all=True)
    assert (work / "f").read_text() == "b = b\n"
