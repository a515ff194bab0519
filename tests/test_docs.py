"""The manual names all that the code offers, and its links lead somewhere."""

import re
from pathlib import Path
from typing import get_args

import pytest

from devloop.api import Hooks
from devloop.cli.main import app
from devloop.cli.settings import Settings, variable
from devloop.records import events
from devloop.records.state.project import BlockedReason
from devloop_plugins.commands import devloop_commands

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("settings.md", [variable(setting) for setting in Settings.model_fields.keys() - {"for_roles"}]),
        ("settings.md", [f"devloop {each.name or each.callback.__name__}" for each in app.registered_commands]),
        ("commands.md", [f"/{command.name}" for command in devloop_commands()]),
        ("commands.md", get_args(BlockedReason)),
        ("plugins.md", [name for name in vars(Hooks) if name.startswith("devloop_")]),
        ("architecture.md", sorted(events.NAMES)),
    ],
    ids=["settings", "subcommands", "commands", "stops", "hooks", "events"],
)
def test_nothing_is_undocumented(page, names):
    text = (ROOT / "docs" / page).read_text()

    assert names
    assert [name for name in names if not re.search(rf"`{re.escape(name)}[ `]", text)] == []


def test_every_link_leads_to_a_file_and_the_readme_lists_every_page():
    links = {page: re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text()) for page in PAGES}

    assert [(page.name, link) for page in PAGES for link in links[page] if not (page.parent / link).exists()] == []
    assert set(PAGES[1:]) <= {ROOT / link for link in links[PAGES[0]]}


def anchors(page):
    """Lists the names that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_to_a_section_leads_to_its_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#([^)\s]+)", page.read_text())

    assert [(file, name) for file, name in links if name not in anchors(page.parent / (file or page.name))] == []
