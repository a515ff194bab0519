"""Times each way in on a small project, and on one with ten times the units, code, turns, versions and comments.

All times go to standard error. `run` and `check` have benchmarks of their own, and the commands that are left out
here read no project.
"""

import re
import statistics
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, replace

import aiohttp
from playwright.async_api import expect

from benchmarks.bot import IMPORTS
from benchmarks.rig import UNIT_IDS, Row, in_process_engine, layered, script_for
from devloop.github.settings import Pace
from devloop.store import files, layout
from devloop.store.transcripts import call_ids
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from devloop.testing.scripted import ToolCall, reply
from devloop.web.access import Access
from devloop.web.app import OPERATIONS
from tests.github.site import Site
from tests.support import shell, words
from tests.support.browser import browser

TIMES = 10
UNITS, FUNCTIONS, TURNS, VERSIONS, COMMENTS = 3, 100, 3, 1, 15  # of the small project
LONG = UNIT_IDS[0]  # the unit that has the long file, and the long transcript
ARGUMENTS = {"bug": "It whispers.", "wontfix": "It is meant so.", "duplicate": "BUG-1 The same.", "budget": "cost 50"}
LAST = ["bug", "sign-off", "abandon"]


@dataclass
class Subject:
    size: int
    project: Driver
    issue: object
    tag: str
    call_id: str


class Timings:
    """Holds the seconds that each feature took, on the small project and then on the large one."""

    def __init__(self):
        self.seconds = defaultdict(lambda: defaultdict(list))

    @contextmanager
    def of(self, way, feature, subject):
        began = time.monotonic()
        yield
        self.seconds[way, feature][subject.size].append(time.monotonic() - began)

    def row(self, way):
        pairs = {
            feature: (statistics.median(each[TIMES]), statistics.median(each[1]))
            for (of, feature), each in self.seconds.items()
            if of == way
        }

        def told(feature):
            return "`{}`, {:,.0f} ms over {:,.0f}".format(feature, *(1000 * each for each in pairs[feature]))

        print(*(f"{way}: {told(feature)}" for feature in pairs), sep="\n", file=sys.stderr)
        worst, slowest = max(pairs, key=lambda each: pairs[each][0] / pairs[each][1]), max(pairs, key=pairs.get)
        measure = f"{way}: the worst of {len(pairs)}, on the large project over the small"
        return Row(measure, pairs[worst][0] / pairs[worst][1], TIMES, detail=f"{told(worst)}; slowest, {told(slowest)}")


async def measure(folder):
    script, timings = script_for([]), Timings()
    async with LocalGitHub(folder / "github") as github, in_process_engine(script, folder / "data") as engine:
        site, access = Site(github, engine), Access.of(engine.data_path)
        await site.restart(replace(Pace.quick(), gather_s=0.01, progress_gap_s=0))
        url = github.webhooks.url.removesuffix("/webhook")
        github.limits.requests_per_hour = 10**6
        small, large = await _build(site, script, 1), await _build(site, script, TIMES)
        async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {access.token}"}) as api:
            for way, where in ((_pages, access.link(url)), (_routes, api), (_commands, folder)):
                await way(Timings(), small, where)  # to warm up
                for subject in (small, large):
                    await way(timings, subject, where)
            for subject in (small, large):
                await _comments(timings, subject, site)
                with timings.of("REST", "DELETE /projects/{pid}", subject):
                    await api.delete(f"/api/devloop/projects/{subject.project.id}", raise_for_status=True)
        await site.stop()
    return [timings.row(way) for way in ("Command line", "REST", "Dashboard", "GitHub")]


async def _build(site, script, size):
    def long_work(request):
        if request.turn < TURNS * size:
            return reply(ToolCall("shell", {"command": f"seq {request.turn} 1000"}), text="I look further.")
        code = (f"def count_{number}(items):\n    return len(items) + {number}\n" for number in range(FUNCTIONS * size))
        return words.codes(preamble="\n\n".join(code))(request)

    script["architect/generate"] = words.design(*layered(UNITS * size))
    script["architect"] = words.patch()
    script["coder"] = words.by_unit(words.codes(), **{LONG.replace("-", "_"): long_work})
    repo = await site.github.create_repo(f"words-{len(site.github.webhooks.deliveries)}")
    issue = await site.github.open_issue(repo, "Words", words.REQUIREMENT)
    first = await site.settle(issue)
    project = Driver(site.engine, first.id)
    for number in range(VERSIONS * size):
        script["pm/incremental"] = words.revision(f"It is said in {number + 2} ways.")
        await project.say("Say it in one more way.")
    for _ in range(COMMENTS * size):
        await project.send("/status")
    await site.settle(issue)
    assert len(project.state.progress.tags) == 1 + VERSIONS * size, project.told
    longest = max(call_ids(project.folder), key=lambda each: (project.root / layout.transcript(each)).stat().st_size)
    return Subject(size, project, issue, first.shipped_tag, longest)


