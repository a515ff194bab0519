"""The decisions about a pull request's CI and its review, as tables."""

import pytest

from devloop.engine.follow_up.guards import weakenings, why_off_limits
from devloop.engine.follow_up.suggestions import Suggested, suggestion_in, with_suggestions
from devloop.engine.follow_up.threads import answer_problems
from devloop.github.ci import logs
from devloop.github.ci.checks import Check, groups, seconds_to_wait
from devloop.github.settings import Pace
from devloop.records.change.pull import LineComment
from devloop.records.change.tasks import ThreadAnswer
from devloop.records.errors import Rejected
from devloop.records.proof.recipe import Recipe
from tests.github.pulls.conftest import job_log

RECIPE = Recipe(environments=[{"test": "pytest"}], source="rules")
TEST = (
    'def test_a():\n    x = f(1)\n    assert x == {"a": 1}\n    self.assertEqual(\n        g(x),\n        2,\n    )\n'
)
SECRET = "aB3" + "xY7k" * 8  # made up


@pytest.mark.parametrize(
    ("states", "before", "now", "wait_s"),
    [
        ("passed", "", 0, 0),
        ("failed passed stalled", "", 0, 0),
        ("failed running", "", 100, 500),
        ("failed running", "", 600, 0),
        ("running", "", 600, 21_000),
        ("running", "", 21_600, 0),
        ("", "", 0, 600),
        ("passed", "slow", 100, 500),
        ("passed", "slow", 600, 0),
    ],
)
def test_checks_are_waited_for_but_not_for_ever(states, before, now, wait_s):
    checks = [Check(1, state, state) for state in states.split()]

    assert seconds_to_wait(checks, before.split(), 0, now, Pace()) == wait_s


def test_a_matrix_is_one_group_and_what_fails_on_the_base_too_is_apart():
    names = ["test (3.9, ubuntu)", "test (3.12, macos)", "py39-linux", "py312-windows", "lint", "test (3.8, ubuntu)"]

    found = groups([Check(1, name, "failed") for name in names], {"test (3.8, ubuntu)"})

    assert [[check.name for check in group] for group in found] == [
        ["lint"],
        ["py312-windows", "py39-linux"],
        ["test (3.12, macos)", "test (3.9, ubuntu)"],
        ["test (3.8, ubuntu)"],
    ]


def test_the_telling_part_is_the_failed_step_with_its_first_errors_and_its_end():
    output = ["ok"] * 3000 + ["\x1b[31mE   assert 1 == 2\x1b[0m"] + ["test_error.py PASSED"] * 3000 + ["1 failed"]

    told = logs.telling_part(
        job_log("npm ci", "old news").replace("##[error]", "") + job_log("pytest", "\n".join(output))
    )

    assert told.startswith("$ pytest\n…\nok\nE   assert 1 == 2\n")
    assert told.endswith("1 failed\n##[error]Process completed with exit code 1.")
    assert len(told) <= logs.MAX_CHARACTERS


@pytest.mark.parametrize(
    "line",
    [
        f"ghp_{SECRET}",
        f"sk-proj-{SECRET}",
        f"Authorization: Bearer {SECRET[:16]}",
        f"curl https://deploy:{SECRET[:9]}@example.com",
        f"AWS_SECRET_ACCESS_KEY={SECRET[:9]}/{SECRET[:9]}",
        f'{{"password": "{SECRET[:9]}"}}',
        f"DB_PASS = {SECRET[:9]}",
        f"upload --token {SECRET[:9]}",
        f"GET /file?sig={SECRET[:12]}&x=1",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET[:9]}\n-----END RSA PRIVATE KEY-----",
        f"using {SECRET}",
        f"{'x ' * 145}{SECRET}",
    ],
)
def test_what_looks_like_a_secret_is_taken_out(line):
    assert SECRET[:8] not in logs.telling_part(job_log("deploy", line)) + logs.short(line, 1500)


@pytest.mark.parametrize(
    "line", ["token = lexer.next()", "assert token == 'select'", f"commit {'0a1b' * 10}", "KeyError: 'password'"]
)
def test_what_only_speaks_of_secrets_stays(line):
    assert logs.without_secrets(line) == line


