"""Reads the operator's package registries from the settings of pip, uv, npm and Go."""

import base64
import configparser
import json
import netrc
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from uv import find_uv_bin
from yarl import URL

from devloop.environments.toolchains import Toolchains, ask
from devloop.records.errors import EnvironmentFault

Environ = Mapping[str, str]

_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_GO_SETTINGS = ("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY")


@dataclass(frozen=True)
class Registry:
    """Holds an address, and the credentials that belong to it. Only the proxy ever sees those."""

    url: URL
    authorization: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Registries:
    """Holds all that the operator's package managers would use."""

    python: Sequence[Registry] = ()  # the default index comes first
    find_links: Sequence[Registry] = ()
    public_python: URL | None = None  # the index that installers use if they are told nothing
    npm: Mapping[str, Registry] = field(default_factory=dict)  # by scope; the default is under ""
    npm_logins: Sequence[Registry] = ()  # other addresses that npm has credentials for
    go: Sequence[Registry] = ()
    go_checksums: Registry | None = None
    settings: Mapping[str, str] = field(default_factory=dict)  # variables that hold no address and no secret
    certificates: Sequence[str] = ()
    client_certificate: str | None = None
    unverified_hosts: Sequence[str] = ()
    proxies: Mapping[str, str] = field(default_factory=dict, repr=False)  # by scheme, and "no"

    def __iter__(self) -> Iterator[Registry]:
        yield from (*self.python, *self.find_links, *self.npm.values(), *self.npm_logins, *self.go)
        if self.go_checksums:
            yield self.go_checksums


def read_registries(environ: Environ, toolchains: Toolchains) -> Registries:
    """Asks the operator's tools and reads their files. It blocks, and raises EnvironmentFault."""
    try:
        return _read(environ, toolchains)
    except (OSError, ValueError, configparser.Error, netrc.NetrcParseError) as error:
        # Only the error's kind is told, since parsers quote the line, and that may hold a password.
        raise EnvironmentFault(
            f"The package index settings of DevLoop's user can't be read ({type(error).__name__}). "
            "Check pip.conf, uv.toml, .npmrc, .netrc and the variables that name an index."
        ) from None


def _read(environ: Environ, toolchains: Toolchains) -> Registries:
    pip, npm, go = _pip_settings(environ), _npm_settings(environ, toolchains), _go_settings(environ, toolchains)
    logins = _netrc(environ)
    default, extras, links = _uv_settings(environ)
    pip_extras = pip.get("extra-index-url", "").split()
    indexes = [default or pip.get("index-url") or _public_index(), *extras, *pip_extras]
    no_index = pip.get("no-index", "").lower() in ("1", "true", "yes", "on")
    npm_logins = list(_npm_logins(npm))
    go_proxies = [each for each in re.split("[,|]", go.pop("GOPROXY", "")) if "://" in each]
    checksums = (go.get("GOSUMDB") or "off").split()[-1].partition("+")[0]
    # pip takes the best version of all its indexes, whereas uv stops at the first that has the package.
    strategy = environ.get("UV_INDEX_STRATEGY") or ("unsafe-best-match" if pip_extras else "")
    settings = {
        **go,
        "UV_INDEX_STRATEGY": strategy,
        "COREPACK_INTEGRITY_KEYS": environ.get("COREPACK_INTEGRITY_KEYS", ""),
    }
    certificates = [pip.get("cert"), npm.get("cafile"), *map(environ.get, _CERTIFICATES)]
    return Registries(
        python=[] if no_index else _python_registries(indexes, logins),
        find_links=_python_registries([*links, *pip.get("find-links", "").split()], logins),
        public_python=URL(_public_index()),
        npm={
            name.removesuffix("registry").removesuffix(":"): _registry(url, logins, npm_logins)
            for name, url in npm.items()
            if re.fullmatch(r"(@[^:]+:)?registry", name)
        },
        npm_logins=npm_logins,
        go=[_registry(url, logins) for url in go_proxies],
        go_checksums=None if checksums == "off" else _registry(f"https://{checksums.removeprefix('https://')}", {}),
        settings={name: value for name, value in settings.items() if value},
        certificates=[path for path in dict.fromkeys(certificates) if path],
        client_certificate=environ.get("SSL_CLIENT_CERT") or pip.get("client-cert"),
        unverified_hosts=f"{pip.get('trusted-host', '')} {environ.get('UV_INSECURE_HOST', '')}".split(),
        proxies=_proxies(environ, pip.get("proxy") or npm.get("https-proxy")),
    )


def _python_registries(addresses: Sequence[str], logins: Mapping[str, str]) -> list[Registry]:
    """Passes over folders that don't exist, as pip does. uv would stop at them."""
    found = (_registry(address, logins) for address in dict.fromkeys(addresses))
    return [each for each in found if each.url.scheme != "file" or Path(each.url.path).exists()]


def _registry(address: str, logins: Mapping[str, str], known: Sequence[Registry] = ()) -> Registry:
    """Takes the credentials out of an address, or finds them among the logins."""
    url = URL(address) if "://" in address else URL(Path(address).expanduser().absolute().as_uri())
    if url.user or url.password:
        return Registry(url.with_user(None), _basic(url.user or "", url.password or ""))
    above = [each for each in known if f"{url}/".startswith(str(each.url))]
    nearest = max(above, key=lambda each: len(each.url.path), default=None)
    return Registry(url, nearest.authorization if nearest else logins.get(url.host or ""))


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _netrc(environ: Environ) -> dict[str, str]:
    path = Path(environ.get("NETRC") or _home(environ) / ".netrc")
    hosts = netrc.netrc(path).hosts if path.is_file() else {}
    return {host: _basic(user, password) for host, (user, _, password) in hosts.items()}


