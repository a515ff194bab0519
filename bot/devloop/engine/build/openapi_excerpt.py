"""Shortens an OpenAPI document in people's words to what one unit serves or calls. What stays is word for word."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

import yaml

from devloop.records.design.model import Design
from devloop.records.design.openapi import MAX_SOURCE_CHARACTERS, yaml_spans

_LEAST_SAVING = 2000
_OPERATION = re.compile(r"""(?m)^\s*operationId:\s*["']?(.*?)["']?\s*$""")
_REFERENCE = re.compile(r"""#/components/([^/\s]+/[^/\s"',}]+)""")
_ANCHOR = re.compile(r"[:-] +&\S")


def for_unit(requirement: str, design: Design, unit_id: str) -> str | None:
    """Returns the requirement without the paths that only other units concern, if that is much shorter."""
    near = {unit_id, *(each.id for each in design.dependencies(unit_id))}
    cited = {unit.id: {each.operation_id for each in unit.exports.http if each.operation_id} for unit in design.units}
    wanted = {name for each in near for name in cited[each]}
    others = {name for names in cited.values() for name in names} - wanted
    if not others or len(requirement) > MAX_SOURCE_CHARACTERS:
        return None
    text = requirement.replace("\r\n", "\n") + "\n"
    for start, end in reversed(yaml_spans(text)):
        with suppress(yaml.YAMLError, RecursionError):
            text = text[:start] + _without(text[start:end], others) + text[end:]
    return text.rstrip("\n") if len(text) <= len(requirement) - _LEAST_SAVING else None


def _without(document: str, operations: Collection[str]) -> str:
    """Leaves out the paths that have only these operations, and the components that only those paths refer to."""
    if _ANCHOR.search(document):  # what stays might need what goes
        return document
    top = dict(_entries(yaml.compose(document, yaml.SafeLoader)))
    paths = list(_spans(top.get("paths"), document).values())
    components = {
        f"{kind}/{name}": span
        for kind, node in _entries(top.get("components"))
        for name, span in _spans(node, document).items()
    }

    def reached(text: str) -> set[str]:
        found, due = set[str](), _REFERENCE.findall(text)
        while due:
            if (name := due.pop()) in components and name not in found:
                found.add(name)
                due += _REFERENCE.findall(document[components[name]])
        return found

    def rest(spans: list[slice]) -> str:
        edges = [0, *(edge for span in sorted(spans, key=lambda it: it.start) for edge in (span.start, span.stop))]
        return "".join(document[start:stop] for start, stop in zip(edges[::2], [*edges[1::2], None], strict=True))

    gone = [span for span in paths if _has_only(document[span], operations)]
    theirs = reached("".join(document[span] for span in gone))
    unused = theirs - reached(rest([*gone, *(components[name] for name in theirs)]))
    return rest([*gone, *(components[name] for name in unused)])


def _has_only(path_item: str, operations: Collection[str]) -> bool:
    names = _OPERATION.findall(path_item)
    methods = re.findall(r"(?m)^\s+(?:get|put|post|delete|patch|head|options):", path_item)
    return bool(names) and len(names) >= len(methods) and all(name in operations for name in names)


def _entries(node: yaml.Node | None) -> Iterator[tuple[str, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        yield from ((str(key.value), value) for key, value in node.value)


def _spans(node: yaml.Node | None, document: str) -> dict[str, slice]:
    """Returns the whole lines of each entry of a block mapping. Comments above the next entry are left to it."""
    if not isinstance(node, yaml.MappingNode) or node.flow_style:
        return {}
    spans = {}
    for key, _ in node.value:
        start, indent = key.start_mark.index - key.start_mark.column, key.start_mark.column
        entry = re.compile(rf".*\n(?:\n* {{{indent + 1}}}.*\n)*").match(document, start)
        spans[str(key.value)] = slice(start, entry.end() if entry else start)
    return spans
