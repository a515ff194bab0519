"""Roles that answer anything at all, until the dice turn calm. They serve new software and changes alike."""

import asyncio
import re
from contextlib import suppress

from devloop import api
from devloop.records.change import plan, tasks
from devloop.testing import greeter
from devloop.testing.stand_ins import folder, played
from tests.engine.simulation import designs, library
from tests.engine.simulation.library import code_path, id_of_test, label, name_of, path_of_test
from tests.engine.simulation.witness import IntegrationRun

WALL_CLOCK_MS = 4000
_MARKER = re.compile(r"^<{7} ", re.MULTILINE)
_UNQUOTED = re.compile(r"^(\S+): It was edited, and no quotation", re.MULTILINE)  # its requirement may have gone since
_UPHELD = api.Ruling(test_was_wrong=False, reason="It is right as it is.")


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
            await self.think(task, context)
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
            if api.Challenge in context.answers and self.dice.conduct("design", "goes on", challenges=1) != "goes on":
                return _challenge(task)
            answer = self.answer(task, context.workspace and _Desk(folder(context), self.name))
        if context.workspace:
            with suppress(api.InvalidAnswer):  # it hears what was left out of its patch, and submits again
                await context.accept(answer)
        return answer

    run_change = run

    async def think(self, task, context):
        await context.ask("", "", [Thought])


class _Desk:
    """A role's checkout. All that it writes there is signed."""

    def __init__(self, folder, role):
        self._folder, self._role = folder, role

    def read(self):
        paths = sorted(path for path in self._folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self._folder)): path.read_text() for path in paths}

    def write(self, path, says, kind="fair"):
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / path).write_text(label(says, kind, self._role))

    def remove(self, path):
        (self._folder / path).unlink(missing_ok=True)

    def resolve_conflicts(self):
        for path in [path for path, text in self.read().items() if _MARKER.search(text)]:
            self.write(path, "Both sides", "weak")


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
            answer = (self._specifies if isinstance(task, api.PrdTask) else self._plans)(task, reply)
        self.witness.pm_call = (
            [(said.id, said.text) for said in task.feedback if not said.by_role],
            type(answer).__name__,
        )
        return answer

    def _specifies(self, task, reply):
        if task.prd is None:
            return greeter.PRD.but(reply=reply)
        return api.PrdRevision(change="It changes.", summary=f"Summary number {self.dice.serial()}.", reply=reply)

    def _plans(self, task, reply):
        conduct = self.dice.conduct("planner", "adds", rewords=4, removes=3, invents_a_place=0.3)
        old = task.plan.requirements if task.plan else []
        self._numbers = max([getattr(self, "_numbers", 0), *(int(each.id[1:]) for each in old)])
        said = {
            "requirements": [self._requirement() for _ in range(self.dice.choice([1, 1, 2, 3]))],
            "needs_architect": self.dice.chance(0.4),
            "places": [plan.Place(path="nowhere" if conduct == "invents_a_place" else library.CHANGELOG)],
            "reply": reply,
        }
        if not task.plan:
            return api.Plan(title="Change it", summary="It changes.", **said)
        victim = self.dice.choice(old)
        if conduct == "rewords":
            said["requirements"] = [victim.but(text=f"Behaviour {self.dice.serial()}", kind="changes")]
        elif conduct == "removes":
            said |= {"removed": [victim.id], "requirements": said["requirements"][1:]}
        return api.PlanRevision(change="It changes.", **said)

    def _requirement(self):
        self._numbers += 1
        kind = self.dice.choice([*["changes"] * 6, "preserves", "untestable"])
        return plan.PlannedRequirement(id=f"R{self._numbers}", text=f"Behaviour {self.dice.serial()}", kind=kind)


class Architect(Role):
    name = "architect"

    def answer(self, task, _):
        return self._splits(task) if task.mode == "split" else self._designs(task)

    def _designs(self, task):
        conduct = self.dice.conduct("architect", "designs", makes_cycle=0.3, idles=1)
        if task.sdd is None:
            answer = designs.first_design(self.dice)
        elif conduct == "idles":
            answer = api.DesignPatch(summary="Nothing changes.")
        elif task.mode == "vary":
            answer = designs.twins(self.dice, task.cases)
        else:
            answer = (designs.new_case if task.mode == "reproduce" else designs.patch)(self.dice, task.sdd.design)
        if getattr(answer, "removed_units", None):
            self.witness.reached.add("a removed unit")
        return designs.with_cycle(answer) if conduct == "makes_cycle" else answer

    def _splits(self, task):
        conduct = self.dice.conduct("splitter", "splits", makes_cycle=0.3, forgets=0.3, overlaps=0.3)
        due = [each.id for each in task.requirements][conduct == "forgets" :]
        ids = self.dice.sample(["a-be", "b-be", "c-be", "change-be"], self.dice.randint(1, max(1, min(3, len(due)))))
        units = []
        for index, unit_id in enumerate(ids):
            own = due[index :: len(ids)]
            needs = ids if conduct == "makes_cycle" else [each for each in ids[:index] if self.dice.chance(0.5)]
            paths = ["lib"] if conduct == "overlaps" else list(map(code_path, own))
            units.append(plan.ChangeUnit(id=unit_id, summary="A part", paths=paths, depends_on=needs, requirements=own))
        return plan.Split(units=units)