def _proxies(environ: Environ, configured: str | None) -> dict[str, str]:
    def variable(name: str) -> str | None:
        return environ.get(f"{name}_proxy") or environ.get(f"{name.upper()}_PROXY")

    found = {scheme: variable(scheme) or variable("all") or configured for scheme in ("http", "https")}
    proxies = {scheme: url if "://" in url else f"http://{url}" for scheme, url in found.items() if url}
    return {**proxies, "no": variable("no") or ""}


def _home(environ: Environ) -> Path:
    return Path(environ.get("HOME") or "/nonexistent")


def _config_folders(environ: Environ) -> list[Path]:
    """Returns where programs keep their settings, the weakest first."""
    system = reversed((environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"))
    return [*map(Path, system), Path(environ.get("XDG_CONFIG_HOME") or _home(environ) / ".config")]


def _pip_settings(environ: Environ) -> dict[str, str]:
    """Reads pip's files and variables in pip's order. DevLoop's machine need not have pip itself."""
    *system, user = (folder / "pip/pip.conf" for folder in _config_folders(environ))
    named = environ.get("PIP_CONFIG_FILE")
    files = [*system, Path("/etc/pip.conf"), *([Path(named)] if named else [_home(environ) / ".pip/pip.conf", user])]
    parser = configparser.RawConfigParser()
    parser.read([] if named == "/dev/null" else files, encoding="utf-8-sig")
    written = [pair for section in ("global", "install") if section in parser for pair in parser.items(section)]
    variables = [(name.removeprefix("PIP_"), value) for name, value in environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in (*written, *variables) if value}


def _uv_settings(environ: Environ) -> tuple[str | None, list[str], list[str]]:
    """Returns uv's default index, its other indexes, and its pages of links."""
    named = environ.get("UV_CONFIG_FILE")
    files = [Path(named)] if named else [each / "uv/uv.toml" for each in (Path("/etc"), *_config_folders(environ))]
    written: dict[str, Any] = {}
    for path in filter(Path.is_file, files):
        table = tomllib.loads(path.read_text("utf-8-sig"))
        written |= {**table, **table.get("pip", {})}

    def with_login(entry: str) -> str:
        name, url = entry.split("=", 1) if re.match(r"[\w.-]*=", entry) else ("", entry)
        prefix = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', name.upper())}_"
        user, password = environ.get(f"{prefix}USERNAME"), environ.get(f"{prefix}PASSWORD")
        return str(URL(url).with_user(user).with_password(password)) if user or password else url

    tables = [(f"{each.get('name', '')}={each.get('url', '')}", each) for each in written.get("index", [])]
    defaults = [environ.get("UV_DEFAULT_INDEX"), environ.get("UV_INDEX_URL")]
    defaults += [*(entry for entry, table in tables if table.get("default")), written.get("index-url")]
    extras = f"{environ.get('UV_INDEX', '')} {environ.get('UV_EXTRA_INDEX_URL', '')}".split()
    extras += [entry for entry, table in tables if not (table.get("default") or table.get("explicit"))]
    links = [*filter(None, environ.get("UV_FIND_LINKS", "").split(",")), *written.get("find-links", [])]
    default = next((with_login(entry) for entry in defaults if entry), None)
    return default, [*map(with_login, extras), *written.get("extra-index-url", [])], links


@cache
def _public_index() -> str:
    options = ("--emit-index-url", "--no-header", "--no-config", "--offline", "--no-cache")
    return ask([find_uv_bin(), "pip", "compile", "-", *options, "--python", Toolchains.own_python()], {}).split()[-1]


def _npm_settings(environ: Environ, toolchains: Toolchains) -> dict[str, str]:
    if "npm" not in toolchains.programs:
        return {}
    said = json.loads(ask([toolchains.programs["node"], toolchains.programs["npm"], "config", "ls", "--json"], environ))
    # npm does not print credentials, so those are read from the files that it names, and from its variables.
    written = {**_npmrc(said["globalconfig"], environ), **_npmrc(said["userconfig"], environ)}
    written |= {name[11:]: value for name, value in environ.items() if name.lower().startswith("npm_config_") and value}
    hidden = {name: value for name, value in written.items() if name.startswith("//") or "@" in value}
    if "@" in written.get("REGISTRY", ""):
        hidden["registry"] = written["REGISTRY"]
    return {**{name: value for name, value in said.items() if isinstance(value, str)}, **hidden}


def _npmrc(path: str, environ: Environ) -> dict[str, str]:
    written = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
    return {
        name: re.sub(r"\$\{(\w+)\??\}", lambda found: environ.get(found[1], ""), value)
        for name, value in written.items()
        if value
    }


def _npm_logins(settings: Mapping[str, str]) -> Iterator[Registry]:
    """Reads settings such as `//host/path/:_authToken`. They apply over plain HTTP only to a registry that uses it."""
    for place in dict.fromkeys(name.rpartition(":")[0] for name in settings if name.startswith("//")):
        token, pair, user, password = (
            settings.get(f"{place}:{key}") for key in ("_authToken", "_auth", "username", "_password")
        )
        if user and password:
            pair = _basic(user, base64.b64decode(password).decode()).removeprefix("Basic ")
        if token or pair:
            is_plain = any(value.startswith(f"http://{place.split('/')[2]}") for value in settings.values())
            url = URL(f"{'http' if is_plain else 'https'}:{place.rstrip('/')}/")
            yield Registry(url, f"Bearer {token}" if token else f"Basic {pair}")


def _go_settings(environ: Environ, toolchains: Toolchains) -> dict[str, str]:
    if "go" not in toolchains.programs:
        return {}
    return dict(json.loads(ask([toolchains.programs["go"], "env", "-json", *_GO_SETTINGS], environ)))
