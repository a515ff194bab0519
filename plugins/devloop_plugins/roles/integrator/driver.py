"""Plays `cases.json`, and writes down what came back. It runs in the sandbox, on the standard library."""

import json
import os
import shutil
import string
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.cookies import CookieError, SimpleCookie
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from .placeholders import Unfilled, fill, fill_call, fill_text

STEP_LIMIT_S = 30
MAX_BODY = 2**20
MAX_DEPTH = 50
MAX_LOG = 8000

Json = dict[str, Any]


class Player:
    """Plays the steps of one case. Like a browser, it sends back the cookies that it is given."""

    def __init__(self, job: Any, url: str | None) -> None:
        self._job, self._url = job, url
        self._bodies: list[Any] = []
        self._cookies = SimpleCookie()
        self.stderr = ""

    def play(self, steps: list[Json]) -> list[Json]:
        played = []
        for step in steps:
            seen = {"call": step["call"], "expect": step["expect"]}
            played.append(seen)
            try:
                seen.update(call=fill_call(step["call"], self._bodies), expect=fill(step["expect"], self._bodies))
                seen["status"], seen["body"] = self._step(seen["call"], step)
            except (Unfilled, OSError, HTTPException, ValueError) as error:
                seen["error"] = str(error) if isinstance(error, Unfilled) else f"{type(error).__name__}: {error}"
                break
        return played

    def _step(self, call: str, step: Json) -> tuple[int, Any]:
        body = fill(step.get("body"), self._bodies)
        if call.startswith("$ "):
            status, text = self._command(call[2:], body)
        else:
            headers = {name.title(): fill_text(value, self._bodies) for name, value in step.get("headers", {}).items()}
            status, text = self._request(call, body, headers)
        self._bodies.append(parsed(text))
        return status, text if call.startswith("$ ") else self._bodies[-1]

    def _command(self, command: str, body: Any) -> tuple[int, str]:
        stdin = "" if body is None else body if isinstance(body, str) else json.dumps(body)
        result = self._job.run([command], stdin, timeout_s=STEP_LIMIT_S)
        self.stderr += result["stderr"]
        if result["timed_out"]:
            raise TimeoutError(f"the command was still running after {STEP_LIMIT_S} s")
        return result["exit_code"], result["stdout"]

    def _request(self, call: str, body: Any, headers: dict[str, str]) -> tuple[int, str]:
        if self._url is None:
            raise ValueError("the entry is not a service, so it takes no HTTP calls")
        method, target = call.split(maxsplit=1)
        if jar := "; ".join(f"{name}={each.coded_value}" for name, each in self._cookies.items() if each.value):
            headers.setdefault("Cookie", jar)
        data = _encoded(body, headers)
        target = quote(target.strip().removeprefix(self._url), safe=string.punctuation)
        with closing(HTTPConnection(self._url.removeprefix("http://"), timeout=STEP_LIMIT_S)) as connection:
            connection.request(method, target, data, {name: value.encode() for name, value in headers.items()})
            reply = connection.getresponse()
            content = reply.read(MAX_BODY + 1)
        if len(content) > MAX_BODY:
            raise ValueError(f"the body of the {reply.status} reply is over {MAX_BODY} bytes")
        for cookie in reply.msg.get_all("Set-Cookie", []):
            with suppress(CookieError):
                self._cookies.load(cookie)
        return reply.status, content.decode(errors="replace")


def _encoded(body: Any, headers: dict[str, str]) -> bytes | None:
    """Encodes a body as JSON or, if the step names a content type, text as it is and a form as a form."""
    if body is None:
        return None
    if isinstance(body, str) and "Content-Type" in headers:
        return body.encode()
    if isinstance(body, dict) and "x-www-form-urlencoded" in headers.get("Content-Type", ""):
        return urlencode(body, doseq=True).encode()
    headers.setdefault("Content-Type", "application/json")
    return json.dumps(body).encode()


def parsed(text: str) -> Any:
    """Parses text that is JSON which a record can hold, and returns any other as it is."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
        return value if _depth(value) <= MAX_DEPTH else text
    except (ValueError, RecursionError):
        return text


def _depth(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, items), default=0)


def _write(case: Json, steps: list[Json], log: str) -> None:
    log = log if len(log) <= MAX_LOG else f"{log[: MAX_LOG // 4]}\n[...]\n{log[-MAX_LOG * 3 // 4 :]}"
    with Path(os.environ["OUT_DIR"], "played").open("a", encoding="utf-8", errors="replace") as file:
        print(json.dumps({"id": case["id"], "steps": steps, "log": log}, ensure_ascii=False), file=file)


def main(start: str) -> None:
    job = import_module("devloop_job")
    cases = json.loads(Path("cases.json").read_bytes())
    seed = Path(shutil.copytree(os.environ["DATA_DIR"], "seed"))
    for number, case in enumerate(cases):
        try:
            if number == 0 or start == "each":
                job.reset(seed)
                url = next(iter(job.start().values()), None)
        except job.DidNotStart as error:
            for unplayed in cases[number:]:  # each would start the same way
                _write(unplayed, [], str(error))
            return
        player = Player(job, url)
        steps = player.play(case["steps"])
        _write(case, steps, job.log() + player.stderr)


if __name__ == "__main__":
    main(sys.argv[1])
