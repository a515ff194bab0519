"""Just enough web pages of public repositories to read an issue and follow its links."""

import html
import subprocess

import nh3
from aiohttp import web
from markdown_it import MarkdownIt

from devloop.testing.github.credentials import Denied
from devloop.testing.github.forge import Forge
from devloop.testing.github.git_http import git
from devloop.testing.github.rest import only
from devloop.testing.github.world import Repo

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
article { border: 1px solid #d0d7de; border-radius: 6px; margin: 1rem 0; padding: 0 1rem }
header { border-bottom: 1px solid #d0d7de; padding: .5rem 0; font-weight: 600 }
pre { background: #f6f8fa; padding: 1rem; overflow: auto }
td, th { border: 1px solid #d0d7de; padding: .2rem .8rem } table { border-collapse: collapse }
"""


def rendered(markdown: str) -> str:
    """Close to how GitHub shows a comment."""
    return nh3.clean(MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"]).render(markdown))


def _page(title: str, body: str) -> web.Response:
    title = html.escape(title)
    text = f"<!doctype html><title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>{body}"
    return web.Response(text=text, content_type="text/html")


class Pages:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(r"/{owner}/{repo}/issues/{number:\d+}", self._issue),
            web.get(r"/{owner}/{repo}/{view:tree|blob}/{ref:\w[^/]*}{path:.*}", self._files),
        ]

    def _repo(self, request: web.Request) -> Repo:
        repo = self._forge.world.find(request.match_info["owner"], request.match_info["repo"])
        return only([repo] if repo and not repo.private else [])

    async def _issue(self, request: web.Request) -> web.Response:
        issue = only(i for i in self._repo(request).issues if i.number == int(request.match_info["number"]))
        posts = [
            (issue.author, issue.reactions, issue.body),
            *((c.author, c.reactions, c.body) for c in issue.comments),
        ]
        thread = "".join(
            f"<article><header>{html.escape(author)} {'👀' * ('eyes' in reactions)}</header>"
            f"{rendered(body or '')}</article>"
            for author, reactions, body in posts
        )
        return _page(issue.title, f"<p>Labels: {html.escape(', '.join(issue.labels))}</p>{thread}")

    async def _files(self, request: web.Request) -> web.Response:
        ref, path = request.match_info["ref"], request.match_info["path"].lstrip("/")
        try:
            content = await git(self._forge.git_dir(self._repo(request)), "show", f"{ref}:{path}")
        except subprocess.CalledProcessError:
            raise Denied(404, "Not Found") from None
        text = content.decode(errors="replace")
        return _page(path or ref, rendered(text) if path.endswith(".md") else f"<pre>{html.escape(text)}</pre>")
