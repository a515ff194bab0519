import base64
import os
from dataclasses import replace

import pytest

from devloop.environments.network.registries import read_registries
from devloop.environments.network.routes import installer_settings
from devloop.environments.toolchains import find_toolchains
from devloop.records.errors import EnvironmentFault

LOGIN = "Basic " + base64.b64encode(b"me:s3cr@t").decode()
PIP_CONF = (
    "\ufeff[global]\nindex-url = https://conf.test/simple\nextra_index_url =\n  https://a.test\n  https://b.test\n"
)
UV_TOML = '[[index]]\nname = "my-corp"\nurl = "https://toml.test/simple"\ndefault = true\n'


@pytest.fixture(scope="module")
def python_alone():
    return replace(find_toolchains({"PATH": ""}), programs={})


def operator(home, files, variables):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    return {"HOME": str(home), "XDG_CONFIG_DIRS": str(home / "none"), "PATH": os.environ["PATH"], **variables}


@pytest.mark.parametrize(
    ("files", "variables", "default", "authorization"),
    [
        ({}, {"PIP_INDEX_URL": "https://me:s3cr%40t@pip.test/simple"}, "https://pip.test/simple", LOGIN),
        ({".config/pip/pip.conf": PIP_CONF}, {}, "https://conf.test/simple", None),
        ({".pip/pip.conf": PIP_CONF}, {"PIP_INDEX_URL": "https://pip.test"}, "https://pip.test", None),
        (
            {".pip/pip.conf": PIP_CONF, ".netrc": "machine conf.test login me password s3cr@t\n"},
            {},
            "https://conf.test/simple",
            LOGIN,
        ),
        ({}, {"UV_DEFAULT_INDEX": "https://uv.test", "PIP_INDEX_URL": "https://pip.test"}, "https://uv.test", None),
        (
            {".config/uv/uv.toml": UV_TOML},
            {"UV_INDEX_MY_CORP_USERNAME": "me", "UV_INDEX_MY_CORP_PASSWORD": "s3cr@t"},
            "https://toml.test/simple",
            LOGIN,
        ),
    ],
)
def test_the_default_index(tmp_path, python_alone, files, variables, default, authorization):
    index = read_registries(operator(tmp_path, files, variables), python_alone).python[0]
    assert (str(index.url), index.authorization) == (default, authorization)


def test_uv_is_given_all_of_pips_settings(tmp_path, python_alone):
    environ = operator(tmp_path, {".pip/pip.conf": PIP_CONF}, {"PIP_FIND_LINKS": f"{tmp_path} https://links.test/all"})
    settings = installer_settings(read_registries(environ, python_alone))
    assert settings["UV_INDEX"] == "https://a.test https://b.test"
    assert settings["UV_FIND_LINKS"] == f"file://{tmp_path},https://links.test/all"
    assert settings["UV_INDEX_STRATEGY"] == "unsafe-best-match"


def test_broken_settings_are_reported_without_their_text(tmp_path, python_alone):
    environ = operator(tmp_path, {".pip/pip.conf": "index-url = https://me:s3cret@conf.test\n"}, {})
    with pytest.raises(EnvironmentFault, match=r"Check pip\.conf") as fault:
        read_registries(environ, python_alone)
    assert "s3cret" not in str(fault.value)


@pytest.mark.extended
def test_npm_is_asked_for_its_registries(tmp_path):
    npmrc = (
        "; ours\nregistry=https://npm.test/\n@acme:registry=https://corp.test/npm/\n//corp.test/npm/:_authToken=${T}\n"
    )
    environ = operator(tmp_path, {".npmrc": npmrc}, {"T": "t0ken"})
    found = read_registries(environ, find_toolchains(environ)).npm
    assert {scope: (str(each.url), each.authorization) for scope, each in found.items()} == {
        "": ("https://npm.test/", None),
        "@acme": ("https://corp.test/npm/", "Bearer t0ken"),
    }
