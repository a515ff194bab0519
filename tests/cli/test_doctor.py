"""`devloop doctor`."""

import os
import re
from dataclasses import replace
from functools import partial

import pytest
from aiohttp import web

from devloop.cli.doctor import recipes
from devloop.cli.doctor.app import check_app
from devloop.cli.doctor.machine import check_folder, check_git, check_sandbox, check_secret_files
from devloop.cli.doctor.model import check_model
from devloop.testing.github import LocalGitHub
from devloop.testing.scripted import ModelReply, ToolCall, reply
from tests.support import shell

MODEL_KEY = "sk-not-to-be-shown"


@pytest.fixture
def script():
    async def answer(request):
        return {
            "refusing": ModelReply(f"{MODEL_KEY} may not", status=403),
            "chatty": reply(text="Ready!"),
        }.get(request.body["model"], reply(ToolCall("ready", {})))

    return answer


@pytest.fixture
async def github(tmp_path):
    async with LocalGitHub(tmp_path / "github") as github:
        await github.create_repo("shop")
        github.app.hook["url"] = "https://devloop.example.com/webhook"
        yield github


@pytest.fixture
def set_up(tmp_path, github):
    app = github.app_settings()
    (tmp_path / "key.pem").write_text(app.private_key)
    (tmp_path / ".env").write_text(
        f"DEVLOOP_GITHUB_APP_ID={app.app_id}\nDEVLOOP_GITHUB_PRIVATE_KEY_PATH=key.pem\nOPENAI_API_KEY={MODEL_KEY}\n"
        f"DEVLOOP_GITHUB_WEBHOOK_SECRET={app.webhook_secret}\nDEVLOOP_GITHUB_API_URL={app.api_url}\n"
    )
    for name in ("key.pem", ".env"):
        (tmp_path / name).chmod(0o600)


@pytest.fixture
async def answering(aiohttp_server):
    async def serve(status):
        async def answer(_):
            return web.Response(status=status)

        app = web.Application()
        app.router.add_route("*", "/{any:.*}", answer)
        return f"127.0.0.1:{(await aiohttp_server(app)).port}"

    return serve


def without_trials():
    recipes._TRIALS.clear()


@pytest.fixture
async def devloop(devloop, answering):
    """Leaves out what is slow to start, which has a test of its own."""
    return partial(devloop, prepare=without_trials, NPM_CONFIG_REGISTRY=f"http://{await answering(404)}")


def subjects(out, verdict):
    """Leaves out the checks whose number or result depends on the machine."""
    found = re.findall(rf"(?m)^{verdict} +(.+?): ", out)
    return [each for each in found if verdict != "ok" or each not in ("overlays", "Python index", "npm registry")]


async def examined(github, *, serving=False, **changes):
    return [finding async for finding in check_app(replace(github.app_settings(), **changes), serving=serving)]


async def failures(github, **changes):
    return "\n".join(each.text([]) for each in await examined(github, **changes) if each.verdict == "FAIL")


async def test_a_sound_set_up_passes_every_check(devloop, settings, set_up, github, model, tmp_path):
    async with shell.started(shell.DEVLOOP, "serve", "--port", 0, cwd=tmp_path, **settings) as server:
        github.webhooks.url = re.search(r"http://[\d.:]+/webhook", await shell.printed(server, "listening"))[0]
        await github.ping()

        done = await devloop("doctor", DEVLOOP_MODEL_CODER="openai:other")

    assert done.code == 0, done
    assert subjects(done.out, "ok") == [
        *("settings", "secrets", "secrets", "git", "sandbox", "packages", "data folder", "cache folder"),
        *("model openai:stand-in", "model openai:other", "App key", "permissions and events"),
        *(f"installation on {github.app.owner}", "webhook", "deliveries"),
    ]
    assert [request.body["model"] for request in model.requests] == ["stand-in", "other"]
    assert done.out.index("one tiny request") < done.out.index("ok    model")


