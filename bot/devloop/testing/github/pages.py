"""Serves just enough web pages to register the App, and to browse a public repository and its issues."""

import html
from urllib.parse import quote

import nh3
from aiohttp import web
from markdown_it import MarkdownIt

from devloop.testing.github import bare, code_shapes
from devloop.testing.github.errors import only
from devloop.testing.github.forge import Forge
from devloop.testing.github.rest.manifests import Manifests
from devloop.testing.github.world import Comment, Issue, PullRequest, Repo, Review

_STYLE = """
:root { color-scheme: light dark; --line: light-dark(#d5dae1, #363d49); --well: light-dark(#f5f7f9, #1a2028) }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 1.5rem auto; padding: 0 1rem }
body { background: light-dark(#fff, #11151b); color: light-dark(#1c2128, #e3e8ee); overflow-wrap: break-word }
h1 { font-size: 1.7rem; line-height: 1.25; margin: .5rem 0 } h2 { font-size: 1.15rem } h3 { font-size: 1.05rem }
a { color: light-dark(#0b5cc4, #79b3ff) } small { color: light-dark(#59636e, #9aa5b1); font-size: .85rem }
article { border: 1px solid var(--line); border-radius: 8px; margin: 1rem 0; padding: 0 1rem .25rem; overflow: auto }
header { border-bottom: 1px solid var(--line); background: var(--well); margin: 0 -1rem; padding: .5rem 1rem }
header, .pill { font-weight: 600 } details { margin: 1rem 0 } summary { cursor: pointer }
.pill { display: inline-block; border: 1px solid var(--line); border-radius: 1rem; padding: 0 .7rem; font-size: .85rem }
pre, code { background: var(--well); border-radius: 6px; font: .85rem/1.5 ui-monospace, monospace }
pre { padding: 1rem; overflow: auto } :not(pre) > code { padding: .1em .35em }
table { border-collapse: collapse; display: block; overflow: auto; margin: 1rem 0 }
td, th { border: 1px solid var(--line); padding: .25rem .8rem }
"""
_HEAD = f"""<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content="width=device-width">
<link rel=icon href=data:,><style>{_STYLE}</style>"""
_WHOSE = "<small>DevLoop's local stand-in for GitHub. Reload to see what is new.</small>"


