"""`devloop setup`, with a browser played over HTTP."""

import json
import re
import signal
import socket
import stat
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import lxml.html
import pytest
import yaml
from dotenv import dotenv_values
from yarl import URL

from devloop.cli.setup.addresses import github_address, home_address, organization
from devloop.cli.setup.files import with_values
from devloop.records.errors import UsageError
from devloop.testing.github import LocalGitHub
from tests.support import shell

APP_YML = yaml.safe_load((Path(__file__).parents[2] / "app.yml").read_text())
SECRET = "DEVLOOP_GITHUB_WEBHOOK_SECRET"


@pytest.fixture
async def github(tmp_path):
    async with LocalGitHub(tmp_path / "github") as github:
        yield github


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def command(github):
    return [shell.DEVLOOP, "setup", "devloop.example.com", "--github", github.web_url]


@pytest.fixture
def setup(command, folder):
    @asynccontextmanager
    async def waiting(*words):
        async with shell.started(*command, *words, cwd=folder) as process:
            url = (await shell.printed(process, "?state=")).strip()
            yield process, url

    return waiting


async def visit(url):
    async with aiohttp.request("GET", url) as page:
        return page.status, await page.text()


async def form_at(url):
    return lxml.html.fromstring((await visit(url))[1]).forms[0]


async def submit(url):
    """Gives the address that GitHub sends the browser back to."""
    form = await form_at(url)
    async with aiohttp.request(form.method, form.action, data=dict(form.fields), allow_redirects=False) as reply:
        return URL(reply.headers["Location"])


async def register(setup, *words):
    async with setup(*words) as (process, url):
        assert (await visit(await submit(url)))[0] == 200
        return await shell.ended(process)


