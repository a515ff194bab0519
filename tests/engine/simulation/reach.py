"""Which states a run reached. A property proves nothing about those that no run does."""

_TELLING_FIELDS = {
    "project.state": ["to", "blocked_reason"],
    "agent.started": ["agent", "mode"],
    "agent.error": ["code"],
    "triage.result": ["category"],
    "bug.transitioned": ["from", "to"],
}


def reached(witness):
    events = [event for event in witness.events if event.name in _TELLING_FIELDS]
    states = {" ".join(filter(None, map(event.data.get, _TELLING_FIELDS[event.name]))) for event in events}
    if sum(event.name == "project.shipped" for event in witness.events) > 1:
        states.add("a second release")
    if any(event.name == "bug.opened" and event.data["source"] == "review" for event in witness.events):
        states.add("a confirmed objection")
    return states | witness.reached