class Coder(Role):
    name = "coder"
    mishaps = 0.3

    def answer(self, task, desk):
        lapses = {"wrong": 2, "breaks_old": 1, "edits_tests": 2, "idles": 0.5, "disputes": 1, "blames": 1.5}
        lapses |= {"subtle": 4} if task.conventions else {}  # only a case could show it
        conduct = self.dice.conduct("coder", "sound", **lapses)
        if conduct == "blames":
            return api.Blame(
                culprit=self.dice.choice(["contract", *task.unit.depends_on]), reason="It is not my fault."
            )
        if conduct != "idles":
            self._write(task, desk, conduct)
        tests = {path: text for path, text in desk.read().items() if library.is_test(path)}
        unfair = _unfair(tests, task.requirements) if task.history and task.may_dispute else []
        if disputed := list(tests) if conduct == "disputes" else unfair:
            return api.Dispute(test=id_of_test(disputed[0]), quote=task.unit.summary, reason="It says otherwise.")
        return api.Done(summary=f"Attempt {self.dice.serial()}")

    def _write(self, task, desk, conduct):
        desk.resolve_conflicts()
        files = desk.read()
        wanted = {name_of(path): files[path].splitlines()[0] for path, ok in library.results(files).items() if not ok}
        wanted |= {each.id: each.text for each in task.requirements if each.kind != "preserves"}
        own = {path: text for path, text in files.items() if library.subtle_units({path: text}) == [task.unit.id]}
        wanted = {name_of(path): text.splitlines()[0] for path, text in own.items()} | wanted
        kind = "subtle" if conduct == "subtle" else "fair"
        for name, says in wanted.items():
            desk.write(
                code_path(name),
                f"Nonsense {self.dice.serial()}" if conduct == "wrong" else says,
                kind if name.startswith(f"{task.unit.id}.") else "fair",
            )
        if conduct == "breaks_old":
            desk.write(code_path("old"), "Something else")
        if conduct == "edits_tests":
            self.witness.reached.add("a forbidden edit")
            desk.write(path_of_test(self.dice.choice(["old", "mine", *wanted])), "Anything", "weak")
            desk.remove(path_of_test("older"))
        if self.dice.chance(0.5):
            desk.write(library.CHANGELOG, f"Entry {self.dice.serial()}")


def _unfair(tests, requirements):
    """Gives the tests that right code fails. A Tester who excuses a reworded requirement leaves one behind."""
    right = {code_path(each.id): label(each.text) for each in requirements if each.kind != "preserves"}
    passes = library.results(tests | right)
    outdated = [path for path in tests if code_path(name_of(path)) in right and not passes[path]]
    return [path for path, text in tests.items() if "\nunfair\n" in text or path in outdated]


class Tester(Role):
    name = "tester"

    def answer(self, task, desk):
        lapses = {"weak": 1, "unfair": 1.5, "edits_code": 1.5, "drops_old": 1, "excuses": 1, "idles": 0.5}
        conduct = self.dice.conduct("tester", "fair", **lapses)
        self.witness.suites_for.append(task.unit.model_dump(mode="json"))
        if conduct in ("idles", "excuses") and task.mode in ("dispute", "reproduce"):
            return _UPHELD if task.mode == "dispute" else tasks.NotReproduced(reason="It is right as it is.")
        due = [each for each in task.requirements if each.kind != "untestable"]
        if conduct == "excuses":
            return api.Coverage(tests={}, untested={each.id: "It is too hard." for each in due})
        before = desk.read()
        if conduct != "idles":
            self._write(due, desk, conduct)
        if task.mode == "dispute" and desk.read() == before:
            return _UPHELD
        tests = {each.id: [id_of_test(path_of_test(each.id))] for each in due}
        reworded = [names[0] for name, names in tests.items() if path_of_test(name) in before]
        reworded += [test for test in _UNQUOTED.findall(getattr(task, "concern", "")) if test not in reworded]
        edits = [{"test": test, "quote": task.prd.peoples_words, "reason": "It was reworded."} for test in reworded]
        if task.mode == "reproduce":
            return tasks.Reproduced(requirement=due[0].text, tests=tests[due[0].id], edits=edits)
        return api.Coverage(tests=tests, edits=edits)

    def _write(self, due, desk, conduct):
        desk.resolve_conflicts()
        for name in ("old", "older"):  # it puts back what it dropped
            if path_of_test(name) not in desk.read():
                desk.write(path_of_test(name), name)
        for path in [path for path, text in desk.read().items() if "\nunfair\n" in text]:
            desk.remove(path)
        for each in due:
            kind = conduct if conduct in ("weak", "unfair") else "weak" if each.kind == "preserves" else "fair"
            desk.write(path_of_test(each.id), each.text, kind)
            if conduct == "edits_code":
                desk.write(code_path(each.id), each.text)
        if conduct == "drops_old":
            desk.remove(path_of_test("old"))


