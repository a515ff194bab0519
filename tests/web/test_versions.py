"""A version's files and diff, whatever they hold, and the text that is prepared for a page."""

import io
import zipfile

import pytest

from devloop.records.change.patch import LINK, File, Patch
from devloop.records.state.shipment import Shipment
from devloop.store import files, layout
from devloop.web.rendering import as_html, highlighted
from tests.support import words
from tests.web.support import MARKUP, PROJECTS, REQUIREMENT

TAG = "shipped-v2-2"
ODD = {
    "big.txt": b"line\n" * 300_000,
    "long.py": b"x = 1\n" * 6000,
    "image.png": b"\x89PNG\0",
    " spaced /caf\udce9\t.txt ": b"caf\xe9\r\n@@ -1 +1 @@\n\x0clast",
    "empty": b"",
    **{f"many/{number}.py": b"n = %d\n" % number for number in range(300)},
}


def text(pieces):
    return "".join(piece for _, piece in pieces)


async def test_odd_and_large_files_are_listed_compared_and_downloaded(api, past, engine):
    store, old = engine.object_store(past.state.project), past.shipped
    tests = past.file(words.tests_file()).encode()
    edited = past.file(words.code_file()).replace("def loud", "-- x\ndef loud").rstrip().encode()
    patch = await store.add_files(ODD | {"moved.py": tests, words.code_file(): edited})
    link = File(blob=await store.add_blob(b"../outside"), mode=LINK)
    patch = Patch(written=patch.written | {"link": link}, removed=[words.tests_file()])
    commit, shipment = await store.commit(old, patch, "Odd", "coder"), past.folder.read(layout.shipment(TAG), Shipment)
    files.replace(past.root / layout.shipment(TAG), shipment.but(change=shipment.change.but(commit=commit)).to_file())
    version = f"{PROJECTS}/{past.id}/versions/{TAG}"

    changed = {each["path"]: each for each in await api.all(f"{version}/changes")}
    [spaced] = [path for path in changed if "spaced" in path]
    diffs = {path: await api.get(f"{version}/diff", path=f"/{path}/") for path in changed if "many" not in path}

    assert len([path for path in changed if "many" in path]) == 300
    assert (changed["moved.py"]["status"], changed["moved.py"]["old_path"]) == ("renamed", words.tests_file())
    assert [(changed[path]["added"], diffs[path]["kind"]) for path in ("big.txt", "image.png", "long.py")] == [
        (None, "too_large"),
        (None, "binary"),
        (6000, "text"),
    ]
    assert (diffs["long.py"]["left_out"], diffs["empty"]["hunks"], diffs["moved.py"]["hunks"]) == (1000, [], [])
    assert [text(line["pieces"]) for line in diffs[spaced]["hunks"][0]["lines"]] == [
        "caf�",
        "@@ -1 +1 @@",
        "<U+000C>last",
    ]
    lines = [line for hunk in diffs[words.code_file()]["hunks"] for line in hunk["lines"] if line["op"] == "added"]
    assert [text(line["pieces"]) for line in lines] == ["-- x", "# ruff: noqa"]
    assert (await api.get(f"{version}/files", path="link")) | {"left_out": 0} == {
        "kind": "link", "entries": [], "lines": [[["", "../outside"]]], "left_out": 0
    }  # fmt: skip
    assert len((await api.get(f"{version}/files", path="many"))["entries"]) == 300
    for path in ("link/x", "..", "nothing"):
        await api.get(f"{version}/files", 404, path=path)
    await api.get(f"{PROJECTS}/{past.id}/versions/final-v9/download", 404)
    async with api.http.get(f"{version}/download") as reply:
        archive = zipfile.ZipFile(io.BytesIO(await reply.read()))
    assert archive.read(f"{past.id}-{TAG}/big.txt") == ODD["big.txt"]
    assert archive.getinfo(f"{past.id}-{TAG}/run").external_attr >> 16 & 0o100


async def test_with_no_app_there_is_no_repository_to_start_in(api):
    assert (await api.get("/api/devloop/repositories"))["items"] == []
    refusal = await api.post(REQUIREMENT, 400, json={"text": "Fix it.", "repository": "acme/shop"})
    assert "no GitHub App" in refusal["error"]


@pytest.mark.parametrize("path", ["a.py", "a.md", "a.ts", "a.html", "Makefile", "a.yaml", "a.rst", "a.unknown"])
def test_highlighting_keeps_every_line_and_character(path):
    source = '\n\ndef f():\n\t"""One\n\ntwo"""  # 注\n```python\nx = <b>1\n```\n\n'
    assert list(map(text, highlighted(path, source.encode()))) == source.split("\n")[:-1]


def test_markdown_holds_no_markup_of_its_writer_and_loses_no_text():
    html = as_html(f"{MARKUP} ![pixel](https://example.com/a.png) [here](/sign-out)\n\n[note]: kept")
    assert [each in html for each in ("<script", "<img", 'href="java', 'href="/', "[note]: kept")] == [0, 0, 0, 0, 1]
    assert (as_html(">" * 200 + " deep"), as_html("x" * 20_001)) == (None, None)
