"""Says which function runs each phase. The two kinds of project differ only in how they are planned."""

from collections.abc import Awaitable, Callable

from devloop.engine.build.loop import build, report_stuck
from devloop.engine.follow_up.next_step import follow_up
from devloop.engine.follow_up.threads import answer_threads
from devloop.engine.phases.design import design
from devloop.engine.phases.integrate import integrate
from devloop.engine.phases.plan import plan_change
from devloop.engine.phases.prepare import prepare
from devloop.engine.phases.reproduce import reproduce
from devloop.engine.phases.reproduce_by_case import reproduce_by_case
from devloop.engine.phases.scaffold import scaffold
from devloop.engine.phases.ship import settle, ship, tag_final
from devloop.engine.phases.specify import specify
from devloop.engine.phases.split import seek_approval, split
from devloop.engine.phases.triage import triage
from devloop.engine.rules.schedule import Phase
from devloop.engine.services import ProjectContext
from devloop.records.state.project import Project

Run = Callable[[ProjectContext], Awaitable[None]]


def runner_of(phase: Phase, project: Project) -> Run:
    phases: dict[Phase, Run] = {
        "prepare": prepare,
        "answer_threads": answer_threads,
        "specify": specify if project.is_new else plan_change,
        "design": design if project.is_new else split,
        "scaffold": scaffold,
        "seek_approval": seek_approval,
        "build": build,
        "report_stuck": report_stuck,
        "triage": triage,
        "reproduce": reproduce_by_case if project.is_new else reproduce,
        "follow_up": follow_up,
        "integrate": integrate,
        "ship": ship,
        "settle": settle,
        "tag_final": tag_final,
    }
    return phases[phase]
