"""Writes the `README.md` of new software: the Architect's text, then what DevLoop knows for itself."""

from collections.abc import Sequence

from markdown_it import MarkdownIt

from devloop.documents import markdown as md
from devloop.records.design.model import Design, Setting

_DOCUMENTS = "[docs/PRD.md](docs/PRD.md) says what was asked for, and [docs/DESIGN.md](docs/DESIGN.md) how it is built."
_WAIVED_TESTS = "These tests failed and were set aside. `./test` still runs them, and fails while they do:"
_WAIVED_CASES = "These checks of the running software failed, and are no longer made:"


def render_readme(title: str, design: Design, needs: str, tests: Sequence[str], cases: Sequence[str]) -> bytes:
    """Renders the README. `tests` and `cases` are those that a person has waived."""
    known = [*_listed(_WAIVED_TESTS, tests), *_listed(_WAIVED_CASES, cases)]
    return md.document(
        [
            *_introduction(title, md.contained(design.readme)),
            "## Run",
            f"You need {md.inline(needs.rstrip('.'))}." if needs else "",
            *_running(design),
            _settings(design),
            "## Test",
            md.block("./test", "sh"),
            *(["## Known problems", *known] if known else []),
            "## More",
            _DOCUMENTS,
        ]
    )


def _listed(heading: str, names: Sequence[str]) -> list[str]:
    return [heading, "\n".join(f"- {md.code(name)}" for name in names)] if names else []


def _introduction(title: str, text: str) -> list[str]:
    """Puts a title above the text.

    The text's own title is kept; a lesser heading that only repeats the title is dropped.
    """
    tokens = MarkdownIt().parse(text)
    if tokens and tokens[0].type == "heading_open" and tokens[0].map:
        if tokens[0].tag == "h1":
            return [text]
        if tokens[1].content.casefold() == title.strip().casefold():
            text = "\n".join(text.split("\n")[tokens[0].map[1] :]).lstrip("\n")
    return [f"# {md.inline(title)}", text]


def _running(design: Design) -> list[str]:
    entry = design.unit(design.entry)
    match entry.runtime.kind:
        case "service":
            health = f" It is up once {md.code(f'GET {entry.runtime.health}')} answers." if entry.runtime.health else ""
            return [md.block("./run", "sh"), f"This installs the pinned packages and starts the service.{health}"]
        case "command":
            return [md.block("./run ARGUMENTS", "sh"), "This installs the pinned packages and runs the command."]
        case _:
            how = "This runs a script of your own that imports it:"
            return [f"This is a library, so there is nothing to start. {how}", md.block("./run SCRIPT", "sh")]


def _settings(design: Design) -> str:
    settings = _own_settings(design)
    set_by_run = {setting.name for setting in settings}
    settings += [
        setting
        for unit in design.units
        for setting in unit.runtime.env
        if setting.name not in set_by_run or (setting.name == "HOST" and setting.default)
    ]
    rows = {setting.name: _setting_row(setting) for setting in settings}
    return md.table(["Environment variable", "Default", "Meaning"], rows.values()) if rows else ""


def _own_settings(design: Design) -> list[Setting]:
    entry = design.unit(design.entry).runtime
    port = Setting(name="PORT", description="The port to listen on", default=str(entry.port or 8000))
    host = Setting(name="HOST", description="The address to listen on", default="127.0.0.1")
    data = Setting(name="DATA_DIR", description="Where data is kept; by default, beside `run`", default="data")
    stored = [data] if _may_store_data(design) else []
    return {"service": [port, host, *stored], "command": stored}.get(entry.kind, [])


def _may_store_data(design: Design) -> bool:
    has_storage = design.conventions.storage.strip(" .").lower() not in ("", "none")
    return has_storage or any(unit.exports.tables for unit in design.units) or "DATA_DIR" in design.model_dump_json()


def _setting_row(setting: Setting) -> list[str]:
    default = "none" if setting.default is None else md.code(setting.default) or "empty"
    return [md.code(setting.name), default, md.inline(setting.description) + (" (a secret)" if setting.secret else "")]
