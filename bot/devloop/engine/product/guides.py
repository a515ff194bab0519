"""Reads a repository's instructions for agents, and leaves out for the builders what only describes it."""

import posixpath
import re
from collections.abc import Iterable

from markdown_it import MarkdownIt

from devloop.api import Files
from devloop.engine.product.reading import text_of
from devloop.records.change.patch import shown
from devloop.records.text import trimmed

_GUIDE_CHARACTERS = 6000
_SHORT_GUIDE_CHARACTERS = 2000
_DESCRIBES = re.compile(
    r"(?i)\b(overview|introduction|architecture|structure|layout|commands|set ?up|installation|public api|components)\b"
)
_INSTRUCTS = re.compile(
    r"(?i)\b(must|never|always|should|shall|avoid|prefer|ensure|make sure|remember|important|required?|only|not|no|"
    r"\w+n['\u2019]t|cannot|before|after|when|whenever|if|instead|keep|put|go(es)? in|belongs?|generated|"
    r"conventions?|style|rules?)\b|[^\x00-\u2e7f]"  # words of another script can't be judged
)


async def agent_guides(files: Files, near: Iterable[str] = (), *, whole: bool = False) -> dict[str, str]:
    """Returns AGENTS.md, or else CLAUDE.md, of the top and of each folder that holds one of these paths."""
    paths = list(near)
    folders = {"/".join(path.split("/")[:length]) for path in paths for length in range(path.count("/") + 1)}
    guides, known = {}, set(files.paths)
    for folder in sorted({"", *folders}):
        names = (posixpath.join(folder, name) for name in ("AGENTS.md", "CLAUDE.md"))
        if path := next(filter(known.__contains__, names), None):
            text = (await text_of(files, path)).strip()
            guides[shown(path)] = trimmed(text if whole else abridged(text, paths), _GUIDE_CHARACTERS)
    return guides


def abridged(guide: str, paths: Iterable[str]) -> str:
    """Leaves out of a long guide the sections that describe, give no rule, and name none of these paths."""
    if not _SHORT_GUIDE_CHARACTERS < len(guide) <= 10 * _GUIDE_CHARACTERS:
        return guide
    lines, names = re.split(r"\r\n?|\n", guide), [name for path in paths if (name := posixpath.basename(path))]
    tokens = MarkdownIt().disable("inline").parse(guide)
    starts = [(each.map[0], each.tag) for each in tokens if each.type == "heading_open" and each.map]
    kept, left_out, headings = lines[: starts[0][0]] if starts else lines, [], dict[str, str]()
    for (start, level), (end, _) in zip(starts, [*starts[1:], (len(lines), "")], strict=False):
        headings = {above: text for above, text in headings.items() if above < level} | {level: lines[start]}
        topic = next(filter(_DESCRIBES.search, headings.values()), None)
        section = "\n".join(lines[start:end])
        if topic and not _INSTRUCTS.search(section) and not any(name in section for name in names):
            left_out.append(topic.strip("# "))
        else:
            kept.append(section)
    note = [f"[Parts of these are left out: {', '.join(dict.fromkeys(left_out))}]"] if left_out else []
    return "\n".join([*kept, *note])
