import pytest
from yarl import URL

from devloop.environments.network.registries import Registries, Registry
from devloop.environments.network.routes import installer_files, installer_settings, listings, route, to_listed_file

INDEX = Registry(URL("https://corp.test/python/simple"), "Basic python")
REGISTRIES = Registries(
    python=[INDEX, Registry(URL("http://plain.test:8080/simple"))],
    public_python=URL("https://public.test/simple"),
    npm={
        "": Registry(URL("https://npm.test/"), "Bearer npm"),
        "@acme": Registry(URL("https://corp.test/npm/"), "Acme"),
    },
    go=[Registry(URL("http://127.0.0.1:3000/go"), "Basic go")],
)
HOSTS = ["git.test", "*.cdn.test", "odd.test:8443"]
SAME = object()


@pytest.mark.parametrize(
    ("request_line", "goes_to", "authorization"),
    [
        ("GET https://corp.test/python/simple/six/", SAME, "Basic python"),
        ("GET https://corp.test/npm/@acme%2fui", SAME, "Acme"),
        ("HEAD https://npm.test/left-pad", SAME, "Bearer npm"),
        ("GET http://plain.test:8080/simple/six/", SAME, None),
        # The rest of a registry's host gets no credentials, however the path is spelt.
        ("GET https://corp.test/api/tokens", SAME, None),
        ("GET https://corp.test/python/simple-admin/", SAME, None),
        ("GET https://corp.test/python/simple/..%2f..%2fapi/tokens", SAME, None),
        ("GET https://corp.test/python/simple/..;/api", SAME, None),
        ("GET https://npm.test/-/npm/v1/tokens", SAME, None),
        ("GET https://npm.test//-/whoami", SAME, None),
        # A lock file names the public registry, and the operator's answers.
        ("GET https://other.test/pad/-/pad-1.0.0.tgz", "https://npm.test/pad/-/pad-1.0.0.tgz", "Bearer npm"),
        ("GET https://other.test/@acme/ui/-/ui-2.0.0.tgz", "https://corp.test/npm/@acme/ui/-/ui-2.0.0.tgz", "Acme"),
        ("GET https://public.test/simple/six/", "https://corp.test/python/simple/six/", None),
        ("GET https://go-modules-0.invalid/a.test/m/@v/list", "http://127.0.0.1:3000/go/a.test/m/@v/list", "Basic go"),
        ("POST https://git.test/a.git/git-upload-pack", SAME, None),
        ("GET https://eu.cdn.test/x", SAME, None),
        ("GET https://odd.test:8443/x", SAME, None),
    ],
)
def test_allowed_requests(request_line, goes_to, authorization):
    method, url = request_line.split()
    way = route(method, URL(url, encoded=True), REGISTRIES, HOSTS)
    assert (str(way.url), way.authorization) == (url if goes_to is SAME else goes_to, authorization)


@pytest.mark.parametrize(
    "request_line",
    [
        "PUT https://npm.test/left-pad",
        "POST https://corp.test/python/simple/",
        "GET http://corp.test/python/simple/six/",
        "GET https://corp.test:444/python/simple/six/",
        "GET http://127.0.0.1:3001/go/",
        "GET https://git.test:22/",
        "GET https://git.test.other.test/",
        "GET https://odd.test/x",
        "GET https://public.test/account/",
    ],
)
def test_refused_requests(request_line):
    method, url = request_line.split()
    assert route(method, URL(url), REGISTRIES, HOSTS) is None


def test_only_the_public_copy_of_a_file_is_answered_from_another_address():
    name = "My_Lib-1.0-py3-none-any.whl"
    public = URL(f"https://files.test/packages/ab/cd/{'0' * 60}/{name}.metadata")
    (page, listed), _ = listings(public, REGISTRIES)
    assert (str(page.url), listed) == ("https://corp.test/python/simple/my-lib/", name)
    link = URL(f"https://corp.test/files/{name}#sha256=00")
    way = to_listed_file(public, page, link)
    assert (str(way.url), way.authorization) == (f"https://corp.test/files/{name}.metadata", "Basic python")
    assert to_listed_file(URL(f"https://fork.test/releases/{name}"), page, link) is None
    assert to_listed_file(public, page, link.with_host("store.test")).authorization is None


def test_every_installer_is_told_the_same_registries_and_no_credentials():
    settings = installer_settings(REGISTRIES)
    assert settings["PIP_INDEX_URL"] == settings["UV_DEFAULT_INDEX"] == "https://corp.test/python/simple"
    assert settings["PIP_EXTRA_INDEX_URL"] == settings["UV_INDEX"] == "http://plain.test:8080/simple"
    assert settings["PIP_TRUSTED_HOST"] == "plain.test:8080"
    assert settings["GOPROXY"] == "https://go-modules-0.invalid,direct"
    assert (
        installer_files(REGISTRIES)[".npmrc"] == "registry=https://npm.test/\n@acme:registry=https://corp.test/npm/\n"
    )
    assert "Basic" not in repr((settings, REGISTRIES))