async def test_it_goes_on_after_failures_prints_each_fix_and_shows_no_secret(
    devloop, set_up, github, answering, tmp_path
):
    (tmp_path / ".env").chmod(0o644)
    (tmp_path / "data").touch()
    (tmp_path / "no-programs").mkdir()
    github.app.hook["url"] = "https://ann:hunter2@devloop.example.com/?token=hunter2"

    done = await devloop(
        "doctor",
        program=shell.INSTALLED,  # GitPython looks for git when it is imported
        PATH=tmp_path / "no-programs",
        DEVLOOP_MODEL="openai:refusing",
        UV_DEFAULT_INDEX=f"http://ann:hunter2@{await answering(403)}",
    )

    failed = ["secrets", "git", "sandbox", "Python index", "data folder", "model openai:refusing", "webhook"]
    assert (done.code, subjects(done.out, "FAIL")) == (1, failed)
    assert len(re.findall(r"(?m)^FAIL .*\n +Fix: \w", done.out)) == len(failed)
    assert "report it as a bug" not in done.out
    assert "App key" in subjects(done.out, "ok")
    for secret in (MODEL_KEY, github.webhooks.secret, "hunter2", "PRIVATE KEY-"):
        assert secret not in done.out + done.err


async def test_what_needs_broken_settings_is_said_to_be_unchecked(devloop, model):
    done = await devloop("doctor", DEVLOOP_PORT="eighty")

    assert (done.code, subjects(done.out, "FAIL")) == (1, ["settings"])
    assert subjects(done.out, "ok") == ["git", "sandbox", "packages"]
    assert subjects(done.out, "skip") == ["folders, model and GitHub"]
    assert model.requests == []


async def test_having_no_app_and_no_sandbox_by_choice_is_neither_ok_nor_a_failure(devloop, tmp_path):
    done = await devloop("doctor", DEVLOOP_SANDBOX="none")

    assert (done.code, subjects(done.out, "skip")) == (0, ["sandbox", "toolchains, servers and browser", "GitHub"])
    assert not (tmp_path / "data").exists()


@pytest.mark.extended
async def test_every_configured_index_is_asked_even_if_another_has_the_package(answering, monkeypatch, tmp_path):
    up, lacking, down, closed = [f"http://{await answering(status)}/" for status in (200, 404, 503, 401)]
    (tmp_path / ".npmrc").write_text(f"registry={up}\n@team:registry={closed}\n")
    variables = {"UV_DEFAULT_INDEX": down, "PIP_EXTRA_INDEX_URL": lacking, "GOPROXY": f"{up},{down}"}
    monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **variables})

    found = {(each.subject, each.seen.split()[0]): each async for each in recipes.check_indexes()}

    assert {key: each.verdict for key, each in found.items()} == {
        ("Python index", down): "FAIL",
        ("Python index", lacking): "ok",
        ("npm registry", up): "ok",
        ("npm registry", closed): "warn",
        ("Go proxy", up): "ok",
        ("Go proxy", down): "warn",
    }
    assert "HTTP 401" in found["npm registry", closed].seen
    assert "GOPROXY" in found["Go proxy", down].fix


@pytest.mark.extended
async def test_toolchains_servers_and_the_browser_are_run_and_one_that_fails_gets_its_command(monkeypatch):
    monkeypatch.setitem(recipes._TRIALS, "go", recipes._TRIALS["go"].but(test="no-such-go version"))

    found = {each.subject: each async for each in recipes.check_toolchains(sandboxed=True)}

    assert "apt install golang-go" in found.pop("go").fix
    assert [name for name, each in found.items() if each.verdict == "ok"] == [
        *("packages", "node", "postgres", "redis-server", "chromium")
    ]


async def test_overlays_that_do_not_work_are_a_warning_and_leave_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    finding = await recipes.check_overlays(tmp_path / "cache")

    assert (finding.verdict, list(tmp_path.iterdir())) == ("warn", [])
    assert "bubblewrap 0.11" in finding.fix


async def test_a_model_that_calls_no_tools_fails(model):
    finding = await check_model(replace(model.choice(), name="chatty"), "pm")

    assert finding.verdict == "FAIL"
    assert "did not call the tool" in finding.seen


async def test_anthropics_format_is_checked_too(model):
    assert (await check_model(model.choice("anthropic"), "pm")).verdict == "ok"


