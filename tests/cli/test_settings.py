"""Where settings come from, and what they mean for the models."""

import os
from pathlib import Path

import pytest

from devloop.agents.models.choice import DEFAULT_MODELS
from devloop.cli.models import choose_models
from devloop.cli.settings import load_settings
from devloop.records.errors import UsageError


@pytest.fixture(autouse=True)
def _nothing_set(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("DEVLOOP_") or name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)


def test_flags_beat_the_environment_which_beats_dotenv_which_beats_the_file(monkeypatch):
    Path("devloop.toml").write_text("port = 1\nretry_budget = 1\nl2_budget = 1\ntoken_budget = 1\n")
    Path(".env").write_text("DEVLOOP_PORT=2\nDEVLOOP_RETRY_BUDGET=2\nDEVLOOP_L2_BUDGET=2\nOTHER_PROGRAM=x\n")
    monkeypatch.setenv("DEVLOOP_PORT", "3")
    monkeypatch.setenv("DEVLOOP_RETRY_BUDGET", "3")

    settings = load_settings(port=4, host=None)

    assert (settings.port, settings.retry_budget, settings.l2_budget, settings.token_budget) == (4, 3, 2, 1)
    assert settings.host == "127.0.0.1"


def test_budgets_are_written_as_in_a_comment(monkeypatch):
    Path("devloop.toml").write_text('token_budget = "8M"\nintegrator_wallclock_ms = "1h30m"\n')
    Path(".env").write_text("DEVLOOP_DAILY_TOKEN_CAP=80,000,000\nDEVLOOP_AGENT_WALLCLOCK_MS=900_000\n")

    settings = load_settings()

    assert (settings.token_budget, settings.daily_token_cap) == (8_000_000, 80_000_000)
    assert (settings.integrator_wallclock_ms, settings.agent_wallclock_ms) == (5_400_000, 900_000)


def test_files_saved_on_windows_read_the_same():
    Path("devloop.toml").write_bytes(b'\xef\xbb\xbfgithub_app_id = 12\r\ngithub_accounts = ["a"]\r\n')
    Path(".env").write_bytes(b'\xef\xbb\xbfexport DEVLOOP_GITHUB_ACCOUNTS="@ann, bob,"\r\n')

    settings = load_settings()

    assert (settings.github_app_id, settings.github_accounts) == ("12", ["ann", "bob"])


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("devloop.toml", "token_buget = 5", "Did you mean token_budget?"),
        ("devloop.toml", "DEVLOOP_PORT = 5", "Did you mean port?"),
        ("devloop.toml", "port = \n", "line 1"),
        ("devloop.toml", "retry_budget = 0", "DEVLOOP_RETRY_BUDGET: Input should be greater than 0"),
        (".env", "DEVLOOP_TOKEN_BUDGET=8.000", "DEVLOOP_TOKEN_BUDGET: Value error, write a number such as 8M"),
        (".env", "DEVLOOP_AGENT_WALLCLOCK_MS=1:30", "a time with its unit"),
        (".env", "DEVLOOP_TOKEN_BUGET=5", "Did you mean DEVLOOP_TOKEN_BUDGET?"),
    ],
)
def test_a_mistake_in_a_file_is_named(file, text, cause):
    Path(file).write_text(text)

    with pytest.raises(UsageError) as refusal:
        load_settings()

    assert cause in str(refusal.value)


def test_a_lone_key_picks_a_model_and_a_role_can_have_its_own():
    Path(".env").write_text(
        "ANTHROPIC_API_KEY=a-key\nDEVLOOP_MODEL_BUG_TRIAGER=anthropic:small\n",
    )

    models = choose_models(load_settings())

    assert (models["coder"].name, models["coder"].api_key) == (DEFAULT_MODELS["anthropic"], "a-key")
    assert models["bug-triager"].name == "small"


def test_a_compatible_server_is_never_sent_another_providers_key():
    settings = load_settings(
        model="anthropic:big",
        model_coder="openai:qwen:7b",
        model_base_url="http://127.0.0.1:1/v1",
        anthropic_api_key="k",
    )

    models = choose_models(settings)

    assert (models["pm"].base_url, models["pm"].api_key) == (None, "k")
    assert (models["coder"].name, models["coder"].base_url, models["coder"].api_key) == (
        "qwen:7b",
        "http://127.0.0.1:1/v1",
        "",
    )


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"model": "gpt"}, "must be anthropic:NAME or another PROVIDER:NAME"),
        ({"model": "anthropic:big"}, "Set ANTHROPIC_API_KEY"),
        ({"anthropic_api_key": "a", "openai_api_key": "b"}, "Choose with DEVLOOP_MODEL"),
        ({"model_base_url": "http://127.0.0.1:1/v1"}, "Set DEVLOOP_MODEL=openai:NAME"),
    ],
)
def test_an_unclear_choice_of_model_says_what_to_set(given, cause):
    with pytest.raises(UsageError, match=cause):
        choose_models(load_settings(**given))


def test_an_installs_hosts_may_be_pasted_as_addresses_but_not_with_a_path(monkeypatch):
    monkeypatch.setenv("DEVLOOP_INSTALL_HOSTS", "https://Git.Example.com/, *.example.org:8443")
    assert load_settings().install_hosts == ["git.example.com", "*.example.org:8443"]

    monkeypatch.setenv("DEVLOOP_INSTALL_HOSTS", "git.example.com/acme")
    with pytest.raises(UsageError, match="whole hosts with no path"):
        load_settings()