def rendered(markdown: str) -> str:
    """Renders a comment much as GitHub does."""
    return nh3.clean(MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"]).render(markdown))


def _page(title: str, body: str) -> web.Response:
    title = html.escape(title)
    text = f"{_HEAD}<title>{title}</title>{_WHOSE}<h1>{title}</h1>{body}"
    return web.Response(text=text, content_type="text/html")


def _article(heading: str, markdown: str | None, anchor: str = "") -> str:
    return f'<article id="{anchor}"><header>{html.escape(heading)}</header>{rendered(markdown or "")}</article>'


def _post(post: Issue | Comment) -> str:
    return _article(f"{post.author} {'👀' * ('eyes' in post.reactions)}", post.body, f"issuecomment-{post.id}")


def _review(review: Review) -> str:
    notes = "".join(_article(f"{note.author} on {note.path}:{note.line}", note.body) for note in review.comments)
    return _article(f"{review.author}: {review.state}", review.body) + notes


def _links(heading: str, titles: dict[str, str]) -> str:
    items = "".join(f'<li><a href="{html.escape(url)}">{html.escape(title)}</a>' for url, title in titles.items())
    return f"<h2>{heading}</h2><ul>{items}</ul>" if titles else ""


def _state(issue: Issue) -> str:
    return "merged" if isinstance(issue, PullRequest) and issue.merged else issue.state


class Pages:
    def __init__(self, forge: Forge, manifests: Manifests) -> None:
        self._forge = forge
        self._shapes = forge.shapes
        self._manifests = manifests

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/settings/apps/new", self._register),
            web.post("/organizations/{organization}/settings/apps/new", self._register),
            web.get("/{owner}/{repo}", self._home),
            web.get(r"/{owner}/{repo}/{kind:issues|pull}/{number:\d+}", self._thread),
            web.get("/{owner}/{repo}/releases/tag/{tag:.+}", self._release),
            web.get(r"/{owner}/{repo}/runs/{id:\d+}", self._check_run),
            web.get("/{owner}/{repo}/{view:tree|blob}/{place:.+}", self._files),
        ]

    def _repo(self, request: web.Request) -> Repo:
        repo = self._forge.world.find(request.match_info["owner"], request.match_info["repo"])
        return only([repo] if repo and not repo.private else [])

    async def _register(self, request: web.Request) -> web.Response:
        form = {name: str(value) for name, value in (*request.query.items(), *(await request.post()).items())}
        organization = request.match_info.get("organization")
        raise web.HTTPFound(self._manifests.redirect_for(form.get("manifest", ""), organization, form.get("state")))

    async def _home(self, request: web.Request) -> web.Response:
        repo = self._repo(request)
        git_dir, branch = self._forge.git_dir(repo), repo.default_branch
        entries = await bare.entries(git_dir, branch)
        texts = await bare.read_all(git_dir, [each for each in entries if each.is_file and each.path == "README.md"])
        readme = "".join(_article(path, text.decode(errors="replace")) for path, text in texts.items())
        files = self._folder(repo, branch, entries, "")
        clone = f"<pre>git clone {html.escape(self._shapes.repo_page(repo))}.git</pre>"
        return _page(repo.full_name, clone + files + readme + self._related(repo, "Issues", repo.issues))

    async def _thread(self, request: web.Request) -> web.Response:
        repo = self._repo(request)
        issue = only(issue for issue in repo.threads if issue.number == int(request.match_info["number"]))
        standing = " ".join(f"<span class=pill>{html.escape(each)}</span>" for each in [_state(issue), *issue.labels])
        posts = _post(issue) + "".join(map(_post, issue.comments))
        reviews = "".join(map(_review, issue.reviews)) if isinstance(issue, PullRequest) else ""
        related = self._related(repo, "Sub-issues", self._forge.world.issues_with(issue.sub_issues))
        home = _links("Repository", {self._shapes.repo_page(repo): repo.full_name})
        return _page(f"{issue.title} #{issue.number}", f"<p>{standing}</p>{posts}{reviews}{related}{home}")

    def _related(self, repo: Repo, title: str, listed: list[Issue]) -> str:
        threads: dict[str, list[Issue]] = {title: listed, "Pull requests": [*repo.pulls]}
        lists = {
            heading: {self._shapes.issue_page(i): f"#{i.number} {i.title} ({_state(i)})" for i in issues}
            for heading, issues in threads.items()
        }
        lists["Releases"] = {code_shapes.release_page(self._shapes, repo, r): r.tag_name for r in repo.releases}
        lists["Checks"] = {
            f"{self._shapes.repo_page(repo)}/runs/{run.id}": f"{run.name} on {run.head_sha[:7]}"
            for run in repo.check_runs
        }
        return "".join(_links(heading, titles) for heading, titles in lists.items())

    async def _release(self, request: web.Request) -> web.Response:
        release = only(each for each in self._repo(request).releases if each.tag_name == request.match_info["tag"])
        return _page(release.name or release.tag_name, _article(release.tag_name, release.body))

    async def _check_run(self, request: web.Request) -> web.Response:
        run = only(run for run in self._repo(request).check_runs if run.id == int(request.match_info["id"]))
        output = _article(run.output.title, f"{run.output.summary}\n\n{run.output.text or ''}") if run.output else ""
        return _page(f"{run.name}: {run.conclusion or run.status}", output)

    async def _files(self, request: web.Request) -> web.Response:
        repo = self._repo(request)
        ref, path = self._split(repo, request.match_info["place"].strip("/"))
        entries = await bare.entries(self._forge.git_dir(repo), ref)
        if files := self._folder(repo, ref, entries, path):
            return _page(path or ref, files)
        content = await bare.read(self._forge.git_dir(repo), only(entry for entry in entries if entry.path == path))
        text = content.decode(errors="replace")
        return _page(path, rendered(text) if path.endswith(".md") else f"<pre>{html.escape(text)}</pre>")

    def _folder(self, repo: Repo, ref: str, entries: list[bare.Entry], path: str) -> str:
        inside = [entry.path for entry in entries if entry.path.rpartition("/")[0] == path]
        root = f"{self._shapes.repo_page(repo)}/blob"
        return _links("Files", {f"{root}/{quote(f'{ref}/{each}')}": each for each in inside})

    def _split(self, repo: Repo, place: str) -> tuple[str, str]:
        """Splits an address into a ref and a path, either of which may hold slashes."""
        names = [ref.split("/", 2)[2] for ref in bare.all_refs(self._forge.git_dir(repo))]
        ref = next((name for name in names if f"{place}/".startswith(f"{name}/")), place.partition("/")[0])
        return ref, place.removeprefix(ref).lstrip("/")
