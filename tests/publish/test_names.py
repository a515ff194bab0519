import pytest

from devloop.publish.host import has_code
from devloop.publish.names import belongs_to, free_folder, free_slug, has_a_proposal, next_branch


@pytest.mark.parametrize(
    ("names", "is_code"),
    [(["pyproject.toml"], True), (["README.md", "cmd/"], True), (["README.md", "LICENSE", ".github/"], False)],
)
def test_anything_but_a_readme_a_licence_and_dotfiles_is_code(names, is_code):
    assert has_code(names) is is_code


@pytest.mark.parametrize(
    ("title", "folder"),
    [
        ("在庫管理 API 📦", "devloop-issue-7-api"),
        ("在庫管理", "devloop-issue-7"),
        ("Café: ../a.lock @{x}", "devloop-issue-7-cafe-a-lock-x"),
        ("long " * 50, "devloop-issue-7" + "-long" * 8),
        ("Taken", "devloop-issue-7-taken-2"),
    ],
)
def test_any_title_gives_a_plain_and_free_folder_that_is_no_other_projects(title, folder):
    assert free_folder("issue-7", title, ["DevLoop-issue-7-taken/"]) == folder
    assert [belongs_to(root, f"{folder}/a") for root in (folder, ".", "devloop-issue")] == [True, False, False]


@pytest.mark.parametrize(
    ("ref", "branch"),
    [
        ("refs/heads/main", "devloop/issue-7"),
        ("refs/heads/devloop", "devloop-issue-7"),
        ("refs/heads/devloop/issue-7", "devloop/issue-7-2"),
        ("refs/heads/DevLoop/issue-7/mine", "devloop/issue-7-2"),
        ("refs/tags/issue-7", "devloop/issue-7-2"),
        ("refs/tags/issue-7/shipped-v1-1", "devloop/issue-7-2"),
    ],
)
def test_names_that_are_in_use_are_avoided(ref, branch):
    assert next_branch(free_slug("issue-7", [ref]), [ref], []) == branch


@pytest.mark.parametrize(
    ("refs", "is_proposed"),
    [
        (["heads/main", "heads/devloop/notes"], False),
        (["heads/devloop/issue-7-2"], True),
        (["heads/devloop-p-a1b2c3"], True),
        (["heads/devloop/issue-7-2", "tags/issue-7/abandoned"], False),
    ],
)
def test_only_a_branch_of_a_live_project_is_a_proposal(refs, is_proposed):
    assert has_a_proposal([f"refs/{ref}" for ref in refs]) is is_proposed
