import pytest

from devloop.documents.readme import render_readme
from tests.documents.samples import APP, BOOKS, design


def readme(needs="", waived=(), **changes):
    return render_readme("Shelf", design(**changes), needs, waived, []).decode()


@pytest.mark.parametrize("text", ["Lends.", "# Shelf\n\nLends.", "\n# Shelf\r\n\r\nLends.\r\n", "## shelf\n\nLends."])
def test_there_is_one_title(text):
    assert readme(readme=text).startswith("# Shelf\n\nLends.\n\n## Run\n")


def test_a_service_is_described_with_its_port_and_every_units_settings():
    key = {"name": "MAIL_KEY", "description": "For reminders", "secret": True}
    text = readme("Python 3.11", units=[BOOKS | {"runtime": {"kind": "library", "env": [key]}}, APP])
    for part in [
        "You need Python 3.11.",
        "```sh\n./run\n```",
        "| `PORT` | `4100` |",
        "```sh\n./test\n```",
    ]:
        assert part in text
    assert "| `MAIL_KEY` | none | For reminders (a secret) |" in text


@pytest.mark.parametrize(
    ("storage", "tables", "is_listed"),
    [("", [], False), ("None.", [], False), ("One JSON file", [], True), ("", ["CREATE TABLE books (id)"], True)],
)
def test_the_data_folder_is_listed_only_if_something_is_stored(storage, tables, is_listed):
    conventions = {"framework": "flask", "errors": "none", "storage": storage}
    text = readme(conventions=conventions, units=[BOOKS | {"exports": {"tables": tables}}, APP])
    assert ("`DATA_DIR`" in text) == is_listed


@pytest.mark.parametrize(
    ("name", "declared", "shown"),
    [("HOST", "0.0.0.0", "0.0.0.0"), ("HOST", None, "127.0.0.1"), ("PORT", "1", "4100"), ("DATA_DIR", "/x", "data")],
)
def test_a_default_is_the_one_that_run_uses(name, declared, shown):
    runtime = APP["runtime"] | {"env": [{"name": name, "description": "Ours", "default": declared}]}
    assert f"| `{name}` | `{shown}` |" in readme(units=[BOOKS, APP | {"runtime": runtime}])


@pytest.mark.parametrize(("kind", "says"), [("command", "./run ARGUMENTS"), ("library", "./run SCRIPT")])
def test_other_entries_have_no_port(kind, says):
    text = readme(units=[BOOKS, APP | {"runtime": {"kind": kind, "start": "app"}}])
    assert says in text
    assert "PORT" not in text


def test_waived_tests_are_listed_only_if_there_are_some():
    assert "Known problems" not in readme()
    assert "- `test_books.py::test_add`" in readme(waived=["test_books.py::test_add"]).partition("Known problems")[2]


def test_code_in_the_architects_text_is_untouched():
    text = "Send `<token>` to <https://example.com>.\n\n```html\n<p>![x](y)</p>\n```"
    assert text in readme(readme=text)
