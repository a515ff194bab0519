"""Serves what signed commits need: the rules of a branch, the App's account, and the making of commits."""

from fnmatch import fnmatchcase

from aiohttp import web
from pydantic import BaseModel

from devloop.testing.github import bare
from devloop.testing.github.errors import Denied, only
from devloop.testing.github.rest.base import REPO, Endpoints, credential, given
from devloop.testing.github.world import BOT

_SIGNATURE = "-----BEGIN PGP SIGNATURE-----\n\nbG9jYWw=\n-----END PGP SIGNATURE-----"  # of no real key


class _NewCommit(BaseModel):
    message: str
    tree: str
    parents: list[str] = []


class Commits(Endpoints):
    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/users/{login}", self._get_user),
            web.get(REPO + "/rules/branches/{branch:.+}", self._list_rules),
            web.post(REPO + "/git/commits", self._create),
        ]

    async def _get_user(self, request: web.Request) -> web.Response:
        self.forge.credentials.check_grant(credential(request))
        login = only(login for login in {BOT, *self.world.accounts} if login == request.match_info["login"])
        profile = dict.fromkeys(("name", "company", "blog", "location", "email", "hireable", "bio"))
        counts = dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0)
        dates = dict.fromkeys(("created_at", "updated_at"), self.forge.clock.stamp())
        return web.json_response({**self.shapes.user(login), **profile, **counts, **dates})

    async def _list_rules(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "metadata=read")
        source = {"ruleset_source_type": "Repository", "ruleset_source": repo.full_name, "ruleset_id": 1}
        applies = fnmatchcase(request.match_info["branch"], repo.signed_branches or "")
        return self.page(request, [{"type": "required_signatures", **source}] * applies)

    async def _create(self, request: web.Request) -> web.Response:
        repo, fields = self.repo(request, "contents=write"), await given(request)
        asked, git_dir = _NewCommit.model_validate(fields), self.forge.git_dir(repo)
        if not bare.all_refs(git_dir):
            raise Denied(409, "Git Repository is empty.")
        if await bare.ask(git_dir, "cat-file", "-t", asked.tree) != "tree":
            raise Denied(422, "Tree SHA does not exist")
        is_signed, now = not fields.keys() & {"author", "committer", "signature"}, int(self.forge.clock())
        email = f"{self.world.account_id(BOT)}+{BOT}@users.noreply.{request.url.host}"
        header = [f"tree {asked.tree}", *(f"parent {parent}" for parent in asked.parents)]
        header += [f"author {BOT} <{email}> {now} +0000", f"committer GitHub <noreply@github.com> {now} +0000"]
        header += ["gpgsig " + _SIGNATURE.replace("\n", "\n ")] * is_signed
        text = "\n".join([*header, "", asked.message]).encode()
        sha = (await bare.git(git_dir, "hash-object", "-w", "-t", "commit", "--stdin", stdin=text)).decode().strip()
        api, page, date = f"{self.shapes.repo_url(repo.id)}/git", self.shapes.repo_page(repo), self.forge.clock.stamp()

        def link(commit: str) -> dict[str, str]:
            return {"sha": commit, "url": f"{api}/commits/{commit}", "html_url": f"{page}/commit/{commit}"}

        verification = {"verified": is_signed, "reason": "valid" if is_signed else "unsigned"}
        commit = {
            **link(sha),
            "node_id": f"C_{sha}",
            "author": {"name": BOT, "email": email, "date": date},
            "committer": {"name": "GitHub", "email": "noreply@github.com", "date": date},
            "message": asked.message,
            "tree": {"sha": asked.tree, "url": f"{api}/trees/{asked.tree}"},
            "parents": list(map(link, asked.parents)),
            "verification": verification | dict.fromkeys(("signature", "payload", "verified_at")),
        }
        return web.json_response(commit, status=201)