async def _pages(timings, subject, link):
    """Opens each page afresh, until nothing on it is loading and it has been painted."""
    version, code = f"versions/{subject.tag}", words.code_file(LONG)
    places = {each: each for each in ("overview", "units", "integration", "bugs", "timeline", "calls", "spend")}
    places |= {each: f"{version}/{each}" for each in ("proof", "review", "changes", "run", "files")}
    places |= {"a unit": f"units/{LONG}", "a file": f"{version}/files/{code}"}
    places |= {"a transcript": f"calls/{subject.call_id}"}
    places |= {"documents": "documents", "PRD": "documents/prd/1", "design": "documents/sdd/1"}
    places |= {"a document's changes": "documents/sdd/2/since/1", "a file's diff": f"{version}/changes"}
    async with browser() as chromium:
        page = await chromium.new_page()
        await page.goto(link)
        home = page.url.partition("#")[0]
        for name, place in {"the list": None, **places}.items():
            await page.goto("about:blank")
            with timings.of("Dashboard", name, subject):
                await page.goto(f"{home}#/p/{subject.project.id}/{place}" if place else home)
                await page.wait_for_selector(".tab" if place else f"a[href*='{subject.project.id}']")
                await _loaded(page)
                if name == "a file's diff":
                    await page.locator("details.file", has_text=code).first.evaluate("row => row.open = true")
                    await page.wait_for_selector("ins:has-text('count_0')")
                    await _loaded(page)
            await expect(page.get_by_role("alert")).to_have_count(0)


async def _loaded(page):
    await page.evaluate("""async () => {
        const isLoading = () => document.body.textContent.includes("Loading…")
            || [...document.querySelectorAll("iframe")].some(({ contentDocument: it }) =>
                it.URL === "about:blank" || it.readyState !== "complete");
        do await new Promise(requestAnimationFrame); while (isLoading());
        await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    }""")


async def _routes(timings, subject, api):
    project, code = subject.project, words.code_file(LONG)
    shot = {"run_id": next(project.root.glob(layout.result("run-*"))).parent.name, "name": "1.png"}
    files.replace(project.root / layout.screenshot(*shot.values()), b"")  # these projects have no pages
    values = {"pid": project.id, "tag": subject.tag, "unit_id": LONG, "call_id": subject.call_id, **shot}
    values |= {"kind": "sdd", "rev": 1, "file": "sdd.html"}
    queries = {"get_source": {"path": code}, "get_file_diff": {"path": code}, "compare_documents": {"kind": "sdd"}}
    queries["stream_project"] = {"after": 0}
    bodies = {"create_project": {"text": "Words?"}, "send_message": {"text": "/help"}, "send_command": {"name": "help"}}
    for operation in (each for each in OPERATIONS for _ in range(3) if each.method != "DELETE"):
        name, pattern = operation.function.__name__, operation.path.replace(":.*", "")
        last = f"id: {project.state.progress.last_event_id}\n" if name == "stream_project" else ":keepalive\n"
        with timings.of("REST", f"{operation.method} {pattern.removeprefix('/api/devloop')}", subject):
            options = {"params": queries.get(name), "json": bodies.get(name), "raise_for_status": True}
            async with api.request(operation.method, pattern.format(**values), **options) as answer:
                body = await (_read_until(answer, last) if name.startswith("stream") else answer.read())
        if name == "create_project":
            await Driver(project.engine, re.search(rb"p-\w{6}", body)[0].decode()).say("/abandon")
        await project.rest()


async def _read_until(answer, line):
    seen = b""
    while line.encode() not in seen:
        seen = seen[-len(line) :] + await answer.content.readany()


async def _commands(timings, subject, folder):
    values = {"PID": subject.project.id, "CALL": subject.call_id}
    for line in (
        *("--help", "plugins", "status", "status PID", "status PID --json", "say PID /status"),
        *("transcript PID", "transcript PID CALL", "transcript PID --json"),
    ):
        argv = [values.get(word, word) for word in line.split()]
        with timings.of("Command line", line, subject):
            ended = await shell.run(shell.INSTALLED, *argv, cwd=folder, DEVLOOP_DATA_DIR="data", **IMPORTS)
        assert ended.code == 0, ended


async def _comments(timings, subject, site):
    """Times each command from the comment until the project is at rest, and GitHub shows all of it."""
    await site.settle(subject.issue)
    names = [command.name for command in site.engine.commands if command.name not in LAST]
    for name in (*names, *LAST):
        with timings.of("GitHub", f"/{name}", subject):
            await site.github.comment(subject.issue, f"/{name} {ARGUMENTS.get(name, '')}")
            await site.settle(subject.issue)
