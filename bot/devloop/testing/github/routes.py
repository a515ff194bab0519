"""Routes everything that is served."""

from aiohttp import web

from devloop.testing.github.ci import log_route
from devloop.testing.github.forge import Forge
from devloop.testing.github.git_http import GitServer
from devloop.testing.github.graphql import GraphQl
from devloop.testing.github.pages import Pages
from devloop.testing.github.rest.apps import Apps
from devloop.testing.github.rest.checks import Checks
from devloop.testing.github.rest.comments import Comments
from devloop.testing.github.rest.commits import Commits
from devloop.testing.github.rest.issues import Issues
from devloop.testing.github.rest.manifests import Manifests
from devloop.testing.github.rest.pulls import Pulls
from devloop.testing.github.rest.releases import Releases
from devloop.testing.github.rest.repos import Repos
from devloop.testing.github.uploads import upload_route


def routes(forge: Forge) -> list[web.RouteDef]:
    manifests, prefix = Manifests(forge), forge.shapes.api_prefix
    parts = [manifests, *(part(forge) for part in (Apps, Repos, Issues, Comments, Releases, Checks, Pulls, Commits))]
    rest = [web.route(route.method, prefix + route.path, route.handler) for part in parts for route in part.routes()]
    return [
        *rest,
        log_route(forge),
        upload_route(forge),
        *GraphQl(forge).routes(),
        *GitServer(forge).routes(),
        *Pages(forge, manifests).routes(),
    ]
