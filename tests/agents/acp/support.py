import asyncio
import fcntl
import sys
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from devloop.agents.acp.backend import AcpBackend
from devloop.agents.acp.profiles import Profile
from devloop.agents.models.pacing import Pacing
from devloop.api import Ask, CallKey, Done, SessionSpec, Usage
from devloop.records.roles.agent_state import ROLES
from devloop.sandbox.sandbox import Sandbox

TINY_AGENT = Path(__file__).with_name("tiny_agent.py")
PYTHON = Path(sys._base_executable).resolve()
TINY = Profile("tiny", [str(PYTHON), "-I", str(TINY_AGENT)], folders=[TINY_AGENT])
KEY = "sk-the-real-key-0123456789"
# It leaves its process group, and holds the lock for as long as it lives.
STRAGGLER = "cd /work; setsid flock lock sh -c 'touch held; sleep 999' >/dev/null 2>&1 </dev/null & tail -f /dev/null"


def backend_for(profile, model, provider="openai"):
    async def sleep(_):
        pass

    models = dict.fromkeys(ROLES, replace(model.choice(provider), api_key=KEY))
    bare = Sandbox().bare_workspace
    return AcpBackend(profile, models, bare, pacing=Pacing(20, sleep))


def quirky(quirk):
    return replace(TINY, env={"QUIRK": quirk})


@dataclass
class Tally:
    usage: Usage = field(default_factory=Usage)
    shown: str = ""

    async def admit(self):
        pass

    async def record(self, usage):
        self.usage += usage

    async def stream(self, chunk):
        self.shown += chunk

    def waiting(self):
        return nullcontext()


def spec_for(draft=None, *, role="coder", mode="implement", unit_id=None, isolated=True, **fields):
    workspace = draft and Sandbox(isolated=isolated).workspace(draft)
    call = CallKey(role=role, mode=mode, unit_id=unit_id, ordinal=1)
    return SessionSpec(call, "You are a Coder.", **{"meter": Tally(), "workspace": workspace, **fields})


async def no_problems(_):
    return []


async def ask_once(backend, spec, problems=no_problems):
    session = await backend.open(spec)
    try:
        return await session.ask(Ask("Write the code.", [Done], problems))
    finally:
        await session.close()


def is_held(lock):
    with lock.open() as file, suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return False
    return True


def processes_in(draft):
    """Those whose sandbox has this folder mounted."""
    found = []
    for mounts in Path("/proc").glob("[0-9]*/mountinfo"):
        with suppress(OSError):
            if f"{draft.parent.name}/{draft.name} /work " in mounts.read_text():
                found.append(mounts.parent.name)
    return found


async def until(condition, limit_s=200):
    async with asyncio.timeout(limit_s):
        while not condition():
            await asyncio.sleep(0.02)
