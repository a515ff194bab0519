"""Orders and checks the unit graph, which maps each id to the ids that it depends on."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

Graph = Mapping[str, Sequence[str]]


def graph_problems(graph: Graph) -> list[str]:
    unknown = [
        f"{unit} depends on {need}, which is not a unit"
        for unit, needs in graph.items()
        for need in needs
        if need not in graph
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return [*unknown, "the units depend on each other in a cycle: " + " → ".join(error.args[1])]
    return unknown


def build_order(graph: Graph) -> list[str]:
    return list(TopologicalSorter(graph).static_order())


def dependencies(graph: Graph, unit: str) -> list[str]:
    """Lists all that the unit needs, directly or not, in build order."""
    order = build_order(graph)
    needed = set(graph[unit])
    for other in reversed(order):
        if other in needed:
            needed.update(graph[other])
    return [other for other in order if other in needed]


def chain_lengths(graph: Graph) -> dict[str, int]:
    """Measures, for each unit, the longest chain of units that starts with it and waits for it."""
    lengths = dict.fromkeys(graph, 1)
    for unit in reversed(build_order(graph)):
        for need in graph[unit]:
            lengths[need] = max(lengths[need], lengths[unit] + 1)
    return lengths