@pytest.mark.parametrize(
    ("changes", "cause"), [({"private_key": "hello"}, "not hold an RSA"), ({"app_id": "999"}, "GitHub refuses it")]
)
async def test_with_a_bad_key_nothing_of_the_app_is_called_ok(github, changes, cause):
    key, rest = await examined(github, **changes)

    assert (key.verdict, rest.verdict) == ("FAIL", "skip")
    assert cause in key.seen


async def test_an_outage_is_not_blamed_on_the_key(github):
    github.fail()

    assert "no answer from" in await failures(github)


async def test_one_call_that_fails_does_not_end_the_apps_checks(github):
    github.fail("installations")

    verdicts = {finding.subject: finding.verdict for finding in await examined(github)}

    assert (verdicts["installations"], verdicts["webhook"]) == ("FAIL", "ok")


async def test_what_the_app_lacks_is_named_with_the_page_to_add_it_on(github):
    github.app_permissions["checks"] = "read"
    github.app_events.remove("push")

    assert re.search(
        r"App lacks checks: write, the event push\n.*/settings/apps/.*/permissions", await failures(github)
    )


async def test_what_the_app_has_to_spare_is_pointed_out(github):
    github.app_permissions["workflows"] = "write"

    access = (await examined(github))[1]

    assert access.verdict == "ok"
    assert "doesn't need workflows: write" in access.seen


async def test_each_installation_is_judged_on_every_page(github):
    owner = github.app.owner
    for login in ("behind", "paused", "stranger"):
        await github.create_repo("shop", owner=login)
    github.installation("behind").permissions = dict(github.app_permissions, issues="read")
    await github.suspend("paused")
    github.page_size = 1

    findings = await examined(github, accounts=[owner.upper(), "behind", "paused", "absent"])

    seen = {each.subject.split()[-1]: (each.verdict, each.seen) for each in findings if " on " in each.subject}
    assert seen.pop(owner)[0] == "ok"
    assert seen == {
        "behind": ("FAIL", "it has not accepted issues: write"),
        "paused": ("FAIL", "it is suspended"),
        "stranger": ("FAIL", "this account is not served, so its issues are ignored"),
        "absent": ("FAIL", "there is none"),
    }


async def test_an_app_that_is_not_installed_gets_the_install_link(github):
    await github.uninstall(github.app.owner)

    assert "/installations/new" in await failures(github)


@pytest.mark.parametrize(
    ("hook", "cause"),
    [
        ({"url": ""}, "has none"),
        ({"url": "https://devloop.example.com/webhook/"}, "not DevLoop's route"),
        ({"content_type": "form"}, "only JSON"),
        ({"insecure_ssl": "1"}, "certificate"),
    ],
)
async def test_a_webhook_that_cannot_work_or_is_unsafe_fails(github, hook, cause):
    github.app.hook.update(hook)

    assert cause in await failures(github)


async def test_a_webhook_without_a_secret_fails(github):
    github.app.has_secret = False

    assert "it has no secret" in await failures(github)


@pytest.mark.parametrize(
    ("status", "serving", "verdict"),
    [(502, True, "FAIL"), (502, False, "skip"), (401, False, "FAIL"), (202, True, "ok")],
)
async def test_the_newest_delivery_shows_whether_webhooks_arrive(github, answering, status, serving, verdict):
    for answer in (500, status):
        github.webhooks.url = f"http://{await answering(answer)}/webhook"
        await github.ping()

    assert (await examined(github, serving=serving))[-1].verdict == verdict


def test_a_settings_file_must_be_private_only_if_it_holds_a_secret(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in ((".env", "DEVLOOP_TOKEN_BUDGET=5"), ("devloop.toml", 'openai_api_key = "x"')):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o640)

    assert [finding.fix for finding in check_secret_files(None)] == ["chmod 600 devloop.toml"]


def test_an_old_git_fails(tmp_path, monkeypatch):
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.9.5")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert check_git().seen == "git version 2.9.5 is too old"


async def test_the_fix_for_a_missing_sandbox_is_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    assert "apt install bubblewrap" in (await check_sandbox(isolated=True)).fix


def test_a_folder_behind_a_dangling_link_fails(tmp_path):
    (tmp_path / "link").symlink_to("unmounted")

    assert check_folder("data folder", tmp_path / "link/data", "DEVLOOP_DATA_DIR").verdict == "FAIL"
