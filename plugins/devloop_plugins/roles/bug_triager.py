"""The Bug-triager finds why a run failed."""

from devloop.api import CiDiagnosis, CiTask, Context, Design, Diagnosis, RoleName, TriageTask, UnitDesign


class BugTriager:
    name: RoleName = "bug-triager"

    async def run(self, task: TriageTask, context: Context) -> Diagnosis:
        design = task.abridged_design
        units = _units_concerned(task, design) if design else task.units
        cases = [case for case in design.cases if case.id in task.cases] if design else []
        await context.plan("Trace the failure to its cause")
        prompt = context.prompt(f"bug-triager/{task.mode}", task=task, units=units, cases=cases)
        return await context.ask(context.prompt("bug-triager/system"), prompt, [Diagnosis])

    async def run_change(self, task: CiTask, context: Context) -> CiDiagnosis:
        await context.plan("Find out why CI failed")
        system = context.prompt("change/bug-triager/ci-system")
        return await context.ask(system, context.prompt("change/bug-triager/ci", task=task), [CiDiagnosis])


def _units_concerned(task: TriageTask, design: Design) -> list[UnitDesign]:
    """Lists the units that were called, then those that they rest on."""
    called = [design.unit(unit_id) for unit_id in task.involves]
    beneath = [need for unit in called for need in design.dependencies(unit.id)]
    entry = [design.unit(design.entry)] if task.mode == "integration" else []
    return list({unit.id: unit for unit in [*called, *beneath, *entry]}.values())
