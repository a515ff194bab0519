"""The search for a baseline among several environments' alternatives."""

import pytest

from devloop.proof.choosing import MAX_REPLAYS, Replay, choose, omitted_by
from devloop.proof.failures import may_lack_a_package
from devloop.proof.report import failed_install
from devloop.records.proof.checks import InstallFailed
from devloop.records.proof.recipe import Environment, Recipe
from devloop.records.proof.reports import Outcome, Report, RootReport

PASS = Outcome(status="passed", passes=1)
LACKS = Outcome(status="failed", failure="missing_name", message="No module named 'yaml'")
PROBLEMS = {"bad": "The tests exited with 2.", "hangs": "The tests ran out of time."}


def replay(recipe):
    """Each environment's test command says what it does."""
    tests, roots = {}, []
    for each in recipe.environments:
        if each.test.startswith("noinstall"):
            error = InstallFailed(f"{InstallFailed.subject(each)} failed with exit code 1.")
            return Replay(recipe, failed_install(error, recipe))
        outcomes = {"ok": [PASS, PASS], "lacks": [PASS, LACKS]}.get(each.test, [])
        tests |= {f"{recipe.prefix(each.label)}t{number}": outcome for number, outcome in enumerate(outcomes)}
        roots.append(RootReport(root=each.label, command=each.test, problem=PROBLEMS.get(each.test)))
    return Replay(recipe, Report(tests=tests, roots=roots))


def search(*suites, source="rules", **options):
    columns = [
        [Environment(name=str(number), install="i", test=test) for test in suite.split()]
        for number, suite in enumerate(suites)
    ]
    ranks = range(max(map(len, columns)))
    candidates = [Recipe(environments=[each[min(n, len(each) - 1)] for each in columns], source=source) for n in ranks]
    replays = []
    while isinstance(chosen := choose(candidates, replays, **options), Recipe):
        replays.append(replay(chosen))
        assert len(replays) < 2 * MAX_REPLAYS
    return chosen and chosen.recipe, len(replays)


@pytest.mark.parametrize(
    ("suites", "taken", "omitted", "replays"),
    [
        (["ok bad", "ok bad"], "ok ok", [], 1),
        (["bad empty ok", "lacks ok", "ok bad"], "ok ok ok", [], 3),
        (["noinstall ok", "noinstall ok"], "ok ok", [], 3),
        (["lacks bad", "bad ok"], "lacks ok", [], 3),
        (["ok", "bad empty"], "ok", ["(1)"], 3),
        (["noinstall", "ok"], "ok", ["(0)"], 2),
        (["hangs ok", "ok"], "ok", ["(0)"], 2),
    ],
)
def test_each_environment_falls_back_on_its_own(suites, taken, omitted, replays):
    recipe, count = search(*suites)

    assert " ".join(each.test for each in recipe.environments) == taken
    assert ([each.label for each in recipe.omitted], count) == (omitted, replays)


@pytest.mark.parametrize(
    ("suites", "options"),
    [(["bad", "empty"], {}), (["ok", "bad"], {"source": "written"}), (["ok", "bad"], {"may_omit": False})],
)
def test_there_is_no_baseline(suites, options):
    assert search(*suites, **options) == (None, 1)


def test_past_the_limit_of_replays_all_the_rest_are_named():
    recipe, count = search("ok", *["noinstall noinstall2"] * 30)

    assert (len(recipe.environments), len(recipe.omitted), count) == (1, 30, MAX_REPLAYS + 1)


def test_a_models_recipe_omits_the_languages_that_its_report_lacks():
    found = [Environment(name=name, sources=[f"*.{name}"], test="t") for name in ("py", "js")]
    own = [Environment(test="t")]
    recipe = Recipe(
        environments=own, source="model", omitted=omitted_by(own, Recipe(environments=found, source="rules"))
    )
    report = Report(tests={"t": PASS.but(file="test_a.py")}, roots=[RootReport(root=".", command="t")])

    assert [each.name for each in choose([recipe], [Replay(recipe, report)]).recipe.omitted] == ["js"]


def test_only_a_failure_that_an_install_could_cure_is_worth_another_run():
    typo = LACKS.but(message="AttributeError: 'Shop' object has no attribute 'prise'")

    assert [may_lack_a_package(each) for each in (LACKS, typo.but(scope="file"), typo, PASS)] == [
        True,
        True,
        False,
        False,
    ]
