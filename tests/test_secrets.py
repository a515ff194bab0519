"""DevLoop's secrets appear nowhere, whoever echoes them."""

import base64
import json
import re
import signal
import subprocess
import time

import jwt
import pytest

from devloop.cli.settings import load_settings
from devloop.github.api.client import app_jwt
from devloop.store import redaction
from devloop.testing import greeter
from devloop.testing.github import LocalGitHub
from devloop.testing.github.credentials import private_key_pem
from devloop.testing.scripted import ModelReply
from tests.github.site import until
from tests.support import forks, shell

pytestmark = pytest.mark.usefixtures("long_way")

MODEL_KEY = "sk-test-4fJ9qLm2Xw8ZpR7vTn3K"
INDEX_PASSWORD = "index-Pw-7Hq2LmX9"
PLUGIN = """
from pathlib import Path
from devloop.api import hookimpl
from devloop_plugins.roles.integrator import Integrator

class Leaky(Integrator):
    failed = False

    async def run(self, task, context):
        if not self.failed:
            self.failed = True
            raise RuntimeError("The plugin says " + Path("secrets.txt").read_text())
        return await super().run(task, context)

@hookimpl
def devloop_roles():
    return [Leaky()]
"""


@pytest.fixture(autouse=True)
def _nothing_known(monkeypatch):
    monkeypatch.setattr(redaction, "_known", [])


def install_plugin(folder):
    (about := folder / "leaky-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: leaky\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[devloop]\nleaky = leaky\n")
    (folder / "leaky.py").write_text(PLUGIN)
    return folder


def git_objects(git_dir):
    command = ["git", f"--git-dir={git_dir}", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, check=True, capture_output=True).stdout.decode(errors="replace")


@pytest.mark.extended
async def test_a_run_in_which_everyone_echoes_them_leaks_none(tmp_path, model, script):
    async with LocalGitHub(tmp_path / "github") as github:
        app, repo = github.app_settings(), await github.create_repo("greeter")
        index = f"https://ann:{INDEX_PASSWORD}@index.invalid/simple"
        signed = app_jwt(app, time.time())
        pasted = "\n".join([MODEL_KEY, app.webhook_secret, index, signed, app.private_key])
        (tmp_path / "key.pem").write_text(app.private_key)
        settings = {
            "DEVLOOP_DATA_DIR": tmp_path / "data",
            "DEVLOOP_CACHE_DIR": tmp_path / "cache",  # its own, so that the install and each job meet the secrets
            "DEVLOOP_MODEL": "openai:stand-in",
            "DEVLOOP_MODEL_BASE_URL": model.url,
            "DEVLOOP_GITHUB_APP_ID": app.app_id,
            "DEVLOOP_GITHUB_PRIVATE_KEY_PATH": "key.pem",
            "DEVLOOP_GITHUB_WEBHOOK_SECRET": app.webhook_secret,
            "DEVLOOP_GITHUB_API_URL": app.api_url,
            "OPENAI_API_KEY": MODEL_KEY,
            "npm_config_registry": index,  # not pip's: the greeter is installed from that one
            "PYTHONPATH": install_plugin(tmp_path / "plugin"),
        }
        refusal = ModelReply(f"The provider says {MODEL_KEY} {app.webhook_secret}", status=400)
        script["pm/init"] = [refusal, greeter.PRD.but(background=f"The model says {MODEL_KEY}")]
        comments = set()

        def said(words):
            comments.update(comment.body.replace("\\", "") for comment in issue.app_comments)
            return any(words in comment for comment in comments)

        serve = [shell.DEVLOOP, "serve", "--port", 0]
        async with shell.started(*serve, cwd=tmp_path, prepare=forks.hurry_github, **settings) as server:
            github.webhooks.url = re.search(r"http://[\d.:]+", await shell.printed(server, "listening"))[0] + "/webhook"
            await github.open_issue(repo, "A stranger's", pasted, by="stranger")  # its delivery is held on disk
            issue = await github.open_issue(repo, f"Greeter {MODEL_KEY}", f"Greet people.\n\n{pasted}")
            await until(lambda: said("The provider says"))
            token = github.tokens[-1]
            (tmp_path / "secrets.txt").write_text(f"{token} {pasted}")
            github.protect(repo, "refs/tags/*", f"Git says {token}")
            await github.comment(issue, f"Here it is: {token}\n\n{pasted}\n\n/resume")
            await until(lambda: said("The plugin says"))
            await github.comment(issue, "/resume")
            await until(lambda: said("Git says"))
            github.unprotect(repo)
            await github.comment(issue, "/resume")
            await until(lambda: said("") and "devloop: shipped" in issue.labels)
            server.send_signal(signal.SIGTERM)
            log = (await shell.ended(server)).err

    stored = (path for path in (tmp_path / "data").rglob("*") if path.is_file())
    places = {str(path): path.read_text(errors="replace") for path in stored}
    echoed = {
        "log": log,
        "comments": "\n".join(comments),
        "model requests": json.dumps([request.body for request in model.requests]),
        "local git": git_objects(next((tmp_path / "data").rglob(".git"))),
        "remote git": git_objects(github.git_dir(repo)),
    }
    assert [place for place, text in echoed.items() if "[secret]" not in text] == []
    secrets = [MODEL_KEY, INDEX_PASSWORD, app.webhook_secret, signed[-40:], *github.tokens]
    secrets += app.private_key.splitlines()[1:-2]
    assert [(place, each) for place, text in (places | echoed).items() for each in secrets if each in text] == []


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:a-sample-password@localhost/db",
        "the highs_and_lows_of_2026_in_one_long_name",
        "ghs_is_a_prefix_that_tokens_have",
        "A key is not-needed here",
    ],
)
def test_other_text_is_stored_as_it_is(text):
    redaction.protect("not-needed", "")
    assert redaction.redact_text(text) == text


