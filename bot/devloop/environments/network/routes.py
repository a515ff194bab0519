"""Decides where an install's request may go, and what its installers are told."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.utils import canonicalize_name
from yarl import URL

from devloop.environments.network.registries import Registries, Registry

_DISTRIBUTION = re.compile(r"(?P<file>(?P<project>[\w.-]+?)-\d[^/]*\.(whl|tar\.gz|tar\.bz2|zip))(\.metadata)?")
# The public registries' layouts, which lock files record whatever mirror the operator has.
_PUBLIC_PYTHON_FILE = re.compile(r"/packages/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}/[^/]+")
_PUBLIC_NPM_FILE = re.compile(r"/(?:(?P<scope>@[\w.-]+)/)?(?P<name>[\w.-]+)/-/(?P=name)-\d[\w.+-]*\.tgz")


@dataclass(frozen=True)
class Route:
    """Says where the proxy takes a request."""

    url: URL
    authorization: str | None = field(default=None, repr=False)
    is_registry: bool = True  # if so, the install may follow where it redirects to
    redirect: bool = False  # the installer is sent there, so that it resolves relative links rightly


def route(method: str, url: URL, registries: Registries, hosts: Collection[str]) -> Route | None:
    """Returns the way for a request, or None if it is refused. Registries can only be read, never written to."""
    if method in ("GET", "HEAD") and (found := _to_registry(url, registries)):
        return found
    if any(is_host(url, pattern) for pattern in hosts):
        return Route(url, is_registry=False)
    return _to_mirror(url, registries) if method in ("GET", "HEAD") else None


def is_host(url: URL, pattern: str) -> bool:
    """Tells whether a URL is on a host such as `example.com`, `*.example.com` or `example.com:8443`."""
    with_port = f"{url.host_subcomponent}:{url.port}"
    return fnmatchcase(with_port, pattern) or (url.is_default_port() and fnmatchcase(url.host or "", pattern))


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def listings(url: URL, registries: Registries) -> list[tuple[Registry, str]]:
    """Returns the pages that might link to a requested Python distribution, each with the file's name."""
    found = _DISTRIBUTION.fullmatch(url.name)
    if not found:
        return []
    project = canonicalize_name(found["project"])
    pages = [Registry(index.url / project / "", index.authorization) for index in registries.python]
    return [(page, found["file"]) for page in (*pages, *registries.find_links) if page.url.scheme != "file"]


def to_listed_file(url: URL, page: Registry, link: URL) -> Route | None:
    """Returns the way to a file that an index links to, if the request was for that file or for its public copy."""
    link = link.with_fragment(None)
    if url.name.endswith(".metadata"):
        link = link.with_name(f"{link.name}.metadata", keep_query=True)
    if (same_origin(url, link) and url.path == link.path) or _PUBLIC_PYTHON_FILE.fullmatch(url.path):
        return Route(link, page.authorization if same_origin(link, page.url) else None)
    return None


def installer_settings(registries: Registries) -> dict[str, str]:
    """Returns the variables that point every installer at the registries. They hold no credentials."""
    default, *extras = [str(index.url) for index in registries.python] or [""]
    links = [str(page.url) for page in registries.find_links]
    plain = [each.url for each in (*registries.python, *registries.find_links) if each.url.scheme == "http"]
    go = [each.url if each.url.scheme == "file" else _go_alias(number) for number, each in enumerate(registries.go)]
    npm = str(registries.npm[""].url).rstrip("/") if registries.npm else ""
    settings = {
        **dict.fromkeys(("PIP_INDEX_URL", "PIPENV_PYPI_MIRROR", "PDM_PYPI_URL", "UV_DEFAULT_INDEX"), default),
        **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_INDEX"), " ".join(extras)),
        "PIP_NO_INDEX": "" if default else "1",
        "PIP_FIND_LINKS": " ".join(links),
        "UV_FIND_LINKS": ",".join(links),
        "PIP_TRUSTED_HOST": " ".join(url.host_port_subcomponent or "" for url in plain),
        **dict.fromkeys(("npm_config_registry", "pnpm_config_registry", "COREPACK_NPM_REGISTRY"), npm),
        "YARN_NPM_REGISTRY_SERVER": npm,
        "YARN_UNSAFE_HTTP_WHITELIST": URL(npm).host if npm.startswith("http:") else "",
        "GOPROXY": ",".join([*map(str, go), "direct"]),
        **registries.settings,
    }
    return {name: value for name, value in settings.items() if value}


def installer_files(registries: Registries) -> dict[str, str]:
    """Returns the files in HOME that give npm, pnpm and Yarn the registries of scopes."""
    npmrc = "".join(f"{scope}{':' * bool(scope)}registry={each.url}\n" for scope, each in registries.npm.items())
    scopes = {scope[1:]: {"npmRegistryServer": str(each.url)} for scope, each in registries.npm.items() if scope}
    return {".npmrc": npmrc, ".yarnrc.yml": f"npmScopes: {json.dumps(scopes)}\n"}


def local_indexes(registries: Registries) -> list[Path]:
    """Returns the registries that are folders of this machine."""
    return [Path(each.url.path) for each in registries if each.url.scheme == "file"]


def _go_alias(number: int) -> URL:
    """Names a module proxy for Go, which would else go around DevLoop's proxy to one on the loopback."""
    return URL(f"https://go-modules-{number}.invalid")


def _to_registry(url: URL, registries: Registries) -> Route | None:
    for number, each in enumerate(registries.go):
        if each.url.scheme != "file" and same_origin(url, _go_alias(number)):
            url = _below(each.url, url.raw_path)
    here = [each for each in registries if same_origin(each.url, url)]
    above = [each for each in here if each.authorization and _is_package_path(url, each.url)]
    if nearest := max(above, key=lambda each: len(each.url.path), default=None):
        return Route(url, nearest.authorization)
    return Route(url) if here else None


def _is_package_path(url: URL, registry: URL) -> bool:
    """Tells whether credentials may go along. The rest of a host may be an API that would reveal or renew them."""
    prefix = registry.path.rstrip("/") + "/"
    if not f"{url.path}/".startswith(prefix) or re.search(r"\.\.(/|$)|[;\\%]", url.path):
        return False
    return not url.path.removeprefix(prefix).lstrip("./").startswith("-/")  # npm's accounts and tokens


def _to_mirror(url: URL, registries: Registries) -> Route | None:
    """Answers from the operator's registry what was asked of the public one."""
    if (found := _PUBLIC_NPM_FILE.fullmatch(url.path)) and registries.npm:
        registry = registries.npm.get(found["scope"] or "", registries.npm[""])
        return _to_registry(_below(registry.url, url.raw_path), registries)
    public = registries.public_python
    if public and registries.python and same_origin(url, public) and url.path.startswith(f"{public.path}/"):
        return Route(_below(registries.python[0].url, url.raw_path.removeprefix(public.raw_path)), redirect=True)
    return None


def _below(base: URL, raw_path: str) -> URL:
    return base.with_path(base.raw_path.rstrip("/") + raw_path, encoded=True)
