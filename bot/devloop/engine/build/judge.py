"""Gives a unit its verdict on the merged tree, and commits it to the product if that is green."""

import time

from devloop.engine.build.claims import gaps_to_close, with_proofs
from devloop.engine.build.combine import Judgement, judge_work, sides
from devloop.engine.build.draft import change_work, remove_drafts
from devloop.engine.build.results import UnitRun, failed_runs, give_up, store_run
from devloop.engine.build.tester import concern_of
from devloop.engine.product.product import Product
from devloop.engine.rules import bugs
from devloop.engine.rules.remedies import PASSES_THAT_PROVE_A_FLAKE
from devloop.engine.rules.rounds import as_failure
from devloop.engine.rules.transitions import change_unit, move_unit
from devloop.records.base import digest
from devloop.records.change.model import Built, ProductCommit, Work
from devloop.records.change.plan import ChangeUnit
from devloop.records.proof.verdict import Finding
from devloop.records.state.progress import Commit
from devloop.records.state.units import TesterJob
from devloop.records.text import inert, trimmed
from devloop.store import layout
from devloop.store.redaction import redact_text
from devloop.store.step import Step

MAX_SENT_BACK = 2

_MESSAGE_CHARACTERS = 4000


async def judge(product: Product, design: ChangeUnit) -> None:
    """Passes a unit that is `testing`, fails it, or sends its tests back."""
    ctx, unit_id = product.ctx, design.id
    async with ctx.landing:  # the head must stay what the verdict is on
        judged, run = await _run(product, unit_id, product.change.work[unit_id])
        verdict, suite = judged.verdict, ctx.state.units[unit_id].suite
        assert suite
        findings = _for_tester(judged)
        job = TesterJob(
            mode="strengthen" if verdict.green else "review", concern=await concern_of(product, judged.work, findings)
        )
        is_sent_back = bool(findings) and suite.sent_back < MAX_SENT_BACK
        if verdict.green and not is_sent_back and not _proves_nothing(product, unit_id, judged):
            await _land(product, design, judged, run)
            return
        async with ctx.store.step() as step:
            change_work(step, unit_id, **dict(judged.work))
            if is_sent_back:
                change_unit(step, unit_id, suite=suite.but(sent_back=suite.sent_back + 1), tester_job=job)
                step.log("system", "tests_sent_back", job.concern, f"unit/{unit_id}")
            if not verdict.green:
                _note_red(step, unit_id, judged, run)
            if findings and not is_sent_back and step.state.units[unit_id].status == "testing":
                _give_up_on_tester(step, unit_id, job)


def commit_message(words: str) -> str:
    """Returns a model's words as a commit's message, with no secret, mention or reference."""
    return inert(trimmed(redact_text(words), _MESSAGE_CHARACTERS))


async def judge_again(product: Product, unit_id: str) -> None:
    """Runs a passed unit's tests, which a change to what it depends on may have outdated. No model is called."""
    async with product.ctx.landing:
        judged, run = await _run(product, unit_id, Work(origin=product.head, requirements=[]))
        concern = await concern_of(product, judged.work, judged.verdict.findings)
        async with product.ctx.store.step() as step:
            result, change = store_run(step, unit_id, run), step.state.change
            if judged.verdict.green:
                step.set_change(built=change.built | {unit_id: change.built[unit_id].but(is_stale=False)})
                return
            bugs.note_unit_failures(step, result)
            step.set_change(work=change.work | {unit_id: judged.work})
            move_unit(step, unit_id, "pending", tester_job=TesterJob(mode="review", concern=concern))


async def _run(product: Product, unit_id: str, work: Work) -> tuple[Judgement, UnitRun]:
    began = time.monotonic()
    judged = await judge_work(product, unit_id, work)
    counts, code = judged.verdict.after, digest(await product.tree(judged.work.code or judged.work.origin))
    history = await failed_runs(product.ctx, product.ctx.state.units[unit_id])
    is_same = judged.verdict.for_actor("coder") and history and history[-1].code == code
    return judged, UnitRun(
        [as_failure(finding) for finding in judged.verdict.findings],
        code_digest=code,
        total=counts.passed + counts.failed,
        passed=counts.passed,
        duration_ms=round((time.monotonic() - began) * 1000),
        notes=("This attempt changed nothing: its code is that of the one before.",) if is_same else (),
    )


def _for_tester(judged: Judgement) -> list[Finding]:
    red = [finding for finding in judged.verdict.findings if finding.actor == "tester"]
    return red or gaps_to_close(judged.work, judged.verdict)


def _proves_nothing(product: Product, unit_id: str, judged: Judgement) -> bool:
    """Tells whether a new unit has no test that can fail. Unlike a pull request, a tag can't go out as a draft."""
    is_first = product.ctx.state.project.is_new and unit_id not in product.change.built
    return is_first and bool(gaps_to_close(judged.work, judged.verdict)) and not judged.verdict.proven