@pytest.mark.parametrize(
    ("name", "value", "echo", "part"),
    [
        ("NPM_TOKEN", "npm_Zq81LmXw02PvRt7K", "401 for npm_Zq81LmXw02PvRt7K", "Zq81"),
        ("NODE_AUTH_TOKEN", "Zq81LmXw02PvRt7K", "Bearer Zq81LmXw02PvRt7K", "Zq81"),
        ("npm_config_registry", "https://ci:Zq81LmXw02PvRt7K@npm.invalid", "bad Zq81LmXw02PvRt7K", "Zq81"),
        ("PIP_INDEX_URL", "https://ci:cat@index.invalid", "GET https://ci:cat@index.invalid/flask", "cat"),
        ("DEVLOOP_GITHUB_WEBHOOK_SECRET", "Zq81LmXw", "is Zq81LmXw", "Zq81"),
        ("OPENAI_API_KEY", "sk/Zq81+LmXw02PvRt7K", "?key=sk%2FZq81%2BLmXw02PvRt7K", "Zq81"),
        ("UV_INDEX_A_PASSWORD", "Zq81LmXw02PvRt7K", "Basic YW5uOlpxODFMbVh3MDJQdlJ0N0s=", "bVh3MDJQ"),
    ],
)
def test_a_short_or_encoded_secret_is_caught_as_are_npm_s(monkeypatch, tmp_path, name, value, echo, part):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(name, value)
    load_settings()

    assert part in echo
    assert part not in redaction.redact_text(echo)


@pytest.mark.parametrize("before", [b"", b"a", b"ab"])
def test_base64_stays_base64(before):
    redaction.protect(MODEL_KEY)
    stored = redaction.redact(base64.b64encode(before + MODEL_KEY.encode() + b" and the rest"))

    assert re.fullmatch(rb".{0,4}\[secret\] .{0,2} and the rest", base64.b64decode(stored, validate=True))


def test_a_sample_jwt_in_a_requirement_is_kept():
    sample = jwt.encode({"iss": "shop", "sub": "ann", "iat": 1, "exp": 2}, private_key_pem(), algorithm="RS256")
    assert redaction.redact_text(sample) == sample


def test_a_secret_is_found_in_json_which_stays_json():
    redaction.protect(secret := 'a "quoted" pass\\word')
    header = base64.b64encode(b"x-access-token:ghs_A1b2C3d4E5f6G7h8I9j0K1").decode()
    stored = json.dumps([secret, "line\nghs_A1b2C3d4E5f6G7h8I9j0K1", f"Basic {header}"]).encode()

    assert json.loads(redaction.redact(stored)) == ["[secret]", "line\n[secret]", "Basic [secret]"]


def test_the_log_loses_the_credentials_of_any_url():
    assert redaction.for_log("at https://ann:p@ss@index.invalid/x") == "at https://[secret]@index.invalid/x"
