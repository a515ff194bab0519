"""What the settings mean for each role's model: its provider, key, address, price and effort. No SDK is imported."""

import os
import re
from importlib.metadata import metadata
from pathlib import Path
from unittest import mock

import pydantic_ai
import pytest

from devloop.agents.models.choice import Price, choose
from devloop.agents.models.known_providers import EXTRA_MODULES, PROVIDERS
from devloop.cli import models
from devloop.cli.models import allowed_models, check_priced, choose_models
from devloop.cli.settings import MODEL_ROLES, check_role_names, load_settings
from devloop.records.errors import UsageError
from devloop.store import redaction

LOCAL = "DEVLOOP_MODEL=ollama:qwen3:8b\nOLLAMA_BASE_URL=http://127.0.0.1:1\n"


@pytest.fixture(autouse=True)
def _nothing_set(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(redaction, "_known", [])
    with mock.patch.dict(os.environ, {"HOME": str(tmp_path)}, clear=True):
        yield


def configured(dotenv, toml=""):
    Path(".env").write_text(dotenv)
    Path("devloop.toml").write_text(toml)
    return load_settings()


def test_every_provider_of_pydantic_ais_chat_models_is_known_with_its_key_and_extra():
    source = Path(pydantic_ai.__file__).parent
    names = (source / "models/_known_model_names.py").read_text()
    not_for_chat = ("-decisions", "typesafe", "system-one")
    prefixes = {each for each in re.findall(r"'([a-z/-]+):", names) if not each.endswith(not_for_chat)}

    assert len(prefixes) > 10
    assert prefixes - PROVIDERS.keys() == set()
    for prefix, known in PROVIDERS.items():
        if (module := source / "providers" / f"{prefix.replace('-', '_')}.py").exists() and known.needs_key:
            assert [key for key in known.keys if key not in module.read_text()] == []
    extras = {known.extra for known in PROVIDERS.values() if known.extra}
    assert extras == EXTRA_MODULES.keys() < set(metadata("devloop-bot").get_all("Provides-Extra"))


@pytest.mark.parametrize(
    ("dotenv", "cause"),
    [
        ("DEVLOOP_MODEL=vertex:gemini", "Did you mean google-cloud:gemini?"),
        ("DEVLOOP_MODEL=bedrok:claude", "Did you mean bedrock:claude?"),
        ("DEVLOOP_MODEL=openrouter:big", "Set OPENROUTER_API_KEY to use openrouter:big"),
        ("DEVLOOP_MODEL=azure:big\nAZURE_OPENAI_API_KEY=k", "Set AZURE_OPENAI_ENDPOINT"),
        ("DEVLOOP_MODEL=azure:big\nAZURE_OPENAI_ENDPOINT=http://127.0.0.1:1", "Set AZURE_OPENAI_API_KEY"),
        ("DEVLOOP_MODEL=ollama:big\nOLLAMA_BASE_URL=localhost:1", "OLLAMA_BASE_URL must be an address"),
        ("DEVLOOP_MODEL=mistral:big\nMISTRAL_API_KEY=k", "devloop-bot[mistral]"),
        (LOCAL + "DEVLOOP_THINKING_PM=hard", "DEVLOOP_THINKING_PM is 'hard', but must be one of off, minimal"),
        (LOCAL + "DEVLOOP_MODEL_PRICES=2/10", "DEVLOOP_MODEL_PRICES is not JSON"),
        (LOCAL + 'DEVLOOP_MODEL_PRICES={"ollama:a": {"input": -1, "output": 1}}', "PRICES (ollama:a.input)"),
        (LOCAL + 'DEVLOOP_MODEL_PRICES={"qwen3": {"input": 1, "output": 1}}', "PROVIDER:NAME"),
        (LOCAL + "DEVLOOP_COST_BUDGET_USD=5 euros", "write dollars such as 5"),
        (LOCAL + "DEVLOOP_COST_BUDGET_USD=5", "the price of ollama:qwen3:8b is unknown"),
    ],
)
def test_a_model_that_cannot_be_used_says_what_to_set(dotenv, cause, monkeypatch):
    monkeypatch.setitem(models.EXTRA_MODULES, "mistral", "not_installed.at_all")

    with pytest.raises(UsageError, match=re.escape(cause)):
        check_priced(choose_models(settings := configured(dotenv)).values(), settings)


def test_a_price_makes_a_budget_in_dollars_possible():
    prices = '[model_prices]\n"Ollama:qwen3:8b" = { input = 0, output = 0.5 }'
    settings = configured(LOCAL + "DEVLOOP_COST_BUDGET_USD='$12.50'", prices)

    check_priced((chosen := choose_models(settings)).values(), settings)

    assert (chosen["pm"].price, settings.budgets.cost_budget_usd) == (Price(input=0, output=0.5), 12.5)


def test_each_provider_gets_only_its_own_key_and_address_and_all_keys_are_secret():
    settings = configured(
        LOCAL + "DEVLOOP_MODEL_PM=openrouter:big\nOPENROUTER_API_KEY=the-routers-key\nGROQ_API_KEY=a-key-not-in-use\n"
        "DEVLOOP_MODEL_TESTER=openai-responses:big\nDEVLOOP_MODEL_BASE_URL=http://127.0.0.1:2/v1\nOTHER_PROGRAM=x"
    )

    chosen = choose_models(settings)

    assert [(chosen[role].api_root, chosen[role].api_key) for role in ("pm", "coder", "tester")] == [
        ("https://openrouter.ai/api/v1", "the-routers-key"),
        ("http://127.0.0.1:1/v1", ""),
        ("http://127.0.0.1:2/v1", ""),
    ]
    assert redaction.redact_text("the-routers-key, a-key-not-in-use") == "[secret], [secret]"
    assert "OTHER_PROGRAM" not in os.environ


def test_any_role_has_its_own_model_and_effort_which_a_projects_choice_of_model_keeps():
    own = "DEVLOOP_THINKING=low\nDEVLOOP_MODEL_SECURITY_REVIEWER=ollama:big\nDEVLOOP_ALLOWED_MODELS=ollama:other"
    settings = configured(LOCAL + own, 'thinking_security_reviewer = "High"\nmodel_security_reviewer = "ollama:no"')
    by_role, allowed = choose_models(settings), allowed_models(settings)

    def chosen(role, wanted=None):
        choice = choose(role, wanted, by_role, allowed)
        return choice.name, choice.thinking

    check_role_names(settings, [*MODEL_ROLES, "security-reviewer"])
    assert chosen("security-reviewer") == ("big", "high")
    assert chosen("security-reviewer", "ollama:other") == ("other", "high")
    assert chosen("integrator") == chosen("coder") == ("qwen3:8b", "low")


@pytest.mark.parametrize(
    ("dotenv", "toml", "cause"),
    [
        ("DEVLOOP_MODEL_CODR=ollama:a", "", "Did you mean DEVLOOP_MODEL_CODER?"),
        ("DEVLOOP_MODEL_BASEURL=http://127.0.0.1:1", "", "Did you mean DEVLOOP_MODEL_BASE_URL?"),
        ("DEVLOOP_THINKING_QA=low", "", "There is no setting DEVLOOP_THINKING_QA"),
        ("", 'backend_poet = "claude"', "devloop.toml has no setting 'backend_poet'"),
    ],
)
def test_a_setting_for_a_role_that_there_is_not_is_refused(dotenv, toml, cause):
    with pytest.raises(UsageError, match=re.escape(cause)):
        check_role_names(configured(dotenv, toml), MODEL_ROLES)
