"""Six roles that answer anything at all, until the dice turn calm."""

import asyncio

from devloop import api
from devloop.testing import greeter
from devloop.testing.stand_ins import DONE, folders, played
from tests.engine.simulation import designs
from tests.engine.simulation.stack import CODE, kind_of, label
from tests.engine.simulation.witness import IntegrationRun

WALL_CLOCK_MS = 4000


class Thought(api.Record):
    """All that the simulated model ever says. Asking for it takes time and tokens."""


class SimulatedBackend:
    name = "builtin"

    def __init__(self, dice, witness):
        self._dice = dice
        self._witness = witness

    async def open(self, spec):
        return _Session(self._dice, self._witness, spec.meter)


class _Session:
    def __init__(self, dice, witness, meter):
        self._dice = dice
        self._witness = witness
        self._meter = meter

    async def ask(self, ask):
        await self._meter.admit()
        await asyncio.sleep(self._dice.uniform(0, 0.6))
        tokens = self._dice.randint(1, 200)
        self._witness.tokens += tokens
        await self._meter.record(api.Usage(requests=1, input_tokens=tokens))
        return Thought()

    async def close(self):
        pass


class Role:
    mishaps = 0.12  # the weight of each

    def __init__(self, dice, witness):
        self.dice = dice
        self.witness = witness

    async def run(self, task, context):
        unit = getattr(task, "unit", None)
        with self.witness.working(self.name, unit and unit.id):
            await self.think(context)
            lapses = dict.fromkeys(["stalls", "gives_up", "talks_nonsense", "loses_provider"], self.mishaps)
            match self.dice.conduct(f"{self.name}'s model", "answers", **lapses):
                case "stalls":
                    await asyncio.sleep(2 * WALL_CLOCK_MS / 1000)
                case "gives_up":
                    raise api.InvalidAnswer(["Three answers were invalid."])
                case "talks_nonsense":
                    return Thought()
                case "loses_provider":
                    raise api.ProviderError("The key was refused.")
            return self.answer(task, context.workspace and self.desk(context))

    def desk(self, context):
        return folders(context)

    async def think(self, context):
        await context.ask("", "", [Thought])


class Pm(Role):
    name = "pm"

    def answer(self, task, _):
        conduct = self.dice.conduct(task.mode, "writes", declines=4, asks=1, sees_conflict=0.5, answers=2)
        reply = self.dice.choice(["", "The rest is so already."])
        if conduct in ("asks", "sees_conflict"):
            answer = api.Question(question="Which one?", conflict=conduct == "sees_conflict")
        elif task.prd is None and conduct in ("declines", "answers") and not task.must_build:
            answer = api.Answer(reply="Yes.") if conduct == "answers" else api.Decline(reason="It is no software.")
        elif task.prd and conduct == "declines":
            answer = api.NoChange()
        else:
            answer = self.writes(task, reply)
        self.witness.pm_call = [(said.id, said.text) for said in task.feedback], type(answer).__name__
        return answer

    def writes(self, task, reply):
        if task.prd is None:
            return greeter.PRD.but(reply=reply)
        return api.PrdRevision(change="It changes.", summary=f"Summary number {self.dice.serial()}.", reply=reply)


class Architect(Role):
    name = "architect"

    def answer(self, task, _):
        conduct = self.dice.conduct("architect", "designs", makes_cycle=0.3, idles=1)
        if task.sdd is None:
            answer = designs.first_design(self.dice)
        elif conduct == "idles":
            answer = api.DesignPatch(summary="Nothing changes.")
        else:
            answer = (designs.new_case if task.mode == "reproduce" else designs.patch)(self.dice, task.sdd.design)
        if getattr(answer, "removed_units", None):
            self.witness.reached.add("a removed unit")
        return designs.with_cycle(answer) if conduct == "makes_cycle" else answer


class Coder(Role):
    name = "coder"
    mishaps = 0.5

    def answer(self, task, workspace):
        conduct = self.dice.conduct("coder", "sound", wrong=3, subtle=3, brittle=2, idles=1, disputes=1.5, blames=1.5)
        if conduct == "blames":
            culprit = self.dice.choice(["contract", *(unit.id for unit in task.dependencies)])
            return api.Blame(culprit=culprit, reason="It is not my fault.")
        if conduct != "idles":
            kind = "sound" if conduct == "disputes" else conduct
            (workspace.work / CODE).write_bytes(label(kind, self.dice.serial(), task.unit.summary))
        tests = {path.name: kind_of(path.read_bytes()) for path in sorted(workspace.tests.iterdir())}
        unfair = [test for test, kind in tests.items() if kind == "unfair" and task.history and task.may_dispute]
        if disputed := list(tests) if conduct == "disputes" else unfair:
            return api.Dispute(test=disputed[0], quote=task.unit.summary, reason="The contract says otherwise.")
        return DONE


