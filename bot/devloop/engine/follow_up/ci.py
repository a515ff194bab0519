"""Has a failure of the repository's own CI triaged, reproduces it where it can, and has it fixed or reported."""

import posixpath
import shlex
from dataclasses import dataclass

from devloop.engine.build.draft import open_draft, remove_drafts
from devloop.engine.build.judge import commit_message
from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.follow_up.guards import CI_FILES, weakenings, why_off_limits
from devloop.engine.follow_up.repair import DRAFTS, OffLimits, Repairing, roles_for, with_commit
from devloop.engine.product.product import Product
from devloop.engine.product.reading import excerpts, text_of
from devloop.engine.rules.pull_request import ask, is_untold, named, names_of, say, set_pull, tell_of_inherited
from devloop.records.change.model import Change, Work
from devloop.records.change.patch import shown
from devloop.records.change.plan import Place
from devloop.records.change.pull import CiDiagnosis, FailedCheck, News, Repair
from devloop.records.change.tasks import CiTask
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import CheckJob, InstallFailed
from devloop.records.text import quotes, trimmed
from devloop.store.step import Step

MAX_ROUNDS = 3
_COMMAND_LIMIT_S = 600
_CANNOT_RUN = (126, 127)  # the shell's exit codes
_DIFF_CHARACTERS = 10_000
_OUTPUT_CHARACTERS = 3000
_MOST_CI_FILES = 20
_NOT_FIXED = {
    "base": "It may be the base's fault, but was not seen to fail there. Nothing was changed, and until it passes, "
    "this stays a draft.",
    "flake": "It looks like a flake, so nothing was changed. Run it again; until it passes, this stays a draft.",
    "setup": "That is not in this change's code, so it is left to you. Until it passes, this stays a draft.",
}


async def triage_ci(product: Product, failing: News) -> None:
    ctx, earlier = product.ctx, product.ctx.state.progress.pull.diagnoses
    [report] = [each.ci for each in await ctx.messages() if each.id == failing.message_id and each.ci]
    checks = report.own_failures
    if len(earlier) >= MAX_ROUNDS:
        async with ctx.store.step() as step:
            _ask_after_last_round(step, failing, checks)
        return
    task, off_limits = await _task(product, checks), await _off_limits(product)

    async def check(diagnosis: CiDiagnosis) -> CiDiagnosis:
        refuse_if(diagnosis_problems(diagnosis, checks, off_limits))
        if diagnosis.category == "change" and diagnosis.command:
            refuse_if(await _reproduction_problems(product, diagnosis))
        return diagnosis

    await remove_drafts(ctx, DRAFTS)
    work = Work(origin=product.head, requirements=[])
    async with open_draft(product, "bug-triager", DRAFTS, work, lambda _: "nothing is handed in") as draft:
        assignment = Assignment("bug-triager", task, [CiDiagnosis], check, workspace=draft.workspace)
        async with call_role(ctx, assignment) as (diagnosis, step):
            if step.state.progress.pull.failing:  # else it has passed meanwhile
                _act_on(step, product, failing, checks, diagnosis)
    await remove_drafts(ctx, DRAFTS)


def diagnosis_problems(diagnosis: CiDiagnosis, checks: list[FailedCheck], off_limits: OffLimits) -> list[str]:
    """Checks a diagnosis against what the checks printed, and against what may be edited."""
    printed, problems = "\n".join(check.details for check in checks).strip(), []
    if printed and not quotes(printed, diagnosis.evidence):
        problems.append("evidence: copy one line of a check's output exactly.")
    if diagnosis.category == "change":
        problems += ["paths: name the files that must be edited."] * (not diagnosis.paths)
        problems += [
            f"paths: leave out {shown(path)}, since {why}. If nothing else will do, the category is `setup`."
            for path in diagnosis.paths
            if (why := off_limits(path))
        ]
    return problems


