"""The six roles of a change, which answer anything at all until the dice turn calm."""

import re
from contextlib import suppress

from devloop import api
from devloop.records.change import plan, tasks
from tests.engine.simulation import roles
from tests.engine.simulation.change import library
from tests.engine.simulation.change.library import code_path, id_of_test, label, name_of, path_of_test

_MARKER = re.compile(r"^<{7} ", re.MULTILINE)


class _Role(roles.Role):
    async def run_change(self, task, context):
        answer = await self.run(task, context)
        if context.workspace:
            with suppress(api.InvalidAnswer):  # it hears what was left out of its patch, and submits again
                await context.accept(answer)
        return answer

    def desk(self, context):
        return _Desk(context.workspace.workspace.folder, self.name)


class _Desk:
    """A role's checkout. All that it writes there is signed."""

    def __init__(self, folder, role):
        self._folder, self._role = folder, role

    def read(self):
        paths = sorted(path for path in self._folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self._folder)): path.read_text() for path in paths}

    def write(self, path, says, kind="fair"):
        (self._folder / path).parent.mkdir(exist_ok=True)
        (self._folder / path).write_text(label(says, kind, self._role))

    def remove(self, path):
        (self._folder / path).unlink(missing_ok=True)

    def resolve_conflicts(self):
        for path in [path for path, text in self.read().items() if _MARKER.search(text)]:
            self.write(path, "Both sides", "weak")


class Pm(_Role, roles.Pm):
    def writes(self, task, reply):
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


class Architect(_Role):
    name = "architect"

    def answer(self, task, _):
        conduct = self.dice.conduct("architect", "splits", makes_cycle=0.3, forgets=0.3, overlaps=0.3)
        due = [each.id for each in task.requirements][conduct == "forgets" :]
        ids = self.dice.sample(["a-be", "b-be", "c-be", "change-be"], self.dice.randint(1, max(1, min(3, len(due)))))
        units = []
        for index, unit_id in enumerate(ids):
            own = due[index :: len(ids)]
            needs = ids if conduct == "makes_cycle" else [each for each in ids[:index] if self.dice.chance(0.5)]
            paths = ["lib"] if conduct == "overlaps" else list(map(code_path, own))
            units.append(plan.ChangeUnit(id=unit_id, summary="A part", paths=paths, depends_on=needs, requirements=own))
        return plan.Split(units=units)


class Coder(_Role):
    name = "coder"
    mishaps = 0.3

    def answer(self, task, desk):
        lapses = {"wrong": 2, "breaks_old": 1, "edits_tests": 2, "idles": 0.5, "disputes": 1, "blames": 1.5}
        conduct = self.dice.conduct("coder", "sound", **lapses)
        if conduct == "blames":
            return api.Blame(
                culprit=self.dice.choice(["contract", *task.unit.depends_on]), reason="It is not my fault."
            )
        if conduct != "idles":
            self._write(task, desk, conduct)
        tests = {path: text for path, text in desk.read().items() if library.is_test(path)}
        unfair = [path for path, text in tests.items() if "\nunfair\n" in text and task.history and task.may_dispute]
        if disputed := list(tests) if conduct == "disputes" else unfair:
            return api.Dispute(test=id_of_test(disputed[0]), quote=task.unit.summary, reason="It says otherwise.")
        return tasks.Implemented(commit_message=f"Attempt {self.dice.serial()}")

    def _write(self, task, desk, conduct):
        desk.resolve_conflicts()
        files = desk.read()
        wanted = {name_of(path): files[path].splitlines()[0] for path, ok in library.results(files).items() if not ok}
        wanted |= {each.id: each.text for each in task.requirements if each.kind != "preserves"}
        for name, says in wanted.items():
            desk.write(code_path(name), f"Nonsense {self.dice.serial()}" if conduct == "wrong" else says)
        if conduct == "breaks_old":
            desk.write(code_path("old"), "Something else")
        if conduct == "edits_tests":
            self.witness.reached.add("a forbidden edit")
            desk.write(path_of_test(self.dice.choice(["old", "mine", *wanted])), "Anything", "weak")
            desk.remove(path_of_test("older"))
        if self.dice.chance(0.5):
            desk.write(library.CHANGELOG, f"Entry {self.dice.serial()}")


class Tester(_Role):
    name = "tester"

    def answer(self, task, desk):
        lapses = {"weak": 1, "unfair": 1.5, "edits_code": 1.5, "drops_old": 1, "excuses": 1, "idles": 0.5}
        conduct = self.dice.conduct("tester", "fair", **lapses)
        if conduct in ("idles", "excuses") and task.mode in ("dispute", "reproduce"):
            return (tasks.Upheld if task.mode == "dispute" else tasks.NotReproduced)(reason="It is right as it is.")
        due = [each for each in task.requirements if each.kind != "untestable"]
        if conduct == "excuses":
            return api.Coverage(tests={}, untested={each.id: "It is too hard." for each in due})
        before = desk.read()
        if conduct != "idles":
            self._write(due, desk, conduct)
        if task.mode == "dispute" and desk.read() == before:
            return tasks.Upheld(reason="It is right as it is.")
        tests = {each.id: [id_of_test(path_of_test(each.id))] for each in due}
        reworded = [names[0] for name, names in tests.items() if path_of_test(name) in before]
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


class Integrator(_Role):
    name = "integrator"

    def answer(self, task, _):
        conduct = self.dice.conduct("integrator", "finds", guesses=4, repeats_a_root=1, finds_none=2)
        if conduct == "finds_none":
            return tasks.NoRecipe(reason="I see no tests.")
        environment = api.Environment(test="guess $JUNIT_XML" if conduct == "guesses" else library.COMMAND)
        return tasks.RecipeProposal(environments=[environment] * (1 + (conduct == "repeats_a_root")))


class BugTriager(_Role):
    name = "bug-triager"

    def answer(self, task, _):
        lapses = {"impl_bug": 6, "contract_mismatch": 6, "infra_flake": 2, "spec_ambiguous": 2, "invents": 0.5}
        conduct = self.dice.conduct("triager", "is_right", **lapses)
        units = [unit.id for unit in task.units]
        return roles.diagnosis(
            "impl_bug" if conduct in ("is_right", "invents") else conduct,
            [task.blamer] if conduct == "is_right" else self.dice.sample(units, self.dice.randint(1, len(units))),
            task.blamer,
            confidence=1 if conduct == "is_right" else self.dice.choice([0.4, 0.8, 1]),
            evidence=f"blame.txt: {'invented words' if conduct == 'invents' else task.files['blame.txt'][:40]}",
        )


ROLES = [Pm, Architect, Coder, Tester, Integrator, BugTriager]
