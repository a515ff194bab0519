"""Finds what is wrong with a well-formed design. Each message tells the Architect the place and the fix."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from glob import escape
from urllib.parse import unquote

from pydantic import JsonValue

from devloop.records.design.graph import dependencies, graph_problems
from devloop.records.design.model import Design, HttpEndpoint, UnitDesign
from devloop.records.integration.cases import Case, CaseStep
from devloop.records.integration.matching import MATCHERS, argument_problem
from devloop.records.integration.placeholders import FRESH
from devloop.records.prd.model import Prd
from devloop.records.text import one_line

MAX_UNITS = 100

_STATUS = re.compile(r"[1-5]([0-9]{2}|XX|xx)")
_CALL = re.compile(r"(?P<method>[A-Z]+) (?P<path>[/{][^?#]*)([?#].*)?")
_PARAMETER = re.compile(r"\{[^{}/]+\}|\*")
_REST_OF_PATH = re.compile(r"(\{\w+:path\}|\*)$")
_TABLE = re.compile(r"(?i)\bCREATE\s+(?:VIRTUAL\s+)?TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?[\"'`\[]?([\w.]+)")
_PLACEHOLDER = re.compile(r"\{\{\s*step([0-9]{1,4})(\.[^.\[\]{}\s]+)*\s*\}\}")
_ANY_PLACEHOLDER = re.compile(f"{_PLACEHOLDER.pattern}|{FRESH.pattern}")
_MEANT_AS_PLACEHOLDER = re.compile(r"(?i)\{\{\s*(?:step|(?:word|number)\d)[^{}]*\}\}")
_DOLLAR_FIELDS = ("$schema", "$id", "$ref", "$defs")  # real replies have these; other names are misspelt matchers


def design_problems(design: Design, prd: Prd) -> list[str]:
    if len(design.units) > MAX_UNITS:
        return [f"the design has {len(design.units)} units; merge them into {MAX_UNITS} at most"]
    problems = [
        *_repeats("units", (unit.id for unit in design.units)),
        *_repeats("cases", (case.id for case in design.cases)),
        *_graph_problems(design),
        *_coverage_problems(design, prd),
        *_ownership_problems(design),
        *(f"unit {unit.id}: {problem}" for unit in design.units for problem in _unit_problems(unit)),
        *(f"unit {unit.id}: {problem}" for unit in design.units for problem in pages_problems(unit, design)),
        *(problem for case in design.cases for problem in case_problems(design, case)),
    ]
    return [one_line(problem, 600) for problem in dict.fromkeys(problems)]


# The design as a whole


def _repeats(place: str, ids: Iterable[str]) -> list[str]:
    return [f"{place}: {name} is used {n} times; give each its own id" for name, n in Counter(ids).items() if n > 1]


def _graph_problems(design: Design) -> list[str]:
    problems = [f"{problem}; correct depends_on" for problem in graph_problems(design.graph)]
    if design.entry not in design.graph:
        problems.append(f"entry: {design.entry} is not a unit; choose one of {', '.join(design.graph)}")
    if problems:
        return problems
    used = [design.entry, *(unit.id for unit in design.units if unit.runtime.kind == "pages")]  # the entry serves all
    reached = {*used, *(need for unit in used for need in dependencies(design.graph, unit))}
    return [
        f"unit {unit} is never used: the entry {design.entry} does not depend on it, directly or not; "
        "add it to the depends_on of the unit that uses or serves it, or remove it"
        for unit in design.graph
        if unit not in reached
    ]


def _coverage_problems(design: Design, prd: Prd) -> Iterator[str]:
    known = [requirement.id for requirement in prd.content.requirements]
    claims = [(f"unit {unit.id}, {each.id}", each.requirements) for unit in design.units for each in unit.acceptance]
    claims += [(f"case {case.id}", case.requirements) for case in design.cases]
    covered = {name for _, names in claims for name in names}
    for name in known:
        if name not in covered:
            yield f"requirement {name} is not covered; list it in `requirements` of a criterion or case that tests it"
    for place, names in claims:
        yield from (
            f"{place}: the PRD has no requirement {name}; correct or drop it" for name in names if name not in known
        )


def _ownership_problems(design: Design) -> Iterator[str]:
    owners = defaultdict[str, list[str]](list)
    for unit in design.units:
        for thing in _owned_exports(unit):
            owners[thing].append(unit.id)
    for thing, units in owners.items():
        if len(units) > 1:
            yield f"{thing} is exported more than once, by {' and '.join(units)}; keep it only where it is implemented"


def _owned_exports(unit: UnitDesign) -> Iterator[str]:
    for endpoint in unit.exports.http:
        if not _is_health_check(unit, endpoint):  # each service answers its own
            yield f"route {endpoint.method} {_PARAMETER.sub('{…}', endpoint.path)}"
    for ddl in unit.exports.tables:
        yield from (f"table {name.lower()}" for name in _TABLE.findall(ddl))


def _is_health_check(unit: UnitDesign, endpoint: HttpEndpoint) -> bool:
    return unit.runtime.kind == "service" and (endpoint.method, endpoint.path) == ("GET", unit.runtime.health)


# Units


def _unit_problems(unit: UnitDesign) -> Iterator[str]:
    runtime = unit.runtime
    yield from _repeats("acceptance", (criterion.id for criterion in unit.acceptance))
    if runtime.kind == "service" and not re.fullmatch(r"/\S*", runtime.health or ""):
        yield "a service needs runtime.health; give a path, such as /health, whose GET answers once it is up"
    for endpoint in _routes(unit):
        yield from (f"{endpoint.method} {endpoint.path} {problem}" for problem in _endpoint_problems(endpoint))


def _endpoint_problems(endpoint: HttpEndpoint) -> Iterator[str]:
    if re.search(r"/:\w|[<?]", endpoint.path):
        yield "is not a path template; write a parameter as {name}, and put the query in `request`"
    if strays := [key for key in endpoint.responses if key != "default" and not _STATUS.fullmatch(key)]:
        yield f'has {", ".join(strays)} in `responses`; make each key one HTTP status, such as "200"'
    elif not endpoint.responses.keys() - {"default"}:
        yield 'lists no status; put each that it can answer in `responses`, such as {"200": {…}}'


def pages_problems(unit: UnitDesign, design: Design) -> Iterator[str]:
    if unit.runtime.kind != "pages" or design.entry not in design.graph:
        return
    if design.unit(design.entry).runtime.kind != "service":
        yield "the entry serves pages; make the entry a service"
    yield from _page_export_problems(unit)
    for other in (other for other in design.units if other.id in unit.depends_on):
        if other.id != design.entry and not other.exports.http:
            yield f"pages reach other units only by calling their routes; remove {other.id} from depends_on"


def _page_export_problems(unit: UnitDesign) -> Iterator[str]:
    if not unit.id.endswith("-fe"):
        yield "the id of pages ends in -fe"
    if unit.exports.api or unit.exports.tables or unit.runtime.env or not unit.exports.http:
        yield "pages have no api, tables or env; list each page in exports.http"
    for page in unit.exports.http:
        if page.method != "GET":
            yield f"{page.method} {page.path} is no page; give it to a unit that has routes"


# Steps


def case_problems(design: Design, case: Case) -> Iterator[str]:
    """Finds what keeps a case from being played on software of this design."""
    for number, step in enumerate(case.steps, 1):
        for problem in _step_problems(design, step, case.steps[: number - 1]):
            yield f"case {case.id}, step {number}: {problem}"


def _step_problems(design: Design, step: CaseStep, earlier: Sequence[CaseStep]) -> Iterator[str]:
    if step.unit not in design.graph:
        yield f"{step.unit} is not a unit; choose one of {', '.join(design.graph)}"
    elif step.is_in_browser:
        yield from _browser_problems(design, step, earlier)
    else:
        yield from _command_problems(step) if step.is_command else _request_problems(design, step)
        if step.expect.text is not None:
            yield "only a page has expect.text; use expect.json or expect.stdout, or OPEN the page"
    yield from _placeholder_problems(step, len(earlier) + 1)
    yield from _matcher_problems(step.expect.json_, "expect.json")
    yield from _matcher_problems(step.expect.stdout, "expect.stdout")


def _command_problems(step: CaseStep) -> Iterator[str]:
    stdout = step.expect.stdout
    if not step.call[2:].strip():
        yield "the command is empty; write it after '$ '"
    if not 0 <= step.expect.status <= 255:
        yield f"{step.expect.status} is no exit code; expect one from 0 to 255"
    if not (isinstance(stdout, str | None) or (isinstance(stdout, dict) and stdout and set(stdout) <= set(MATCHERS))):
        yield "expect.stdout must be text or a matcher; to match output that is JSON, use expect.json"


def _browser_problems(design: Design, step: CaseStep, earlier: Sequence[CaseStep]) -> Iterator[str]:
    action, _, target = step.call.partition(" ")
    if step.expect.json_ is not None or step.expect.stdout is not None or step.headers:
        yield "a page has no json, stdout or headers; say in expect.text what it shows"
    if action == "OPEN":
        yield from _request_problems(design, step.but(call=f"GET {target}"))
    elif not any(each.is_in_browser for each in earlier):
        yield f"there is no page to {action.lower()} in; OPEN one in an earlier step"
    elif not target.strip() or (action == "FILL" and not isinstance(step.body, str | int | float)):
        yield "write 'CLICK ' and the words on a button or link, or 'FILL ' and a field's label with its text in `body`"


def _request_problems(design: Design, step: CaseStep) -> Iterator[str]:
    call = _CALL.fullmatch(step.call)
    if call is None:
        yield "`call` must be a method and a path, such as 'GET /items?page=2', or '$ ' and a command"
        return
    if design.entry in design.graph and (kind := design.unit(design.entry).runtime.kind) != "service":
        yield f"HTTP calls go to the entry, but {design.entry} is a {kind}; make the entry a service, or use a command"
    if step.expect.stdout is not None:
        yield "an HTTP call has no stdout; match its body with expect.json"
    yield from _route_problems(design, step, call["method"], call["path"])


def _route_problems(design: Design, step: CaseStep, method: str, path: str) -> Iterator[str]:
    status, answering = step.expect.status, _answering(design, method, path)
    own = [endpoint for unit, endpoint in answering if unit == step.unit]
    if own and not any(_lists(endpoint, status) for endpoint in own):
        listed = f"{method} {own[0].path} lists only {', '.join(own[0].responses)}"
        yield f"it expects {status}, but {listed}; expect one of those, or add {status} to the contract"
    elif answering and not own:
        yield f"{method} {path} is exported by {answering[0][0]}, not {step.unit}; name that unit in the step"
    elif not answering and status not in (404, 405):
        routes = ", ".join(f"{each.method} {each.path}" for each in design.unit(step.unit).exports.http) or "none"
        yield f"no contract exports {method} {path}; add it, or call one of the routes of {step.unit}: {routes}"


def _answering(design: Design, method: str, path: str) -> list[tuple[str, HttpEndpoint]]:
    """Returns the routes that a router would choose, with their units: /books/new goes before /books/{id}."""
    routes = [(unit.id, each) for unit in design.units for each in _routes(unit) if each.method == method]
    if _PLACEHOLDER.match(path):
        return routes  # an earlier reply supplies the path
    fitting = [(unit, each) for unit, each in routes if _fits(each.path, path)]
    best = min((_vagueness(each.path) for _, each in fitting), default=None)
    return [(unit, each) for unit, each in fitting if _vagueness(each.path) == best]


def _routes(unit: UnitDesign) -> list[HttpEndpoint]:
    routes = unit.exports.http
    if unit.runtime.kind == "pages":  # it goes without saying that a page answers 200
        routes = [each if each.responses else each.but(responses={"200": None}) for each in routes]
    health = HttpEndpoint.model_construct(method="GET", path=unit.runtime.health or "", responses={"200": None})
    is_implied = _is_health_check(unit, health) and not any(_is_health_check(unit, each) for each in routes)
    return [*routes, health] if is_implied else routes


def _fits(template: str, path: str) -> bool:
    """Says whether a path fits a route's template.

    A placeholder's value is not known yet, so only a parameter takes it.
    """
    wanted = template.split("/")
    takes_rest = _REST_OF_PATH.fullmatch(wanted[-1]) is not None
    given = _ANY_PLACEHOLDER.sub("\0", path).split("/", len(wanted) - 1 if takes_rest else -1)
    patterns = ["?*".join(map(escape, _PARAMETER.split(unquote(segment)))) for segment in wanted]
    if takes_rest:
        patterns[-1] = "*"
    return len(given) == len(patterns) and all(map(fnmatchcase, map(unquote, given), patterns))


def _vagueness(template: str) -> tuple[bool, int]:
    return _REST_OF_PATH.search(template) is not None, len(_PARAMETER.findall(template))


def _lists(endpoint: HttpEndpoint, status: int) -> bool:
    listed = {key.upper() for key in endpoint.responses}
    return 100 <= status <= 599 and not listed.isdisjoint({str(status), f"{status // 100}XX", "DEFAULT"})


def _placeholder_problems(step: CaseStep, number: int) -> Iterator[str]:
    for text in (text for string in _strings(step.model_dump()) for text in _MEANT_AS_PLACEHOLDER.findall(string)):
        placeholder = _PLACEHOLDER.fullmatch(text)
        if not (placeholder or FRESH.fullmatch(text)):
            yield f"{text} is not a placeholder; write it like " + "{{step1.items.0.id}}, {{word1}} or {{number1}}"
        elif placeholder and not 1 <= int(placeholder[1]) < number:
            yield f"{text} must refer to an earlier step of this case; steps count from 1"


def _strings(value: JsonValue) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(part)


def _matcher_problems(expected: JsonValue, where: str, *, is_field: bool = False) -> Iterator[str]:
    if isinstance(expected, list):
        for index, element in enumerate(expected):
            yield from _matcher_problems(element, f"{where}[{index}]")
    elif isinstance(expected, dict):
        if expected.get("$absent") is True and (len(expected) > 1 or not is_field):
            yield f'{where}: "$absent" stands alone, as the value of a field that must be missing'
        for key, value in expected.items():
            if problem := _key_problem(key, value):
                yield f"{where}: {problem}"
            yield from _matcher_problems(value, f"{where}.{key}", is_field=key not in MATCHERS)


def _key_problem(key: str, value: JsonValue) -> str | None:
    if key not in MATCHERS:
        is_misspelt = key.startswith("$") and key not in _DOLLAR_FIELDS
        return f"{key} is not a matcher; use {', '.join(MATCHERS)}" if is_misspelt else None
    if isinstance(value, str) and _ANY_PLACEHOLDER.fullmatch(value):
        return None
    return argument_problem(key, _ANY_PLACEHOLDER.sub("1", value) if isinstance(value, str) else value)
