"""Reads a repository's `.github/devloop.yml`, as a tree of nodes, because those know their lines."""

import difflib
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, Literal, get_args

import yaml
from pydantic import Field

from devloop.github.api.link import BugIssues
from devloop.github.settings import Limits, Start
from devloop.publish.host import SWITCH
from devloop.records.amounts import (
    DOLLAR_FORMS,
    DURATION_FORMS,
    format_dollars,
    parse_count,
    parse_dollars,
    parse_duration,
)
from devloop.records.base import Maybe, Record
from devloop.records.errors import UsageError
from devloop.records.proof.recipe import CONFIG_PATHS, MAX_CONFIG_BYTES
from devloop.records.roles.agent_state import ROLES, RoleName
from devloop.records.state.project import Budgets
from devloop.records.text import one_line

_RECIPE = "environment"  # read from the base commit, by devloop.environments
_MODEL_ROLES = [role for role in ROLES if role != "integrator"]  # that one calls no model


class RepoConfig(Record):
    label: Maybe[str] = None
    start: Maybe[Start] = None
    tags: Maybe[bool] = None  # only checked here: each push reads it from the repository that it goes to
    pull_requests: Maybe[Literal["always"]] = None  # likewise
    signed_commits: Maybe[Literal["always"]] = None  # likewise
    review: Maybe[bool] = None  # likewise: the engine reads it from the base branch
    require_approval: bool = False
    bug_issues: BugIssues = "notable"
    models: dict[RoleName, str] = Field(default_factory=dict)
    budgets: Maybe[Budgets] = None


class _Mistake(Exception):
    def __init__(self, node: yaml.Node, fix: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {fix}")


def read_config(content: bytes, limits: Limits, path: str = CONFIG_PATHS[0]) -> RepoConfig:
    """Parse the file. Raises UsageError, which names the line and the fix."""
    if len(content) > MAX_CONFIG_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_CONFIG_BYTES:,} bytes. Shorten it.")
    try:
        settings = _entries(yaml.compose(content, yaml.SafeLoader), [*_READERS, _RECIPE])
        return RepoConfig.model_validate({key: _READERS[key](node, limits) for key, node in settings if key != _RECIPE})
    except _Mistake as mistake:
        raise UsageError(f"{path}, {mistake}") from None
    except yaml.MarkedYAMLError as error:
        hidden = " The file has a no-break space, as text copied from a page often does." * (b"\xc2\xa0" in content)
        raise UsageError(f"{path}, {_not_yaml(error)}{hidden}") from None
    except (yaml.YAMLError, RecursionError):
        raise UsageError(f"{path} can't be read as YAML. Save it as plain UTF-8 text.") from None


def read_triggers(content: bytes, limits: Limits) -> RepoConfig:
    """Read `label` and `start`, even from a file with mistakes: they say whether anyone is to be told of those."""
    with suppress(UsageError):
        return read_config(content, limits)
    sound: dict[str, Any] = {}
    for line in content[:MAX_CONFIG_BYTES].removeprefix(BOM_UTF8).splitlines():
        if line.startswith((b"label", b"start")):
            with suppress(UsageError):
                sound |= read_config(line, limits).model_dump(exclude_unset=True)
    return RepoConfig.model_validate(sound)


def _not_yaml(error: yaml.MarkedYAMLError) -> str:
    is_unfinished = (error.context or "").startswith(("while scanning", "while parsing a flow"))
    mark = error.context_mark if is_unfinished and error.context_mark else error.problem_mark
    fix = 'Write one "name: value" on each line, with a space after the colon, and use spaces, not tabs.'
    return f"line {mark.line + 1 if mark else 1}: this is not YAML ({error.problem}). {fix}"


def _entries(node: yaml.Node | None, known: Collection[str]) -> Iterator[tuple[str, yaml.Node]]:
    """List a mapping's names and values, passing over those left empty."""
    if node is None or _is_empty(node):
        return
    if not isinstance(node, yaml.MappingNode):
        raise _Mistake(node, f'write "name: value", with a space after the colon. The names are {", ".join(known)}.')
    seen = set()
    for key, value in node.value:
        if (name := _one_of(key, known)) in seen:
            raise _Mistake(key, f"{name} is set twice. Keep one.")
        seen.add(name)
        if not _is_empty(value):
            yield name, value


def _is_empty(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode) or not node.value.strip():
        raise _Mistake(node, "write one value here, on the same line as its name.")
    return str(node.value).strip()


def _one_of(node: yaml.Node, choices: Collection[str]) -> str:
    typed, by_lower_case = _text(node), {choice.lower(): choice for choice in choices}
    if choice := by_lower_case.get(typed.lower()):
        return choice
    guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(typed.lower(), choices, n=1))
    raise _Mistake(node, f'"{one_line(typed, 100)}" can\'t be used here.{guess} The choices are {", ".join(choices)}.')


def _approval(node: yaml.Node, limits: Limits) -> bool:
    wanted = SWITCH[_one_of(node, SWITCH)]
    if limits.require_approval and not wanted:
        raise _Mistake(node, "this DevLoop's operator requires approval, so it can't be switched off. Remove the line.")
    return wanted


def _models(node: yaml.Node, limits: Limits) -> dict[str, str]:
    chosen = {role: _model(value, limits) for role, value in _entries(node, ["default", *_MODEL_ROLES])}
    return {role: model for role in _MODEL_ROLES if (model := chosen.get(role, chosen.get("default")))}


def _model(node: yaml.Node, limits: Limits) -> str:
    if not limits.models:
        raise _Mistake(node, "this DevLoop's operator offers no choice of models. Remove the line.")
    return _one_of(node, limits.models)


def _budgets(node: yaml.Node, limits: Limits) -> Budgets:
    highest = dict(limits.budgets)
    return limits.budgets.but(**{name: _amount(value, name, highest[name]) for name, value in _entries(node, highest)})


def _amount(node: yaml.Node, name: str, highest: float) -> float:
    if name == "cost_budget_usd":
        return _dollars(node, name, highest)
    is_time = name.endswith("_ms")
    amount = parse_duration(_text(node), bare_is_ms=True) if is_time else parse_count(_text(node))
    if amount is None:
        forms = f"milliseconds or {DURATION_FORMS}" if is_time else "a whole number such as 3, 500k, 2M or 2,000,000"
        raise _Mistake(node, f"{name} must be from 1 up, written as {forms}.")
    if amount > highest:
        raise _Mistake(
            node, f"{name} must be from 1 to {highest:,}, which is the limit set by this DevLoop's operator."
        )
    return amount


def _dollars(node: yaml.Node, name: str, highest: float) -> float:
    if (amount := parse_dollars(_text(node))) is None:
        raise _Mistake(node, f"{name} must be more than 0, written as {DOLLAR_FORMS}.")
    if amount > highest:
        limit = "which is the limit set by this DevLoop's operator"
        raise _Mistake(node, f"{name} must be at most {format_dollars(highest)}, {limit}.")
    return amount


_READERS: dict[str, Callable[[yaml.Node, Limits], Any]] = {
    "label": lambda node, _: _text(node),
    "start": lambda node, _: _one_of(node, get_args(Start)),
    "tags": lambda node, _: SWITCH[_one_of(node, SWITCH)],
    "pull_requests": lambda node, _: _one_of(node, ["always"]),
    "signed_commits": lambda node, _: _one_of(node, ["always"]),
    "review": lambda node, _: SWITCH[_one_of(node, SWITCH)],
    "require_approval": _approval,
    "bug_issues": lambda node, _: _one_of(node, get_args(BugIssues)),
    "models": _models,
    "budgets": _budgets,
}