def modes(folder):
    return {path.suffix or path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


async def test_it_registers_the_app_of_app_yml_and_stores_its_secrets_privately(setup, github, folder):
    done = await register(setup, "--org", "@acme")

    app, stored = github.app_settings(), dotenv_values(folder / ".env")
    assert done.code == 0
    assert stored["DEVLOOP_GITHUB_APP_ID"] == app.app_id
    assert (folder / stored["DEVLOOP_GITHUB_PRIVATE_KEY_PATH"]).read_text() == app.private_key
    assert (stored[SECRET], stored["DEVLOOP_GITHUB_API_URL"]) == (app.webhook_secret, app.api_url)
    assert modes(folder) == {".env": 0o600, ".pem": 0o600}
    assert (github.app.owner, github.app.hook["url"]) == ("acme", "https://devloop.example.com/webhook")
    assert (github.app_permissions, github.app_events) == (APP_YML["default_permissions"], APP_YML["default_events"])
    assert re.search(r"ANTHROPIC_API_KEY.*devloop serve.*/installations/new.*devloop doctor", done.out, re.S)
    assert app.webhook_secret not in done.out + done.err


async def test_the_way_back_is_the_address_that_the_browser_used(setup, github):
    async with setup() as (process, url):
        forwarding = await shell.printed(process, "ssh -N -L")
        async with aiohttp.request("GET", url, headers={"Host": "localhost:9000"}) as page:
            form = lxml.html.fromstring(await page.text()).forms[0]

    assert f"{URL(url).port}:127.0.0.1:{URL(url).port}" in forwarding
    assert form.action.startswith(f"{github.web_url}/settings/apps/new?state=")
    assert json.loads(form.fields["manifest"])["redirect_url"] == "http://localhost:9000/registered"


async def test_without_the_state_nothing_is_shown_or_exchanged(setup, github, folder):
    async with setup() as (process, url):
        back = await submit(url)
        for wrong in (URL(url).with_query(None), back.update_query(state="gueß"), back.without_query_params("state")):
            status, text = await visit(wrong)
            assert status == 403
            assert URL(url).query["state"] not in text
        assert not any("conversions" in request for request in github.requests)

        process.send_signal(signal.SIGINT)

        assert (await shell.ended(process)).code == 130
        assert modes(folder) == {}


async def test_an_existing_app_is_replaced_only_when_asked_and_then_nothing_is_lost(setup, command, github, folder):
    others = '# mine\r\nNOTE="two\nlines"\r\n'
    before = f"\ufeff{others}export {SECRET}=old-secret\r\nLAST=no newline".encode()
    (folder / ".env").write_bytes(before)

    refused = await shell.run(*command, cwd=folder)
    assert (refused.code, (folder / ".env").read_bytes()) == (2, before)
    assert "--replace" in refused.err

    assert (await register(setup, "--replace")).code == 0
    kept = f"{others}# export {SECRET}=old-secret\r\nLAST=no newline\n"
    assert (folder / ".env").read_bytes().startswith(kept.encode())
    assert dotenv_values(folder / ".env")[SECRET] == github.webhooks.secret
    assert modes(folder)[".env"] == 0o600


async def test_it_refuses_when_the_environment_would_hide_the_new_app(command, folder):
    refused = await shell.run(shell.INSTALLED, *command[1:], "--replace", cwd=folder, DEVLOOP_GITHUB_APP_ID=7)

    assert refused.code == 2
    assert "Unset DEVLOOP_GITHUB_APP_ID" in refused.err


async def test_a_file_that_cannot_be_written_is_found_before_anything_is_registered(command, folder):
    (folder / ".env").mkdir()

    refused = await shell.run(*command, cwd=folder)

    assert (refused.code, refused.out) == (2, "")
    assert "Nothing was registered" in refused.err


async def test_a_port_that_is_taken_is_named(command, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = await shell.run(*command, "--port", taken.getsockname()[1], cwd=folder)

    assert refused.code == 2
    assert "Choose another --port" in refused.err


async def test_after_an_outage_or_a_failed_write_a_reload_finishes(setup, github, folder):
    async with setup() as (process, url):
        back = await submit(url)
        github.fail("conversions", times=1)
        (folder / ".env").mkdir()

        assert "No answer from" in (await visit(back))[1]
        assert "could not be stored" in (await visit(back))[1]
        (folder / ".env").rmdir()

        assert (await visit(back))[0] == 200
        assert (await shell.ended(process)).code == 0
    assert dotenv_values(folder / ".env")[SECRET] == github.webhooks.secret


async def test_a_code_that_has_expired_can_be_followed_by_a_new_one(setup, github):
    async with setup() as (_, url):
        back = await submit(url)
        github.clock.advance(3601)

        assert "GitHub refused the code" in (await visit(back))[1]
        assert (await visit(await submit(url)))[0] == 200


async def test_if_github_makes_no_webhook_secret_it_is_given_one(setup, github, folder):
    github.app.has_secret = False

    assert (await register(setup)).code == 0
    assert github.app.has_secret
    assert dotenv_values(folder / ".env")[SECRET] == github.webhooks.secret


async def test_if_github_takes_no_secret_either_the_person_is_told_where_to_enter_it(setup, github, folder):
    github.app.has_secret = False
    github.fail("PATCH")

    done = await register(setup, "--org", "acme")

    assert done.code == 1
    assert f"{github.web_url}/organizations/acme/settings/apps/" in done.out
    assert len(secret := dotenv_values(folder / ".env")[SECRET]) == 64
    assert secret not in done.out


@pytest.mark.parametrize(
    ("typed", "site", "api"),
    [
        *((typed, "github.com", "api.github.com") for typed in ("GitHub.com/", "www.github.com", "api.github.com")),
        *((f"git.corp{end}", "git.corp", "git.corp/api/v3") for end in ("", "/", "/api/v3", "/api/v3/ ")),
        ("https://git.corp:8443", "git.corp:8443", "git.corp:8443/api/v3"),
        ("acme.ghe.com", "acme.ghe.com", "api.acme.ghe.com"),
    ],
)
def test_githubs_address_is_taken_as_people_type_it(typed, site, api):
    assert (github_address(typed).site, github_address(typed).api) == (f"https://{site}", f"https://{api}")


@pytest.mark.parametrize("start", ["", " https://", "HTTPS://"])
@pytest.mark.parametrize("end", ["", "/", "/webhook", "/webhook/\n"])
@pytest.mark.parametrize("home", ["a.example.com", "a.example.com:8443/devloop", "webhook.example.com"])
def test_devloops_address_is_taken_as_people_type_it(start, home, end):
    assert home_address(start + home + end, github_address("github.com")) == f"https://{home}"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *((typed, "Give an address") for typed in ("", "a b.com", "ftp://a.com", "https:/a.com", "a.com:x", "u:p@a.b")),
        *((typed, "tunnel") for typed in ("localhost:8420", "http://127.0.0.1:8420", "192.168.1.2", "[::1]")),
        ("github.com/acme/shop", "GitHub's address"),
    ],
)
def test_an_address_that_cannot_work_is_refused_with_the_cause(typed, cause):
    with pytest.raises(UsageError, match=cause):
        home_address(typed, github_address("github.com"))


def test_enterprise_server_may_send_webhooks_to_a_private_address():
    assert home_address("http://10.0.0.5:8420", github_address("git.corp")) == "http://10.0.0.5:8420"


def test_an_organization_in_the_wrong_place_or_form_is_refused():
    with pytest.raises(UsageError, match="--org"):
        github_address("github.com/acme")
    with pytest.raises(UsageError, match="login"):
        organization("Acme Inc.")


@pytest.mark.parametrize("value", ["a b # c", "it's", "back\\slash", '"q"', "$HOME"])
def test_a_value_is_read_back_as_it_was_stored(tmp_path, value):
    (tmp_path / ".env").write_text(with_values('a="old\nvalue"\n', {"A": value}))

    assert dotenv_values(tmp_path / ".env") == {"A": value}
