"""`devloop transcript` prints what a project's calls sent and got back. It needs no server."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from devloop.cli.data import open_data
from devloop.cli.output.terminal import printable, usage_text
from devloop.cli.settings import load_settings
from devloop.records.errors import UsageError
from devloop.records.roles.agent_state import agent_key
from devloop.records.roles.transcript import CallTranscript, Exchange, Part, Span
from devloop.store.damage import Damaged
from devloop.store.folder import ProjectFolder
from devloop.store.transcripts import call_ids, transcript_of


def show_transcripts(project_id: str, call: str | None, data_dir: Path | None, *, as_json: bool, full: bool) -> None:
    folder = open_data(load_settings(data_dir=data_dir).data_dir).folder(project_id)
    others = []
    has_shown = False
    for transcript in _readable(folder):
        key = agent_key(transcript.role, transcript.unit_id)
        if call and call.strip().lower() not in (transcript.id, transcript.id[len("call-") :], transcript.role, key):
            others.append(f"\n  {transcript.id}  {transcript.heading}")
            continue
        has_shown = True
        print(transcript.model_dump_json() if as_json else printable("\n".join(_lines(transcript, full))))
    if call and not has_shown:
        listed = f" These have one:{''.join(others)}" if others else ""
        raise UsageError(printable(f"{project_id} has no transcript of {call}.{listed}"))
    if not has_shown:
        print(f"{project_id} has no transcripts. They are kept for 30 days.", file=sys.stderr)


def _readable(folder: ProjectFolder) -> Iterator[CallTranscript]:
    for call_id in call_ids(folder):
        try:
            yield from filter(None, [transcript_of(folder, call_id)])
        except Damaged as damage:
            print(printable(str(damage)), file=sys.stderr)


def _lines(call: CallTranscript, full: bool) -> Iterator[str]:
    yield f"==== {call.id}  {call.heading}"
    before: list[int] = []
    for exchange in call.exchanges:
        yield f"\n== Request {exchange.number} to {exchange.model}, {exchange.sent_at:%Y-%m-%d %H:%M:%S %Z}"
        sent, reply = _numbers(exchange.request), _numbers(exchange.reply)
        known = set() if full else set(before)
        if repeated := sum(number in known for number in sent):
            yield f"({repeated} parts as above)"
        yield from _parts(call.parts, [number for number in sent if number not in known])
        yield f"\n== {_outcome(exchange)}"
        yield from _parts(call.parts, reply)
        before = sent + reply
    yield f"\n==== {call.id}: {call.status}, {usage_text(call.usage)}"
    yield f"{call.error}\n" if call.error else ""


def _outcome(exchange: Exchange) -> str:
    if exchange.replied_at is None:
        return f"No reply to request {exchange.number}"
    spent = f", {exchange.usage.tokens:,} tokens, {exchange.usage.cost_text()}" if exchange.usage else ""
    return f"Reply {exchange.number}{spent}" + (f". It failed: {exchange.failure}" if exchange.failure else "")


def _numbers(spans: Sequence[Span]) -> list[int]:
    return [number for span in spans for number in range(*span)]


def _parts(parts: Sequence[Part], numbers: Sequence[int]) -> Iterator[str]:
    """Indents each part's text, so that nothing in it passes for a heading."""
    for part in (parts[number] for number in numbers if number < len(parts)):
        yield f"-- {part.kind.replace('_', ' ')}" + (f" {' '.join(part.name.split())}" if part.name else "")
        yield from (f"    {line}" if line else "" for line in part.text.split("\n"))
