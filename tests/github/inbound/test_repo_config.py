import re
from pathlib import Path

import pytest

from devloop.github.api.link import Link
from devloop.github.inbound.repo_config import RepoConfig, read_config
from devloop.github.settings import Limits
from devloop.records.errors import UsageError
from devloop.records.state.project import Budgets

pytestmark = pytest.mark.usefixtures("held_build")

PATH = ".github/devloop.yml"
LIMITS = Limits(Budgets(retry_budget=4), ["openai:small", "openai:large"], require_approval=True)
SAMPLE = """label: build me
require_approval: yes
bug_issues: none
models:
  coder: openai:large
  default: openai:small
budgets:
  token_budget: 1.5M
"""


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE.encode(),
        SAMPLE.replace("\n", "  # why\r\n").encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("1.5M", "1,500,000").replace("yes", "True").replace("none", '"None"').encode(),
    ],
)
def test_a_file_is_read_however_it_was_saved(content):
    small = dict.fromkeys(["pm", "architect", "tester", "bug-triager", "reviewer"], "openai:small")

    assert read_config(content, LIMITS) == RepoConfig(
        label="build me",
        require_approval=True,
        bug_issues="none",
        models={**small, "coder": "openai:large"},
        budgets=Budgets(retry_budget=4, token_budget=1_500_000),
    )


@pytest.mark.parametrize("time", ["90000", "90s", "1 min 30 s", "1.5m"])
def test_a_time_is_written_as_in_a_comment(time):
    config = read_config(f"budgets:\n  agent_wallclock_ms: {time}".encode(), LIMITS)
    assert config.budgets.agent_wallclock_ms == 90_000


@pytest.mark.parametrize("text", ["", "# Nothing yet\n", "---\n", "label:\nmodels:\n"])
def test_an_empty_file_changes_nothing(text):
    assert read_config(text.encode(), LIMITS) == RepoConfig()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label: a\nrequire-approval: true", "line 2: .* Did you mean require_approval"),
        ("label: a\n\nlabel: b", "line 3: label is set twice"),
        ("label: [a, b]", "line 1: write one value"),
        ("label:a", "line 1: .*space after the colon"),
        ("bug_issues: all\nlabel:a\nmodels:", "line 2: .*space after the colon"),
        ("budgets:\n\ttoken_budget: 5", "line 2: .*not tabs"),
        ('label: "a\nbug_issues: all\n', "line 1: this is not YAML"),
        ("require_approval: false", "line 1: .*can't be switched off"),
        ("bug_issues: some", "line 1: .*none, notable, all"),
        ("models:\n  coder: openai:huge", "line 2: .*openai:small, openai:large"),
        ("models:\n  codr: openai:small", "line 2: .*Did you mean coder"),
        ("budgets:\n  l2_budget: 1\n  retry_budget: 5", "line 3: retry_budget must be from 1 to 4"),
        ("budgets:\n  cost_budget_usd: $20.50", r"line 2: cost_budget_usd must be at most \$20.00"),
        ("budgets:\n  cost_budget_usd: 5,50", "line 2: .*dollars such as"),
        ("budgets:\n  token_budget: 0", "line 2: token_budget must be from 1"),
        ("budgets:\n  token_budget: 1.500", "line 2: .*whole number"),
        ("budgets:\n  agent_wallclock_ms: 1:30", "line 2: .*milliseconds"),
        ("models: &a {coder: *a}", "line 1: write one value"),
        ("label: \0", "UTF-8"),
        ("[" * 1500, "YAML"),
        ("#" * 20_000, "larger than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_line_and_its_fix(text, message):
    with pytest.raises(UsageError, match=message):
        read_config(text.encode(), LIMITS)


def test_a_label_is_kept_to_the_letter():
    assert read_config("label: 👩\u200d🔧 build".encode(), LIMITS).label == "👩\u200d🔧 build"


def test_the_manuals_example_sets_everything():
    manual = (Path(__file__).parents[3] / "docs" / "github.md").read_text()
    example = re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1]

    config = read_config(example.encode(), Limits(models=re.findall(r"\w+:[\w.-]+", example)))

    assert config.model_fields_set == set(RepoConfig.model_fields)


async def test_the_settings_become_the_projects(github, repo, site):
    await site.restart(limits=Limits(LIMITS.budgets, LIMITS.models))
    await github.commit(repo, {PATH: SAMPLE})

    project = await site.project(await github.open_issue(repo, "A counter", labels=["idea", "Build Me"]))

    assert (project.token_budget, project.retry_budget, project.require_approval) == (1_500_000, 4, True)
    assert (project.models["coder"], Link.of(project).bug_issues) == ("openai:large", "none")
    assert len(site.projects()) == 1


@pytest.mark.parametrize("path", [PATH, ".github/devloop.yaml"])
async def test_a_mistake_starts_nothing_until_it_is_mended(github, repo, site, path):
    await github.commit(repo, {path: "bug_issues: all\nlable: build\n"})
    issue = await github.open_issue(repo, "A counter", labels=["idea", "build"])
    [reply] = await site.replies(issue)
    assert all(words in reply for words in (f"{path}, line 2", "Did you mean label?", "/start"))
    assert site.projects() == []

    await github.commit(repo, {path: "label: build\n"})
    await github.comment(issue, "/start")

    assert await site.heard(issue) == [("requirement", "A counter")]


async def test_with_a_required_label_an_issue_is_left_alone_until_a_writer_adds_it(github, repo, site):
    await github.commit(repo, {PATH: "label: build"})
    issue = await github.open_issue(repo, "A counter", by="writer")
    await github.comment(issue, "Should we?")
    await github.label(issue, "idea")
    assert (await site.replies(issue), site.projects()) == ([], [])
    await github.comment(issue, "/start")
    assert ['label "build"' in reply for reply in await site.replies(issue)] == [True]

    await github.label(issue, "build")

    assert await site.heard(issue) == [("requirement", "A counter")]


@pytest.mark.parametrize(
    ("author", "labeller"), [("stranger", "stranger"), ("stranger", "writer"), ("writer", "reader")]
)
async def test_a_label_is_no_start_unless_writers_wrote_and_labelled(github, repo, site, author, labeller):
    await github.commit(repo, {PATH: "label: build"})
    issue = await github.open_issue(repo, "A counter", by=author)
    assert await site.replies(issue) == []

    await github.label(issue, "build", by=labeller)

    assert ["/start" in reply for reply in await site.replies(issue)] == [True]
    assert site.projects() == []


def test_a_recipe_is_left_for_whoever_reads_the_base_commit():
    assert read_config(b"environment:\n  test: pytest\nlabel: bot", LIMITS) == RepoConfig(label="bot")
