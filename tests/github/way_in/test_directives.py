import pytest

from devloop.github.payloads import Repo, User
from devloop.github.requirement import directives, requirement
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


@pytest.mark.parametrize(
    "typed",
    [
        "repo: acme/shop.js",
        "Repo:acme/shop.js  ",
        "REPOSITORY : acme / shop.js.",
        "repo：acme/shop.js",
        "repo: `acme/shop.js`",
        "**Repo:** acme/shop.js",
        "**Target repository**: acme/shop.js",
        "- repo: @acme/shop.js",
        "repo: https://github.com/acme/shop.js/",
        "repo: <https://www.github.com/acme/shop.js.git>",
        "repo: github.com/acme/shop.js",
        "repo: git@github.com:acme/shop.js.git",
        "repo: [the shop](https://github.com/acme/shop.js)",
        "repo: acme/shop.js <!-- owner/name -->",
        "repo: acme/shop.js\r\nrepo: Acme/Shop.js",
        "### Repository\r\n\r\nacme/shop.js",
        "### Repository (optional)\n\nrepo: acme/shop.js",
        "## Repo\n`acme/shop.js`",
    ],
)
def test_a_repository_is_found_however_it_is_typed_and_is_no_part_of_the_requirement(typed):
    body = f"Sell things.\n\n{typed}\n\nKeep it small."

    assert str(directives(body).repo(HOME)) == "acme/shop.js"
    assert requirement("Shop", body) == "Shop\n\nSell things.\n\nKeep it small."


@pytest.mark.parametrize(
    "body",
    [
        "```\nrepo: acme/shop\n```",
        "Configure it:\n\n    repo: acme/shop",
        "`repo: acme/shop`",
        "> repo: acme/shop",
        "> She wrote:\nproject: #3",
        "> ### Repository\n>\n> acme/shop",
        "<details>\nrepo: acme/shop\n</details>",
        "Each repo: acme/shop is one.",
        "Repository: keeps the users",
        "Project: 2048",
        "### Repository\n\nOne class for each table.",
        "### Project\n\nA shop",
    ],
)
def test_code_quotations_and_prose_stay_in_the_requirement(body):
    assert (directives(body).repo(HOME), directives(body).project(HOME)) == (None, None)
    assert requirement("T", body) == f"T\n\n{body}"


@pytest.mark.parametrize("value", ["_No response_", "N/A", "none"])
def test_a_field_left_blank_names_nothing(value):
    found = directives(f"A shop.\n\n### Repository\n\n{value}")

    assert (found.repo(HOME), found.rest) == (None, "A shop.")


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
    found = directives(f"{typed}\n\nAdd paging.")

    assert (found.project(HOME), found.rest) == (12, "Add paging.")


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