class Integrator(Role):
    name = "integrator"

    async def think(self, task, context):
        await (super().think(task, context) if task.mode == "recipe" else asyncio.sleep(self.dice.uniform(0, 0.6)))

    def answer(self, task, _):
        return self._proposes() if task.mode == "recipe" else self._plays(task)

    def _proposes(self):
        conduct = self.dice.conduct("recipe", "finds", guesses=4, repeats_a_root=1, finds_none=2)
        if conduct == "finds_none":
            return tasks.NoRecipe(reason="I see no tests.")
        environment = api.Environment(test="guess $JUNIT_XML" if conduct == "guesses" else library.COMMAND)
        return tasks.RecipeProposal(environments=[environment] * (1 + (conduct == "repeats_a_root")))

    def _plays(self, task):
        conduct = self.dice.conduct("integrator", "plays", flakes=6, stops_short=2, omits=2, trips_on_old_data=2)
        victim = self.dice.choice(task.cases).id if task.cases else None
        codes = {case.id: [0] * len(case.steps) for case in task.cases}
        if victim and (
            conduct == "flakes" or library.subtle_units(library.files_at(self.witness.objects, task.build.commit))
        ):
            codes[victim][-1] = 1
        elif victim and conduct in ("stops_short", "omits"):
            codes[victim] = codes[victim][: conduct == "stops_short"]
        trips = conduct == "trips_on_old_data" and task.previous
        passed = {(c.id, c.steps[0].call): codes[c.id] == [0] * len(c.steps) and not trips for c in task.cases}
        self.witness.integration_runs.append(IntegrationRun(task.build.commit, passed, len(self.witness.events)))
        cases = [played(case, codes[case.id]) for case in task.cases if codes[case.id]]
        return api.Playback(cases=cases, on_old_data=[] if trips else None)


class BugTriager(Role):
    name = "bug-triager"

    def answer(self, task, _):
        culprits = library.subtle_units({path: text for path, text in task.files.items() if path.endswith(".txt")})
        truth = "impl_bug" if culprits or task.mode == "blame" or not task.may_be_flake else "infra_flake"
        lapses = {"impl_bug": 3, "contract_mismatch": 6, "infra_flake": 3, "spec_ambiguous": 3, "invents": 0.5}
        conduct = self.dice.conduct("triager", "is_right", **lapses)
        category = truth if conduct in ("is_right", "invents") else conduct
        units = [unit.id for unit in (task.design.units if task.design else task.units)]
        guessed = self.dice.sample(units, self.dice.randint(category == "impl_bug", min(2, len(units))))
        return _diagnosis(
            category,
            (culprits or task.involves or units[:1]) if conduct == "is_right" else guessed,
            units[0],
            confidence=1 if conduct == "is_right" else self.dice.choice([0, 0.49, 0.5, 0.6, 0.7, 0.8, 0.9, 1]),
            evidence=f"{task.result_path}: {'invented words' if conduct == 'invents' else task.run_id}",
        )


class Reviewer(Role):
    name = "reviewer"

    def answer(self, task, _):
        conduct = self.dice.conduct("reviewer", "remarks", objects=12, challenges=3, invents_a_file=1, breaks=0.5)
        if conduct == "breaks":
            raise KeyError("a mistake in the plugin")
        objections = [
            api.Objection(
                problem=f"Fault {self.dice.serial()}",
                path="nowhere" if conduct == "invents_a_file" else self.dice.choice(task.paths or ["nowhere"]),
                command=f"{library.PROBE} {self.dice.serial()}",
                shows=library.BROKEN,
                quote=self.dice.choice(["", task.prd.requirement]),
            )
            for _ in range(0 if conduct == "remarks" else self.dice.randint(1, 2))
        ]
        challenges = [_challenge(task)] * (conduct == "challenges")
        return api.Review(objections=objections, challenges=challenges, remarks=["It could be neater."])

    async def run(self, task, context):
        answer = await super().run(task, context)
        with suppress(api.InvalidAnswer):  # it hears what was not confirmed, and submits the same again
            await context.accept(answer)
        return answer


def _challenge(task):
    decision = task.prd.content.requirements[0].text
    return api.Challenge(decision=decision, reason="It is unsafe.", quote=task.prd.requirement)


ROLES = [Pm, Architect, Coder, Tester, Integrator, BugTriager]


def _diagnosis(category, units, section, confidence, evidence):
    patch = {"target_section": section, "op": "replace", "text": "Say it clearly."}
    return api.Diagnosis(
        root_cause="Something is not as it should be.",
        category=category,
        affected_units=units,
        proposed_sdd_patch=patch if category == "contract_mismatch" else None,
        confidence=confidence,
        evidence=[evidence],
    )