async def _task(product: Product, checks: list[FailedCheck]) -> CiTask:
    files, words = await product.objects.files(product.base.commit), {check.name.split(" ")[0] for check in checks}
    texts = await _ci_texts(product)
    likely = sorted(texts, key=lambda path: not any(word in texts[path] for word in words))[:2]
    return CiTask(
        title=product.ctx.prd.content.title,
        checks=checks,
        diff=trimmed(await product.objects.diff_text(product.base.commit, product.head), _DIFF_CHARACTERS),
        files=await excerpts(files, [Place(path=path, last_line=120) for path in likely]),
        recipe=product.base.recipe,
        earlier=product.ctx.state.progress.pull.diagnoses,
    )


async def _reproduction_problems(product: Product, diagnosis: CiDiagnosis) -> list[str]:
    leave_out = "Correct it, or leave it out if the failure can't be shown here."
    ran = await _run(product, diagnosis, product.head)
    if ran.exit_code in (0, *_CANNOT_RUN) or ran.timed_out:
        outcome = "passes" if ran.exit_code == 0 else "can't be run to its end"
        return [f"command: on a clean checkout it {outcome}. {leave_out}\n{trimmed(ran.output, _OUTPUT_CHARACTERS)}"]
    on_base = await _run(product, diagnosis, product.base.commit)
    if (on_base.exit_code, on_base.output) == (ran.exit_code, ran.output):
        return [f"command: it fails in just the same way on the base, so it shows no fault of the change. {leave_out}"]
    return []


async def _run(product: Product, diagnosis: CiDiagnosis, commit: str) -> CommandResult:
    """Runs the diagnosis's command from the top of a clean checkout, with what is installed for the files at fault."""
    recipe = product.base.recipe
    nearest = sorted(recipe.environments, key=lambda each: -len(each.root))
    own = next((each for each in nearest if any(map(each.relative, diagnosis.paths))), nearest[-1])
    command = f"cd {shlex.quote(posixpath.relpath('/', f'/{own.root}'))} || exit 127\n{diagnosis.command}"
    environments = [each.but(test=command if each is own else "true") for each in recipe.environments]
    job = CheckJob(
        base=product.base.commit,
        commit=commit,
        recipe=recipe.but(environments=environments),
        with_checks=False,
        timeout_s=_COMMAND_LIMIT_S,
    )
    try:
        return next(root.test for root in (await product.run(job)).roots if root.root == own.label)
    except InstallFailed as error:  # as after a Coder's edit to a manifest
        return CommandResult(exit_code=_CANNOT_RUN[0], output=str(error))


def _act_on(step: Step, product: Product, failing: News, checks: list[FailedCheck], diagnosis: CiDiagnosis) -> None:
    pull, head = step.state.progress.pull, product.head
    step.log("bug-triager", "ci_triaged", f"{diagnosis.category}: {diagnosis.cause}", head[:7])
    set_pull(step, diagnoses=[*pull.diagnoses, diagnosis])
    if diagnosis.category == "change":
        roles, paths = roles_for(product, diagnosis.paths), diagnosis.paths
        repair = Repair(reply_to=failing.message_id, head=head, commit=head, roles=roles, paths=paths)
        set_pull(step, repair=repair.but(checks=checks, diagnosis=diagnosis))
        return
    # A model's word is not enough to say that the base fails too.
    inherited = [check for check in checks if diagnosis.category == "base" and check.base_details is not None]
    tell_of_inherited(step, failing.message_id, inherited, diagnosis.cause)
    if not (red := [check for check in checks if check not in inherited]):
        set_pull(step, diagnoses=[])
    elif is_untold(step, red, diagnosis.category) or diagnosis.category == "flake":
        say(step, failing.message_id, f"{_failure(red, diagnosis)} {_NOT_FIXED[diagnosis.category]}")
    if pull.failing == failing:  # else a later report waits
        set_pull(step, failing=None, is_red=bool(red))


