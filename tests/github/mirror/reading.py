"""Reading GitHub as a person would."""

import re
from bisect import bisect_left

import lxml.html
from markdown_it import MarkdownIt

from devloop.github.api.markdown import marker_key

TAG = "shipped-v1-1"


def page(body):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return lxml.html.fragment_fromstring(parser.render(body), create_parent=True)


def prose(body):
    """All but its code, in which GitHub finds no mention or reference."""
    return " ".join(page(body).xpath(".//text()[not(ancestor::code)]"))


def rows(body):
    """Of its tables, each cell as a list of words."""
    return [[" ".join(cell.itertext()).split() for cell in row] for row in page(body).iterfind(".//tbody/tr")]


def keys(issue):
    return [marker_key(comment.body).partition(":")[2] for comment in issue.app_comments]


def says_shipped(issue):
    """Now or ever. Git's own words may name the tag."""
    bodies = [body for comment in issue.app_comments for body in (*comment.earlier, comment.body)]
    return any(re.search(r"(?i)shipped(?!-v)", text) for text in [*bodies, *issue.labels])


def bug_issues(repo):
    return [issue for issue in repo.issues if marker_key(issue.body or "")]


async def say(site, issue, text, on=None):
    """Comment, on another thread if one is given, and wait for all that follows."""
    comment = await site.github.comment(on or issue, text)
    await site.settle(issue)
    return comment


def busiest(times, span_s):
    """The most of them within any span of that length."""
    times = sorted(times)
    return max((bisect_left(times, at + span_s - 1e-6) - index for index, at in enumerate(times)), default=0)