def _note_red(step: Step, unit_id: str, judged: Judgement, run: UnitRun) -> None:
    if judged.is_empty:
        said = [judged.work.message, *judged.work.coverage.untested.values()]
        give_up(step, unit_id, "no_change", "no file was changed", "\n".join(filter(None, said)))
        return
    bugs.note_unit_failures(step, store_run(step, unit_id, run))
    # A check that still names the tests after their Tester has looked may be failing on the types of the code.
    is_disowned = not step.state.units[unit_id].tester_job and {each.kind for each in judged.verdict.findings} == {
        "check"
    }
    if judged.verdict.for_actor("coder") or is_disowned:
        move_unit(step, unit_id, "failed", reason="test_red")


def _give_up_on_tester(step: Step, unit_id: str, job: TesterJob) -> None:
    """Blocks a unit that another attempt by the Coder would not cure. After `/resume`, the Tester goes first."""
    suite = step.state.units[unit_id].suite
    assert suite
    change_unit(step, unit_id, suite=suite.but(sent_back=1), tester_job=job)
    if job.mode == "strengthen":
        give_up(step, unit_id, "weak_tests", "none of its tests can fail", job.concern)
    else:
        move_unit(step, unit_id, "failed")
        give_up(step, unit_id, "tester_error", "the Tester's files are at fault")


async def _land(product: Product, design: ChangeUnit, judged: Judgement, run: UnitRun) -> None:
    """Commits the tree that was judged. Work that needed no change leaves the head as it is."""
    ctx, work, unit_id = product.ctx, judged.work, design.id
    words = work.message.strip() or design.summary.partition("\n")[0]
    commit = ProductCommit(commit=work.origin, message=commit_message(words))
    if (patch := await product.objects.diff(work.origin, judged.commit)).paths:
        made = await product.objects.commit(
            work.origin, patch, commit.message, product.change.author, when=ctx.store.clock()
        )
        await product.objects.keep(f"{ctx.state.project.id}/head", made)
        commit = commit.but(commit=made)
    tests = [path for path in patch.written if product.base.recipe.is_test(path)]
    code = [path for path in patch.written if path not in tests]
    built = await _built(product, design, judged) if ctx.state.project.is_new else {}
    async with ctx.store.step() as step:
        own_code = built[unit_id].code_files if built else []
        step.set(change=with_proofs(step.state, unit_id, work, judged.verdict, tests, code or own_code))
        step.set_change(built=built)
        if built and step.state.units[unit_id].evidence and not code:  # a lucky rerun is never a fix
            step.set_progress(repairs=step.state.progress.repairs.but(passes_owed=PASSES_THAT_PROVE_A_FLAKE))
        _pass(step, unit_id, judged, run, commit)
    await remove_drafts(ctx, unit_id)


async def _built(product: Product, design: ChangeUnit, judged: Judgement) -> dict[str, Built]:
    """Returns what each unit of new software has in the head, once this one's work is there."""
    work, built, recipe = judged.work, product.change.built, product.base.recipe
    before = built.get(design.id) or Built(contract_hash="", tests=[], test_files=[], code_files=[])
    old, new = await sides(product, design.id, work, judged.commit, judged.outdated)
    old_tests, tests = (await product.baseline(old)).report.tests, (await product.baseline(new)).report.tests
    others = {test for each in built.values() for test in each.tests}
    old_paths, paths = (
        set((await product.objects.files(work.origin)).paths),
        (await product.objects.files(judged.commit)).paths,
    )
    files = [p for p in paths if p not in old_paths or design.owns(p) or p in (*before.test_files, *before.code_files)]
    own = Built(
        contract_hash=product.ctx.state.units[design.id].contract_hash,
        tests=[test for test in tests if test in before.tests or not (test in old_tests or test in others)],
        test_files=[path for path in files if recipe.is_test(path)],
        code_files=[path for path in files if not recipe.is_test(path)],
    )
    return built | {other: built[other].but(is_stale=True) for other in judged.outdated} | {design.id: own}


def _pass(step: Step, unit_id: str, judged: Judgement, run: UnitRun, commit: ProductCommit) -> None:
    unit, change = step.state.units[unit_id], step.state.change
    assert unit.suite
    result = store_run(step, unit_id, run)
    step.set_change(
        head=commit.commit,
        commits=change.commits if commit.commit == change.head else [*change.commits, commit],
        work={other: work for other, work in change.work.items() if other != unit_id},
    )
    if commit.commit != change.head and not judged.work.is_repair:
        step.set_reviews(landings=change.reviews.landings + 1)
    tests = change.built[unit_id].tests if unit_id in change.built else unit.suite.tests
    earlier = (test for test in unit.suite.unproven if test in tests and test not in judged.verdict.proven)
    suite = unit.suite.but(tests=tests, proven=True, unproven=sorted({*earlier, *judged.verdict.unproven}), sent_back=0)
    move_unit(step, unit_id, "passed", suite=suite, reason=None, evidence=None)
    bugs.note_green(step, unit_id, result.run_id)
    step.write(layout.product_commit(unit_id), commit.to_file())
    subject = (
        f"code({unit_id}): {'retry' if unit.failed_runs or unit.evidence else 'implement'} · attempt {result.attempt}"
    )
    step.commit(Commit(kind="code", subject=subject, author="coder", paths=[layout.product_commit(unit_id)]))
