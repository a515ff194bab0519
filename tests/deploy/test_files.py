"""No container engine or systemd runs in the tests, so these hold the files to the code and to each other."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import yaml

from devloop.cli.doctor.recipes import _TRIALS
from devloop.cli.main import WRONG_USAGE
from devloop.cli.settings import Settings, variable
from devloop.environments.toolchains import install_command
from devloop.github.api.manifest import Manifest
from tests.support import shell

CHECKOUT = Path(__file__).parents[2]
DOCKERFILE = (CHECKOUT / "deploy/Dockerfile").read_text()
UNIT = dict(re.findall(r"(?m)^(\w+)=(.*)$", (CHECKOUT / "deploy/devloop.service").read_text()))
SERVICES = yaml.safe_load((CHECKOUT / "deploy/compose.yml").read_text())["services"]


def test_the_package_reads_the_app_yml_at_the_top():
    assert Manifest.load().model_dump() == yaml.safe_load((CHECKOUT / "app.yml").read_text())


def test_the_app_cannot_change_workflows_and_says_why_it_asks_for_each_thing():
    manifest = Manifest.load()
    explained = re.findall(r"(?m)^  (?:- )?(\w+).* # \w", (CHECKOUT / "app.yml").read_text())

    assert "workflows" not in manifest.default_permissions
    assert explained == [*manifest.default_events, *manifest.default_permissions]


@pytest.mark.parametrize("name", ["deploy/Dockerfile", "deploy/devloop.service", "docs/install.md", "docs/deploy.md"])
def test_every_setting_that_is_named_exists(name):
    named = set(re.findall(r"DEVLOOP_\w+", (CHECKOUT / name).read_text()))

    assert named
    assert named <= set(map(variable, Settings.model_fields))


def test_the_image_is_given_all_that_the_wheel_is_built_from():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", "app.yml", project["project"]["readme"], *(path.split("/")[0] for path in packages)}

    assert needed <= set(re.findall(r"(?m)^!(.+)$", (CHECKOUT / ".dockerignore").read_text()))


def test_the_image_installs_every_toolchain_server_and_browser():
    wanted = {word for name in _TRIALS for word in install_command(name).removeprefix("apt install ").split()}

    assert wanted <= set(DOCKERFILE.split())


def test_the_default_port_is_the_one_that_is_published_and_only_on_loopback():
    port = Settings.model_fields["port"].default

    assert f"EXPOSE {port}\n" in DOCKERFILE
    assert SERVICES["devloop"]["ports"] == [f"127.0.0.1:{port}:{port}"]


@pytest.mark.parametrize("service", SERVICES)
def test_secrets_and_data_are_on_a_volume(service):
    folder = re.search(r"(?m)^WORKDIR (.+)$", DOCKERFILE)[1]

    assert f"state:{folder}" in SERVICES[service]["volumes"]
    assert f"DEVLOOP_DATA_DIR={folder}/" in DOCKERFILE


def test_the_unit_keeps_its_data_where_it_may_write():
    assert UNIT["WorkingDirectory"] == f"/var/lib/{UNIT['StateDirectory']}"
    assert f"DEVLOOP_DATA_DIR={UNIT['WorkingDirectory']}/" in UNIT["Environment"]


def test_the_unit_has_no_option_that_is_known_to_stop_bubblewrap():
    covering_proc = {"ProtectKernelTunables", "ProtectKernelLogs", "ProtectHostname", "ProcSubset"}

    assert not UNIT.keys() & {*covering_proc, "RestrictNamespaces", "RestrictSUIDSGID", "DynamicUser"}
    assert "AF_NETLINK" in UNIT["RestrictAddressFamilies"]


async def test_the_units_command_ends_with_the_status_that_prevents_restarts_if_settings_are_missing(tmp_path):
    _, *words = shlex.split(UNIT["ExecStart"])

    refused = await shell.run(shell.INSTALLED, *words, cwd=tmp_path, DEVLOOP_DATA_DIR=tmp_path)

    assert "No model is set" in refused.err
    assert refused.code == int(UNIT["RestartPreventExitStatus"]) == WRONG_USAGE


def test_the_issue_form_needs_only_a_description():
    form = yaml.safe_load((CHECKOUT / "docs/issue-form.yml").read_text())
    fields = {each["attributes"]["label"]: each["validations"]["required"] for each in form["body"] if "id" in each}

    assert fields == {"Description": True, "Repository": False}