def _ask_after_last_round(step: Step, failing: News, checks: list[FailedCheck]) -> None:
    last = step.state.progress.pull.diagnoses[-1:]
    if step.state.progress.pull.failing == failing:
        set_pull(step, diagnoses=[])
        lines = [f"Failing: {named(names_of(checks))}.", *(f"The last cause found: {each.cause}" for each in last)]
        next_steps = {"": "say what should happen", "/resume": f"allow {MAX_ROUNDS} more rounds"}
        ask(step, failing.message_id, f"Stopped: CI still fails after {MAX_ROUNDS} rounds.", lines, next_steps)


def _failure(checks: list[FailedCheck], diagnosis: CiDiagnosis) -> str:
    return f"{named(names_of(checks))} failed: {diagnosis.cause.strip().removesuffix('.')}."


async def _ci_texts(product: Product) -> dict[str, str]:
    files = await product.objects.files(product.base.commit)
    paths = [path for path in CI_FILES.match_files(files.paths) if path.endswith((".yml", ".yaml", "Jenkinsfile"))]
    paths = [path for path in paths if path.startswith(".github/workflows/") or not path.startswith(".github/")]
    return {path: await text_of(files, path) for path in filter(str.isprintable, paths[:_MOST_CI_FILES])}


async def _off_limits(product: Product) -> OffLimits:
    changed = set((await product.objects.diff(product.base.commit, product.head)).paths)
    known, ci_text = (
        set((await product.objects.files(product.head)).paths),
        "\n".join((await _ci_texts(product)).values()),
    )
    return lambda path: why_off_limits(path, product.base.recipe, changed, ci_text, is_new=path not in known)


@dataclass(frozen=True)
class CiFix(Repairing):
    """Gets a fix for the checks that failed. It must leave all tests green, and as strong as they were."""

    @property
    def _diagnosis(self) -> CiDiagnosis:
        assert self.repair.diagnosis
        return self.repair.diagnosis

    @property
    def _goal(self) -> str:
        return f"make {named(names_of(self.repair.checks))} pass"

    async def _material(self) -> dict[str, str]:
        return {check.name: check.details for check in self.repair.checks}

    async def _off_limits(self) -> OffLimits:
        return await _off_limits(self.product)

    async def _problems(self, commit: str) -> list[str]:
        product, repair = self.product, self.repair
        before, after = await product.objects.files(repair.head), await product.objects.files(commit)
        edited = (await product.objects.diff(repair.head, commit)).paths
        weakened = [
            f"{shown(path)}: {problem}"
            for path in filter(product.base.recipe.is_test, edited)
            if path in before.paths
            for problem in weakenings(await text_of(before, path), await text_of(after, path))
        ]
        if weakened or len(repair.roles) > 1:
            return weakened
        return await self._failures(commit) if edited else ["You changed nothing."]

    async def _failures(self, commit: str) -> list[str]:
        if self._diagnosis.command and (ran := await _run(self.product, self._diagnosis, commit)).exit_code != 0:
            return [f"`{self._diagnosis.command}` still fails:\n{trimmed(ran.output, _OUTPUT_CHARACTERS)}"]
        verdict = await self._verdict(commit)
        lapsed = sorted(set((await self._verdict(self.repair.head)).proven) - set(verdict.proven))
        return self._red(verdict) or [f"{test} no longer fails on the old code, as it must." for test in lapsed]

    async def _commit(self) -> tuple[Change, str]:
        product, repair, command = self.product, self.repair, self._diagnosis.command
        patch = await product.objects.diff(repair.head, repair.commit)
        change = await with_commit(product, patch, commit_message(repair.message))
        proof = "It could not be reproduced here, so only CI can confirm that."
        if command:
            proof = f"{named([command])} failed before it, and passes now."
        fix = change.commits[-1].commit[:7]
        return change, f"{_failure(repair.checks, self._diagnosis)} {fix} should fix it. {proof}"