class Tester(Role):
    name = "tester"

    def answer(self, task, workspace):
        conduct = self.dice.conduct("tester", "fair", weak=2, padded=1, unfair=1.5, idles=0.7)
        self.witness.suites_for.append(task.unit.model_dump(mode="json"))
        if conduct != "idles":
            self._write(task, workspace.work, conduct)
        if task.mode == "dispute":
            return api.Ruling(test_was_wrong=conduct != "idles", reason="I read the contract again.")
        return DONE

    def _write(self, task, desk, conduct):
        if task.mode == "regression":
            tests = {f"test_regression_{self.dice.serial()}": "strict" if conduct in ("fair", "padded") else conduct}
        else:
            for old in list(desk.iterdir()):
                old.unlink()
            tests = {f"test_{criterion.id.lower()}": "fair" for criterion in task.unit.acceptance}
            tests |= {"test_padding": "weak"} if conduct == "padded" else {"test_ac1": conduct}
        for name, kind in tests.items():
            (desk / name).write_bytes(label(kind, self.dice.serial()))


class Integrator(Role):
    name = "integrator"

    async def think(self, context):
        await asyncio.sleep(self.dice.uniform(0, 0.6))

    def answer(self, task, _):
        conduct = self.dice.conduct("integrator", "plays", flakes=6, stops_short=2, omits=2, trips_on_old_data=2)
        victim = self.dice.choice(task.cases).id if task.cases else None
        codes = {case.id: [0] * len(case.steps) for case in task.cases}
        if victim and (conduct == "flakes" or _subtle_units(task.build.files)):
            codes[victim][-1] = 1
        elif victim and conduct in ("stops_short", "omits"):
            codes[victim] = codes[victim][: conduct == "stops_short"]
        trips = conduct == "trips_on_old_data" and task.previous
        passed = {case.id for case in task.cases if codes[case.id] == [0] * len(case.steps) and not trips}
        self.witness.integration_runs.append(IntegrationRun(task.build.files, passed, len(self.witness.events)))
        cases = [played(case, codes[case.id]) for case in task.cases if codes[case.id]]
        return api.Playback(cases=cases, on_old_data=[] if trips else None)


class BugTriager(Role):
    name = "bug-triager"

    def answer(self, task, _):
        culprits = _subtle_units({path: text.encode() for path, text in task.files.items()})
        truth = "impl_bug" if culprits or task.mode == "blame" or not task.may_be_flake else "infra_flake"
        lapses = {"impl_bug": 3, "contract_mismatch": 6, "infra_flake": 3, "spec_ambiguous": 3, "invents": 0.5}
        conduct = self.dice.conduct("triager", "is_right", **lapses)
        category = truth if conduct in ("is_right", "invents") else conduct
        units = list(task.design.graph)
        guessed = self.dice.sample(units, self.dice.randint(category == "impl_bug", min(2, len(units))))
        return diagnosis(
            category,
            (culprits or task.involves or units[:1]) if conduct == "is_right" else guessed,
            units[0],
            confidence=1 if conduct == "is_right" else self.dice.choice([0, 0.49, 0.5, 0.6, 0.7, 0.8, 0.9, 1]),
            evidence=f"{task.result_path}: {'invented words' if conduct == 'invents' else task.run_id}",
        )


ROLES = [Pm, Architect, Coder, Tester, Integrator, BugTriager]


def diagnosis(category, units, section, confidence, evidence):
    patch = {"target_section": section, "op": "replace", "text": "Say it clearly."}
    return api.Diagnosis(
        root_cause="Something is not as it should be.",
        category=category,
        affected_units=units,
        proposed_sdd_patch=patch if category == "contract_mismatch" else None,
        confidence=confidence,
        evidence=[evidence],
    )


def _subtle_units(files):
    code = {path.split("/")[1]: content for path, content in sorted(files.items()) if path.endswith(f"/code/{CODE}")}
    return [unit_id for unit_id, content in code.items() if kind_of(content) == "subtle"]
