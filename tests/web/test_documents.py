"""Every revision's pages and differences, and that no path leaves a project's folder."""

import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from devloop.store import files, layout
from devloop.store.files import read_folder
from devloop.web.differences import hunks
from tests.support.words import UNIT
from tests.web.support import PROJECTS


async def test_each_revision_is_served_as_it_was_written(api, past):
    documents = await api.all(f"{PROJECTS}/{past.id}/documents", limit=3)
    written = {
        ("prd", 2): read_folder(past.root / "prd") | {"PRD.md": (past.root / "PRD.md").read_bytes()},
        ("prd", 1): read_folder(past.root / "history/prd-rev-1"),
        ("sdd", 2): {name: (past.root / name).read_bytes() for name in ("sdd.html", "DESIGN.md")},
        ("sdd", 1): read_folder(past.root / "history/sdd-rev-1"),
    }

    assert [(each["kind"], each["rev"], each["current"]) for each in documents] == [(*k, k[1] == 2) for k in written]
    for document, tree in zip(documents, written.values(), strict=True):
        page = await api.get(document["url"])
        assert page.encode() == tree[document["url"].rpartition("/")[2]]
        assert await api.get(document["url"].rpartition("/")[0] + "/") == page
        for name in tree.keys() - {"prd.json", "sdd.json"}:
            async with api.http.get(URL(document["url"]).join(URL(name))) as reply:
                assert await reply.read() == tree[name], name


async def test_markup_is_text_in_every_page(api, past):
    site = f"{PROJECTS}/{past.id}/documents/prd/2"

    for page in ("product/original-req.html", "product/background.html"):  # a person's words, and a model's
        text = await api.get(f"{site}/{page}")
        assert "&lt;script&gt;window.ran=1" in text
        assert not re.search(r'<script>|<img|href="javascript', text)
    async with api.http.get(f"{site}/PRD.md") as reply:
        assert (reply.content_type, reply.headers["X-Content-Type-Options"]) == ("text/plain", "nosniff")


async def test_no_file_of_the_folder_is_served_as_it_lies_there(api, past):
    site = f"{PROJECTS}/{past.id}/documents/prd/2"
    for name in ("index.html", "assets/shell.js", "assets/search-index.js", "planted.html"):
        (past.root / "prd" / name).write_text("planted()")

    for name in ("index.html", "assets/shell.js", "assets/search-index.js"):
        assert "planted()" not in await api.get(f"{site}/{name}")
    await api.get(f"{site}/planted.html", 404)


async def test_no_spelling_of_a_path_reaches_another_file(api, past):
    project, up = f"{PROJECTS}/{past.id}", "../" * 5
    spellings = [up, up.replace("/", "%2F"), up.replace(".", "%2e"), up.replace("/", "%5C"), up.replace(".", "%252e")]
    names = [*(f"{way}api-token" for way in spellings), "../project.json", str(api.access.file), "index.html%00"]
    paths = [f"{base}/{file}" for file in names for base in (f"{project}/documents/prd/1", "/static")]
    paths += [f"{project}/units/..%2F..%2Fintegration/runs", f"{project}/units/*/runs", f"{PROJECTS}/p-*"]
    paths += [f"{project}/documents/..%2Fprd/1/index.html", f"{PROJECTS}/..%2Fprojects%2F{past.id}", f"{project}%0A"]

    for path in paths:
        async with api.http.get(URL(path, encoded=True)) as reply:
            assert reply.status in (400, 404), path
            assert api.access.token not in await reply.text()


@pytest.mark.parametrize(
    ("linked", "route"),
    [
        ("changelog.ndjson", "changelog"),
        ("timeline.ndjson", "timeline"),
        ("integration/runs", "runs"),
        (f"units/{UNIT}", "units"),
        ("history", "documents/prd/1/index.html"),
        ("prd/prd.json", "documents/prd/2/index.html"),
    ],
)
async def test_a_link_out_of_the_folder_is_not_followed(api, past, tmp_path, linked, route):
    (past.root / linked).symlink_to(shutil.move(past.root / linked, tmp_path / "outside"))

    assert "leads out of the project's folder" in (await api.get(f"{PROJECTS}/{past.id}/{route}", 409))["error"]


async def test_a_revision_that_is_not_there_is_named(api, past):
    shutil.rmtree(past.root / "history")

    assert "It has 2" in (await api.get(f"{PROJECTS}/{past.id}/documents/sdd/3/sdd.html", 404))["error"]
    assert "history/" in (await api.get(f"{PROJECTS}/{past.id}/diff", 404, kind="prd"))["error"]


async def test_the_difference_is_by_default_from_the_revision_before_the_latest(api, past):
    path = f"{PROJECTS}/{past.id}/diff"

    latest, first = await api.get(path, kind="prd"), await api.get(path, kind="sdd", rev=1)

    changed = [(h["heading"], line["op"], line["text"]) for h in latest["hunks"] for line in h["lines"]]
    assert (latest["base"], latest["rev"]) == (1, 2)
    assert ("Background", "removed", "A greeting is needed.") in changed
    assert any(op == "added" and text.startswith("Be polite.") for _, op, text in changed)
    added = "".join(f"{line['text']}\n" for line in first["hunks"][0]["lines"] if line["op"] == "added")
    assert added == (past.root / "history/sdd-rev-1/DESIGN.md").read_text()
    assert (await api.get(path, kind="prd", base=2))["hunks"] == []


def test_a_hunk_is_under_the_heading_above_its_change_and_code_holds_no_headings():
    old = "# Shop\n\n## The `cart`\n\n```\n# a comment\none\n```\n\n## Next\n"

    [hunk] = hunks(old, old.replace("one", "two"))

    assert hunk.heading == "The cart"
    assert [(line.op, line.text) for line in hunk.lines if line.op != "same"] == [("removed", "one"), ("added", "two")]


@given(*[st.lists(st.sampled_from(["a\n", "b\n", "# c\n", "d\u2028e\n"]))] * 2)
def test_taking_away_and_adding_what_the_hunks_say_gives_the_new_lines(old, new):
    lines = [line for hunk in hunks("".join(old), "".join(new)) for line in hunk.lines]
    removed, added = ([f"{line.text}\n" for line in lines if line.op == op] for op in ("removed", "added"))

    assert (sorted(old + added), bool(lines)) == (sorted(new + removed), old != new)


async def test_a_screenshot_is_served_by_its_run_and_name(api, past):
    run = "run-int-20260513-0001"
    files.replace(past.root / layout.screenshot(run, "1.png"), b"\x89PNG\xff")

    async with api.http.get(f"{PROJECTS}/{past.id}/runs/{run}/screenshots/1.png") as reply:
        assert (reply.content_type, await reply.read()) == ("image/png", b"\x89PNG\xff")
    await api.get(f"{PROJECTS}/{past.id}/runs/{run}/screenshots/2.png", 404)
    await api.get(f"{PROJECTS}/{past.id}/runs/{run}/screenshots/project.json", 400)
