"""Lists the phases that a change has of its own. The rest it shares with new software."""

from collections.abc import Awaitable, Callable
from functools import partial

from devloop.engine.build.loop import build
from devloop.engine.change.build.judge import ChangeBuilder
from devloop.engine.change.phases.design import design, seek_approval
from devloop.engine.change.phases.integrate import integrate
from devloop.engine.change.phases.prepare import prepare
from devloop.engine.change.phases.reproduce import reproduce
from devloop.engine.change.phases.ship import settle, ship
from devloop.engine.change.phases.specify import specify
from devloop.engine.change.phases.triage import triage
from devloop.engine.rules.schedule import Phase
from devloop.engine.services import ProjectContext

CHANGE_PHASES: dict[Phase, Callable[[ProjectContext], Awaitable[None]]] = {
    "prepare": prepare,
    "specify": specify,
    "design": design,
    "seek_approval": seek_approval,
    "build": partial(build, builder_for=ChangeBuilder),
    "triage": triage,
    "reproduce": reproduce,
    "integrate": integrate,
    "ship": ship,
    "settle": settle,
}
