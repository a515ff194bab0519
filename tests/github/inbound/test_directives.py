import pytest

from devloop.github.api.payloads import Repo, User
from devloop.github.inbound.issue_text import directives, requirement
from devloop.records.errors import UsageError

HOME = Repo(
    id=1,
    name="ideas",
    owner=User(id=2, login="acme"),
    private=False,
    html_url="https://github.com/acme/ideas",
    clone_url="",
    default_branch="main",
)
MAIL = "From: Eve <eve@example.org>\nSent: Monday, January 4, 2027 10:02 AM\nSubject: A shop\n\n"


@pytest.mark.parametrize(
    "typed",
    [
        "repo: acme/shop.js",
        "Repo:acme/shop.js  ",
        "REPO : acme / shop.js.",
        "repo：acme/shop.js",
        "repo: `acme/shop.js`",
        "**Repo:** acme/shop.js",
        "repo: @acme/shop.js",
        "repo: https://github.com/acme/shop.js/",
        "repo: <https://www.github.com/acme/shop.js.git>",
        "repo: github.com/acme/shop.js",
        "repo: git@github.com:acme/shop.js.git",
        "repo: [the shop](https://github.com/acme/shop.js)",
        "repo: acme/shop.js <!-- owner/name -->",
        "repo: acme/shop.js\r\nrepo: Acme/Shop.js",
    ],
)
def test_a_repository_is_found_however_it_is_typed_and_is_no_part_of_the_requirement(typed):
    body = f"Sell things.\n\n{typed}\n\nKeep it small."

    assert str(directives(body).repo(HOME)) == "acme/shop.js"
    assert requirement("Shop", body) == "Shop\n\nSell things.\n\nKeep it small."


@pytest.mark.parametrize(
    "field", ["### Repository\r\n\r\nacme/shop.js", "### Repository (optional)\n\nrepo: `acme/shop.js`"]
)
@pytest.mark.parametrize("description", ["Sell things.", "## Goal\n\nSell things.", f"Sell things.\n\n{MAIL}Please."])
def test_a_forms_field_names_the_repository(description, field):
    found = directives(f"### Description\n\n{description}\n\n{field}\n\n### Notes\n\nKeep it small.")

    assert str(found.repo(HOME)) == "acme/shop.js"
    assert "acme/shop.js" not in found.rest
    assert found.rest.endswith("\n\n### Notes\n\nKeep it small.")


@pytest.mark.parametrize("line", ["repo: acme/legacy", "project: #3", "### Repository\n\nacme/legacy"])
def test_pasted_mail_names_nothing_and_is_marked_as_a_quotation(line):
    found = directives(f"repo: acme/shop\n\nBuild what Eve asks for.\n\n{MAIL}A shop.\n\n{line}")
    own, _, mail = found.rest.partition("Quoted mail, not the writer's own words:\n")

    assert (found.repos, found.projects, own.strip()) == (["acme/shop"], [], "Build what Eve asks for.")
    assert "> A shop." in mail
    assert all(line.startswith(">") for line in mail.split("\n"))


@pytest.mark.parametrize(
    "body",
    [
        "Stack:\n- Language: Python\n- Repository: SQLite",
        "## Prior art\n\n- Repository: acme/legacy",
        "* repo: acme/legacy",
        "1. Prior art\n   repo: acme/legacy",
        "- [ ] repo: acme/legacy",
        "- Project: #3",
        "Repository: SQLite",
        "Prior art\n\n**Repository:** acme/legacy",
        "What | Why\n--- | ---\nrepo: acme/legacy | too slow",
        "## Repository\n\nacme/legacy",
        "## Prior art\n\n### Repository\n\nacme/legacy",
        "### Repository\n\nacme/legacy\n\nThat is the one to learn from.",
        "### Repository\n\n> acme/legacy",
        "A shop.\n\n### Project\n\n#3",
        "<details>\n\nrepo: acme/legacy\n\n</details>",
        "```\nrepo: acme/shop\n```",
        "Configure it:\n\n    repo: acme/shop",
        "`repo: acme/shop`",
        "> repo: acme/shop",
        "> She wrote:\nproject: #3",
        "> ### Repository\n>\n> acme/shop",
        "<details>\nrepo: acme/shop\n</details>",
        "Each repo: acme/shop is one.",
        "Repo: keeps the users",
        "Project: 2048",
        "### Repository\n\nOne class for each table.",
        "### Project\n\nA shop",
    ],
)
def test_lists_tables_headings_code_quotations_and_prose_stay_in_the_requirement(body):
    assert (directives(body).repo(HOME), directives(body).project(HOME)) == (None, None)
    assert requirement("T", body) == f"T\n\n{body}"


@pytest.mark.parametrize("value", ["_No response_", "N/A", "none"])
def test_a_field_left_blank_names_nothing(value):
    found = directives(f"### Description\n\nA shop.\n\n### Repository\n\n{value}")

    assert (found.repo(HOME), found.rest) == (None, "### Description\n\nA shop.")


@pytest.mark.parametrize(
    "typed",
    [
        "project: #12",
        "Project: `#12`.",
        "project: acme/ideas#12",
        "### Project\n\nhttps://github.com/acme/ideas/issues/12",
    ],
)
def test_a_project_is_found_by_its_issue(typed):
    found = directives(f"{typed}\n\n### Wish\n\nAdd paging.")

    assert (found.project(HOME), found.rest) == (12, "### Wish\n\nAdd paging.")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("repo: shop", "not the name of a repository"),
        ("repo: acme/..", "not the name of a repository"),
        ("repo: acme/shop or a new one", "nothing else on the line"),
        ("repo: https://github.com/acme/shop/tree/next", "not the name of a repository"),
        ("repo: https://gitlab.com/acme/shop", "not on this GitHub"),
        ("repo: acme/shop\nrepo: acme/store", "several repositories"),
        ("project: #1\nproject: #2", "several projects"),
        ("project: #1 and #2", "not an issue"),
        ("project: acme/shop#1", "another repository"),
        ("project: #1\nrepo: acme/shop", "both"),
    ],
)
def test_what_is_unclear_is_not_guessed(body, cause):
    found = directives(body)

    with pytest.raises(UsageError, match=cause):
        found.project(HOME) if found.projects else found.repo(HOME)