@pytest.mark.parametrize(
    ("ours", "theirs", "alike"),
    [
        ("FAILED test_a in 1.2s", "FAILED test_a in 3.4s", True),
        ("FAILED test_a\nFAILED test_b", "FAILED test_a", False),
        ("FAILED test_1", "FAILED test_2", False),
        ("FAILED test_a\n…\nthe end", "FAILED test_a\n…\nthe end", False),
        ("no clue", "no clue", False),
    ],
)
def test_a_failure_is_the_bases_without_a_model_only_if_all_its_errors_are(ours, theirs, alike):
    assert logs.fails_alike(*(logs.telling_part(job_log("pytest", each)) for each in (ours, theirs))) == alike


@pytest.mark.parametrize(
    ("path", "is_allowed"),
    [
        *((path, True) for path in ("src/a.py", "CHANGES.md", ".changeset/a.md", "tests/test_ours.py", "package.json")),
        *((path, False) for path in (".github/workflows/ci.yml", ".circleci/config.yml", "tox.ini", "web/.eslintrc")),
        *((path, False) for path in ("pyproject.toml", "tests/test_old.py", "tools/lint.sh", "Makefile")),
    ],
)
def test_a_fix_for_ci_may_not_change_what_is_checked(path, is_allowed):
    changed = {"src/a.py", "tests/test_ours.py", "package.json", ".github/workflows/ci.yml"}

    why = why_off_limits(path, RECIPE, changed, "run: ./tools/lint.sh CHANGES.md", is_new=False)

    assert (why is None) == is_allowed


@pytest.mark.parametrize(
    ("after", "is_weaker"),
    [
        (TEST.replace('"', "'").replace("(\n        g(x),\n        2,\n    )", "(g(x), 2)"), False),
        (f"{TEST}\ndef test_b():\n    assert f(2)\n", False),
        (TEST.replace("2,", "ANY,"), True),
        (TEST.replace("    assert x", "    # assert x"), True),
        (TEST.replace("1}", "1} or True"), True),
        (f"@pytest.mark.skipif(CI)\n{TEST}", True),
        (TEST.replace("f(1)", "f(1)\n    if os.environ: return"), True),
        ("", True),
    ],
)
def test_a_test_may_be_formatted_and_added_to_but_not_weakened(after, is_weaker):
    assert bool(weakenings(TEST, after)) == is_weaker


@pytest.mark.parametrize(
    ("comment", "found"),
    [
        ("```suggestion\r\n\ta\r\n\r\n```", Suggested("\ta\n\n", True)),
        ("Shorter:\n````suggestion\n```\n````", Suggested("```\n", False)),
        ("```suggestion\n```", Suggested("", True)),
        ("> ```suggestion\n> a\n> ```", None),
        ("```suggestion\na\n```\nor\n```suggestion\nb\n```", None),
    ],
)
def test_a_suggestion_is_one_block_outside_quotes(comment, found):
    assert suggestion_in(comment) == found


@pytest.mark.parametrize(
    ("content", "edits", "result"),
    [
        (b"1\n2\n3\n4\n", [(1, 1, "a\nb\n"), (2, 3, "")], b"a\nb\n4\n"),
        (b"\xe9\r\n2\r\n3", [(2, 3, "é\nb\n")], b"\xe9\r\n\xc3\xa9\r\nb"),
        (b"1\n2\n", [(1, 2, "a\n"), (2, 2, "b\n")], "overlaps"),
        (b"1\n", [(2, 2, "a\n")], "no such lines"),
    ],
)
def test_suggestions_change_their_lines_and_no_other_byte(content, edits, result):
    if isinstance(result, bytes):
        assert with_suggestions(content, edits) == result
    else:
        with pytest.raises(Rejected, match=result):
            with_suggestions(content, edits)


@pytest.mark.parametrize(
    ("text", "answer", "problem"),
    [
        ("Thanks", {"thread": 1}, None),
        ("Why?", {"thread": 1}, "owed a reply"),
        ("Do it", {"thread": 2, "reply": "No."}, "exactly one answer"),
        ("Do it", {"thread": 1, "requirements": ["R1"]}, "not new or reworded"),
    ],
)
def test_each_thread_is_answered_and_nothing_is_promised_that_is_not_planned(text, answer, problem):
    comment = LineComment(thread="t", text=text, path="a.py", commit="0")

    problems = answer_problems([ThreadAnswer(**answer)], [comment], ["R2"])

    assert [problem in each for each in problems] == [True] * bool(problem)
