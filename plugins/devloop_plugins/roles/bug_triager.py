"""The Bug-triager finds why a run failed."""

from collections.abc import Mapping

from devloop.api import (
    BlameTask,
    CiDiagnosis,
    CiTask,
    Context,
    Diagnosis,
    Record,
    Rejected,
    RoleName,
    Tool,
    TriageTask,
    UnitDesign,
    text_page,
)

_SHOWN_CHARACTERS = 40_000
_PAGE_CHARACTERS = 20_000


class Page(Record):
    path: str
    page: int = 1


class BugTriager:
    name: RoleName = "bug-triager"

    async def run(self, task: TriageTask, context: Context) -> Diagnosis:
        units = _units_concerned(task)
        cases = [case for case in task.design.cases if case.id in task.cases]
        await context.plan("Trace the failure to its cause")
        prompt = context.prompt(
            f"bug-triager/{task.mode}", task=task, units=units, cases=cases, shown=_shown_files(task, units)
        )
        return await context.ask(context.prompt("bug-triager/system"), prompt, [Diagnosis], [_reader(task.files)])

    async def run_change(self, task: BlameTask | CiTask, context: Context) -> Record:
        if isinstance(task, CiTask):
            await context.plan("Find out why CI failed")
            system = context.prompt("change/bug-triager/ci-system")
            return await context.ask(system, context.prompt("change/bug-triager/ci", task=task), [CiDiagnosis])
        await context.plan("Check the Coder's claim")
        prompt = context.prompt("change/bug-triager/blame", task=task)
        return await context.ask(context.prompt("change/bug-triager/system"), prompt, [Diagnosis])


def _units_concerned(task: TriageTask) -> list[UnitDesign]:
    """Lists the units that were called, then those that they rest on."""
    design = task.abridged_design
    called = [design.unit(unit_id) for unit_id in task.involves]
    beneath = [need for unit in called for need in design.dependencies(unit.id)]
    entry = [design.unit(design.entry)] if task.mode == "integration" else []
    return list({unit.id: unit for unit in [*called, *beneath, *entry]}.values())


def _shown_files(task: TriageTask, units: list[UnitDesign]) -> dict[str, str]:
    """Picks the result and as much of the code as fits, which saves the requests that reading it would take."""
    shown = {task.result_path: task.files[task.result_path][:_PAGE_CHARACTERS]}
    for unit in units:
        folders = (f"units/{unit.id}/code/", f"units/{unit.id}/draft/code/")
        for path, content in task.files.items():
            if path.startswith(folders) and sum(map(len, shown.values())) + len(content) <= _SHOWN_CHARACTERS:
                shown[path] = content
    return shown


def _reader(files: Mapping[str, str]) -> Tool:
    async def read(wanted: Page) -> str:
        if wanted.path not in files:
            raise Rejected(f"There is no file {wanted.path}.")
        return text_page(files[wanted.path], wanted.page, _PAGE_CHARACTERS)

    return Tool("read_file", "Read one of the listed files.", Page, read)
