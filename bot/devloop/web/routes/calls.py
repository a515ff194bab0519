"""Serves the transcripts of a project's calls."""

from devloop.records.base import Record
from devloop.records.roles.transcript import CallId, CallSummary, CallTranscript
from devloop.store.transcripts import call_ids, transcript_of
from devloop.web.errors import not_found
from devloop.web.operations import PROJECT, Opened, Operations
from devloop.web.paging import Paging, newest_first
from devloop.web.views import Page

operations = Operations()


class CallPath(Record):
    call_id: CallId


@operations.get(f"{PROJECT}/calls")
def list_calls(project: Opened, query: Paging) -> Page[CallSummary]:
    """List the calls that have a transcript, newest first."""
    return newest_first(call_ids(project.folder), query, lambda call_id: _transcript(project, call_id).summary)


@operations.get(f"{PROJECT}/calls/{{call_id}}/transcript")
def get_transcript(project: Opened, path: CallPath) -> CallTranscript:
    """Get each request of a call and its reply.

    `parts` holds each distinct piece once. An exchange's `request` and `reply` list ranges of it, in order, each from
    its first number up to but not including its second.
    """
    return _transcript(project, path.call_id)


def _transcript(project: Opened, call_id: str) -> CallTranscript:
    if (transcript := transcript_of(project.folder, call_id)) is None:
        raise not_found(f"transcript of {call_id} in {project.id}")
    return transcript
