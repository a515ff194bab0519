"""Defines the commands that report and close bugs."""

import re

from devloop.api import Action, CloseBug, Command, Invocation, ReportBug, UsageError

_REFERENCE = re.compile(r"(?i)(?:of\s+)?`?(bug-\d[\w-]*|#\d+|https?://\S+?/issues/\d+\b)`?[,:.]?\s*", re.ASCII)


async def _bug(invocation: Invocation) -> Action:
    if not invocation.arguments:
        raise UsageError("Say what you did and what went wrong, as in: /bug DELETE /todos/1 twice gives 500")
    return ReportBug(text=invocation.arguments)


async def _wontfix(invocation: Invocation) -> Action:
    bug_ids, note = _leading_bugs(invocation, at_most=1)
    bug_id = bug_ids[0] if bug_ids else invocation.message.bug_id
    if not note:
        raise UsageError(f"A note is needed, to say why it won't be fixed: {WONTFIX.usage}")
    if not bug_id:
        raise UsageError(f"Which bug? Say this on the bug's own issue, or give its id: {WONTFIX.usage}")
    return CloseBug(bug_id=bug_id, status="wontfix", note=note)


async def _duplicate(invocation: Invocation) -> Action:
    named, note = _leading_bugs(invocation, at_most=2)
    bug_ids = [bug_id for bug_id in (invocation.message.bug_id, *named) if bug_id][-2:]
    if len(bug_ids) < 2:
        raise UsageError(f"Name the original bug and, except on its own issue, the duplicate: {DUPLICATE.usage}")
    if bug_ids[0] == bug_ids[1]:
        raise UsageError("A bug can't be a duplicate of itself. Name the other one.")
    if not note:
        raise UsageError(f"A note is needed, to say why they are the same: {DUPLICATE.usage}")
    return CloseBug(bug_id=bug_ids[0], status="duplicate", note=note, duplicate_of=bug_ids[1])


def _leading_bugs(invocation: Invocation, at_most: int) -> tuple[list[str], str]:
    """Split the arguments into the bugs that they begin with, and the note that follows."""
    bug_ids: list[str] = []
    note = invocation.arguments
    while len(bug_ids) < at_most and (match := _REFERENCE.match(note)):
        bug_id = (invocation.message.bug_references or {}).get(match[1], match[1].lower())
        if "://" in bug_id:  # a link to anything but a bug is part of the note
            break
        if bug_id not in invocation.snapshot.bugs:
            raise UsageError(f"{bug_id} is not one of this project's bugs. /status lists the open ones with their ids.")
        bug_ids.append(bug_id)
        note = note[match.end() :]
    return bug_ids, note.strip()


BUG = Command("bug", "/bug TEXT", "Report a bug: first a case that fails, then the fix", _bug, max_words=None)
WONTFIX = Command("wontfix", "/wontfix [bug] NOTE", "Close a bug unfixed, and waive its test", _wontfix, max_words=None)
DUPLICATE = Command(
    "duplicate", "/duplicate [bug] ORIGINAL NOTE", "Close a bug as the same as another", _duplicate, max_words=None
)
