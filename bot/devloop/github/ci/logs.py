"""Cuts a CI log down to its telling part, and takes out what looks like a secret. It does no I/O."""

import re
from collections.abc import Iterable

from devloop.records.text import trimmed
from devloop.store.redaction import MARK, for_log

ERROR = "##[error]"
MAX_CHARACTERS = 4000
_LONGEST_LINE = 300
_LAST_LINES = 20_000
_STEP = "##[group]Run "
_NOISE = re.compile(r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f]")
_FAILURE = re.compile(r"(?i)error|\bfail|fatal|panic|exception|traceback|assert|\bnot ok\b|^E {2,}|[✗✖×]|:\d+:\d+:")
_VARYING = re.compile(r"\b(0x)?[0-9a-f]{7,}\b|[\d.]+ ?m?s\b|(?<=:)\d+|\d+ passed")  # ids, times, lines, totals
# GitHub masks the secrets that it was given. These are for what a job derives, fetches or has written down.
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)()-----BEGIN [A-Z ]{0,30}PRIVATE KEY.{0,8000}?(-----END [A-Z ]{0,40}-----|$)",
        r"()\b(gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|xox[a-z]-|[sr]k[-_]|AIza|SG\.)(?=[\w.-]{0,80}[A-Z\d])[\w.-]{16,}",
        r"()\b(A[KS]IA[A-Z\d]{16}\b|eyJ[\w-]{8,}\.[\w.-]{16,})",
        r"(?i)(\b(?:bearer|basic|authorization\W{1,4}token) +)[\w.~+/=-]{12,}",
        r"(?i)((?:secret|token|passw(?:or)?d|passphrase|credential|api[_-]?key|[_-]key|[_-]pass|[_-]pwd|[_-]auth|[?&]sig)"
        r"""\w{0,30}["']?(?:=| ?[:=] ?)["']?)(?![\w.]{1,80}[(\[])[^\s"'&=][^\s"'&]{5,}""",
        r"(?i)(--[\w-]{0,20}(?:secret|token|password|key) +)[^\s-]\S{5,}",
        r"()(?<![\w+])(?=[\w+]{0,99}\d)(?=[\w+]{0,99}[a-z])(?=[\w+]{0,99}[A-Z])[A-Za-z\d+]{32,}=*",
    )
]


def telling_part(log: str) -> str:
    """Returns the step that failed: all of its output if that is short, or else its errors and its end."""
    lines = _NOISE.sub("", log).split("\n")
    end = max((place for place, line in enumerate(lines) if line.startswith(ERROR)), default=len(lines) - 1)
    lines = lines[: end + 1][-_LAST_LINES:]
    start = max((place for place, line in enumerate(lines) if line.startswith(_STEP)), default=None)
    title = []
    if start is not None:  # the step's first group lists its environment
        after = next((place for place in range(start, len(lines)) if lines[place].startswith("##[endgroup]")), start)
        title, lines = [f"$ {lines[start].removeprefix(_STEP)}"], lines[after + 1 :]
    # Whole lines are masked before any is cut, since half a secret would not be recognised.
    masked = without_secrets("\n".join(line[: 10 * _LONGEST_LINE] for line in [*title, *lines] if line.strip()))
    lines = [line[:_LONGEST_LINE] for line in masked.split("\n")]
    return "\n".join(lines if sum(map(len, lines)) + len(lines) <= MAX_CHARACTERS else _excerpt(lines))


def _excerpt(lines: list[str]) -> list[str]:
    errors = (place for place, line in enumerate(lines) if _FAILURE.search(line) and "PASSED" not in line)
    around = (near for place in errors for near in range(max(place - 1, 0), min(place + 3, len(lines))))
    kept = {0, *_fitting(lines, reversed(range(len(lines))), MAX_CHARACTERS * 2 // 5)}
    kept |= _fitting(lines, around, MAX_CHARACTERS * 2 // 5)
    return [each for place in sorted(kept) for each in ["…"] * (place > 0 and place - 1 not in kept) + [lines[place]]]


def _fitting(lines: list[str], places: Iterable[int], room: int) -> set[int]:
    kept: set[int] = set()
    for place in places:
        if (room := room - (place not in kept) * (len(lines[place]) + 3)) < 0:
            break
        kept.add(place)
    return kept


def without_secrets(text: str) -> str:
    text = for_log(text)
    for secret in _SECRETS:
        text = secret.sub(rf"\g<1>{MARK.decode()}", text)
    return text


def short(text: str, limit: int) -> str:
    """Returns a check's own words, such as a summary or annotations, within a limit and without secrets."""
    return trimmed(without_secrets(_NOISE.sub("", text[: 20 * limit])).strip(), limit)


def fails_alike(details: str, on_base: str) -> bool:
    """Says whether the base shows every error that a check does, times and the like aside. Too little to tell is no."""
    ours, theirs = ({_VARYING.sub("", line) for line in text.split("\n")} for text in (details, on_base))
    errors = {line for line in ours if _FAILURE.search(line) and "Process completed with exit code" not in line}
    return bool(errors) and errors <= theirs and "…" not in ours
