"""Plays the steps of a case on a release that is running, and writes down what came back."""

import asyncio
import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from pydantic import JsonValue

from devloop.environments.releases.client import Client, Reply
from devloop.environments.releases.stage import Installation
from devloop.records.integration.cases import Case, CaseStep, Observed, PlayedCase, Screenshot
from devloop.records.integration.matching import parsed, step_mismatch
from devloop.records.integration.placeholders import Unfilled, with_answers
from devloop.records.text import trimmed

STEP_LIMIT_S = 30
PAGE_WAIT_S = 5  # for a page to show its text, unless the step says how long
MAX_LOG = 8000

_PAUSE_S = 0.2  # between the tries of a step that waits
_LOG_DELAY_S = 0.5  # a server answers first, and then prints what went wrong


@dataclass(frozen=True)
class Made:
    """Holds a step as it was made, so that it can be made again."""

    step: CaseStep  # with its placeholders filled
    cookies: Mapping[str, str]


class Player:
    """Plays one case. Its requests and its browser share their cookies."""

    def __init__(self, release: Installation, client: Client, cookies: Mapping[str, str] | None = None) -> None:
        self._release, self._client = release, client
        self._cookies: dict[str, JsonValue] = dict(cookies or {})
        self._stderr = ""
        self._name = f"case-{secrets.token_hex(8)}"
        self.made: list[Made] = []
        self.screenshots: list[Screenshot] = []

    @property
    def log(self) -> str:
        return trimmed(self._release.log + self._stderr, MAX_LOG)

    async def play(self, case: Case) -> PlayedCase:
        """Plays the steps in order, until one can't be played at all."""
        seen: list[Observed] = []
        for number, step in enumerate(case.steps, 1):
            try:
                seen.append(await self.make(with_answers(step, [parsed(each.body) for each in seen])))
            except Unfilled as error:
                seen.append(Observed(call=step.call, expect=step.expect, error=str(error)))
            if step.is_in_browser and (seen[-1].error or not _stays_on_page(case.steps[number:])):
                shot = await self._client.ask("screenshot")
                self.screenshots += [Screenshot(case=case.id, page=shot.page, png=shot.png)] if shot.png else []
            if seen[-1].error:
                break
        if any(step.is_in_browser for step in case.steps):
            await self._client.ask("close")
        return PlayedCase(id=case.id, steps=seen, log=self.log)

    async def make(self, step: CaseStep) -> Observed:
        """Makes a step. One that waits is made again until it matches, but on a page it only looks again."""
        self.made.append(Made(step, {name: str(value) for name, value in self._cookies.items()}))
        seen = self._observed(step, await self._act(step))
        clock = asyncio.get_running_loop().time
        deadline = clock() + (step.within_s or (PAGE_WAIT_S if step.is_in_browser else 0))
        reloads = step.within_s and not step.is_on_open_page
        while step_mismatch(seen) and not seen.error and clock() < deadline:
            await asyncio.sleep(_PAUSE_S)
            seen = self._observed(step, await (self._act(step) if reloads else self._client.ask("look")))
        if self._release.url and (seen.error or (seen.status or 0) >= 500):
            await asyncio.sleep(_LOG_DELAY_S)
        return seen

    def _observed(self, step: CaseStep, reply: Reply) -> Observed:
        if not (step.is_command or reply.error):
            self._cookies = dict(reply.cookies)
        body = reply.text if step.is_command or step.is_in_browser else parsed(reply.text)
        return Observed(call=step.call, expect=step.expect, status=reply.status, body=body, error=reply.error)

    async def _act(self, step: CaseStep) -> Reply:
        action, _, target = step.call.partition(" ")
        text = "" if step.body is None else step.body if isinstance(step.body, str) else json.dumps(step.body)
        if step.is_command:
            return await self._command(target, text)
        if not (url := self._release.url):
            return Reply(error="the entry is not a service, so it takes no HTTP calls")
        match action:
            case "OPEN":
                return await self._client.ask("open", url=url, target=target, cookies=self._cookies)
            case "FILL":
                return await self._client.ask("fill", target=target.strip(), text=text)
            case "CLICK":
                return await self._client.ask("click", target=target.strip())
        body, headers = _encoded(step)
        return await self._client.ask(
            "request",
            url=url,
            call=step.call,
            body=body,
            headers=headers,
            cookies=self._cookies,
            timeout_s=STEP_LIMIT_S,
        )

    async def _command(self, command: str, stdin: str) -> Reply:
        before = [each.before_command for each in self._release.release.recipe.environments if each.before_command]
        before = before and [f'CASE_DIR="${{TMPDIR:-/tmp}}/{self._name}"', *before]
        result, stderr = await self._release.run("\n".join([*before, command]), stdin, STEP_LIMIT_S)
        self._stderr = trimmed(self._stderr + stderr, MAX_LOG)
        if result.timed_out:
            return Reply(error=f"the command was still running after {STEP_LIMIT_S} s")
        return Reply(status=result.exit_code, text=result.output)


def _stays_on_page(later: Sequence[CaseStep]) -> bool:
    return bool(later) and later[0].is_on_open_page


def _encoded(step: CaseStep) -> tuple[str | None, dict[str, JsonValue]]:
    """Encodes a body as JSON or, if the step names a content type, text as it is and a form as a form."""
    body = step.body
    headers: dict[str, JsonValue] = {name.title(): value for name, value in (step.headers or {}).items()}
    if body is None or (isinstance(body, str) and "Content-Type" in headers):
        return body, headers
    if isinstance(body, dict) and "x-www-form-urlencoded" in str(headers.get("Content-Type")):
        return urlencode(body, doseq=True), headers
    return json.dumps(body), {"Content-Type": "application/json", **headers}
