"""Says which model the settings give each role, and with what key, address, price and effort."""

import json
import os
import re
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from typing import cast, get_args

from devloop.agents.models.choice import DEFAULT_MODELS, ModelChoice, Price, Thinking, how_to_install
from devloop.agents.models.known_providers import EXTRA_MODULES, PROVIDERS
from devloop.cli.settings import GOOGLE_KEY_FILE, MODEL_ROLES, Settings, variable
from devloop.records.errors import UsageError
from devloop.records.roles.agent_state import RoleName

# What people call a provider, where spelling alone would not find its prefix.
_MEANT = {
    **dict.fromkeys(("vertex", "vertexai", "vertex-ai", "vertex_ai", "google-vertex"), "google-cloud"),
    **dict.fromkeys(("gemini", "google-gla"), "google"),
    "aws": "bedrock",
    "claude": "anthropic",
    "azure-openai": "azure",
    "grok": "xai",
}
_OTHER_LOGINS = {"bedrock": ("AWS_ACCESS_KEY_ID", "AWS_PROFILE"), "google-cloud": (GOOGLE_KEY_FILE,)}


class RoleModels(dict[RoleName, ModelChoice]):
    """Holds the built-in roles' models, and finds any other role's when it is asked for. Raises UsageError."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        super().__init__({role: self.__missing__(role) for role in MODEL_ROLES})

    def __missing__(self, role: RoleName) -> ModelChoice:
        return _choice(*_model_of(role, self._settings), _thinking(role, self._settings), self._settings)


def choose_models(settings: Settings) -> dict[RoleName, ModelChoice]:
    return RoleModels(settings)


def allowed_models(settings: Settings) -> list[ModelChoice]:
    """Lists the models that a repository may ask for instead."""
    return [_choice(*_parsed(model, "allowed_models"), None, settings) for model in settings.allowed_models]


def check_priced(choices: Iterable[ModelChoice], settings: Settings) -> None:
    """Refuses a model whose requests a budget in dollars can't count, if the operator has set one."""
    if "cost_budget_usd" not in settings.model_fields_set:
        return
    from devloop.agents.models.usage import has_price

    for choice in choices:
        if not has_price(choice):
            example = json.dumps({str(choice): {"input": 2, "output": 10}})
            raise UsageError(
                f"DEVLOOP_COST_BUDGET_USD can't be kept to, because the price of {choice} is unknown. Give its dollars "
                f"for a million tokens, such as DEVLOOP_MODEL_PRICES='{example}'."
            )


def _choice(provider: str, name: str, thinking: Thinking | None, settings: Settings) -> ModelChoice:
    known, base_url = PROVIDERS[provider], _base_url(provider, settings)
    key_variable, key = _key(provider, settings)
    if known.address and not base_url:
        raise UsageError(f"Set {known.address} to use {provider}:{name}.")
    if known.needs_key and not key and not (base_url and provider.startswith(("anthropic", "openai"))):
        raise UsageError(f"Set {key_variable} to use {provider}:{name}.")
    window, calls, price = settings.model_context_tokens, settings.model_tool_calls, _price(provider, name, settings)
    choice = ModelChoice(provider, name, key, key_variable, base_url, window, calls, thinking, price)
    if known.extra and not _is_installed(EXTRA_MODULES[known.extra]):
        raise UsageError(how_to_install(choice))
    return choice


def _base_url(provider: str, settings: Settings) -> str | None:
    # One address can't serve two providers, and a compatible server is what it is mostly for.
    in_use = [_family(_model_of(role, settings)[0]) for role in MODEL_ROLES]
    redirected = next(each for each in ("openai", "anthropic", *in_use) if each in in_use)
    if settings.model_base_url and _family(provider) == redirected:
        return settings.model_base_url
    if not ((name := PROVIDERS[provider].address) and (address := os.environ.get(name, "").strip())):
        return None
    if not re.fullmatch(r"https?://\S+", address):
        raise UsageError(f"{name} must be an address that begins with http:// or https://.")
    return address


def _family(provider: str) -> str:
    return provider.removesuffix("-chat").removesuffix("-responses")


def _model_of(role: RoleName, settings: Settings) -> tuple[str, str]:
    setting, model = settings.of_role(role, "model")
    return _parsed(model, setting) if model else _default_model(settings)


def _parsed(model: str, setting: str) -> tuple[str, str]:
    typed, _, name = (part.strip() for part in model.partition(":"))
    if (provider := typed.lower()) in PROVIDERS and name:
        return provider, name
    near = [_MEANT[provider]] if provider in _MEANT else get_close_matches(provider, PROVIDERS, n=1)
    advice = (
        f"Did you mean {near[0]}:{name}?" if near and name else f"The providers are {', '.join(sorted(PROVIDERS))}."
    )
    raise UsageError(f"{variable(setting)} is {model!r}, but must be anthropic:NAME or another PROVIDER:NAME. {advice}")


def _default_model(settings: Settings) -> tuple[str, str]:
    if settings.model_base_url:
        raise UsageError("Set DEVLOOP_MODEL=openai:NAME to say which model DEVLOOP_MODEL_BASE_URL serves.")
    providers = [provider for provider in DEFAULT_MODELS if _key(provider, settings)[1]]
    if len(providers) > 1:
        examples = " or ".join(f"{provider}:{DEFAULT_MODELS[provider]}" for provider in providers)
        raise UsageError(f"Two providers' keys are set. Choose with DEVLOOP_MODEL, such as {examples}.")
    if not providers:
        raise UsageError(
            "No model is set: set ANTHROPIC_API_KEY or OPENAI_API_KEY, DEVLOOP_MODEL=PROVIDER:NAME for another "
            "provider, or DEVLOOP_MODEL=openai:NAME with DEVLOOP_MODEL_BASE_URL for a compatible server."
        )
    return providers[0], DEFAULT_MODELS[providers[0]]


def _key(provider: str, settings: Settings) -> tuple[str, str]:
    """Returns the variable that signs the provider's requests, and the key if that is what it holds."""
    keys, family = PROVIDERS[provider].keys, _family(provider)
    if family in DEFAULT_MODELS:
        key = settings.anthropic_api_key if family == "anthropic" else settings.openai_api_key
        return keys[0], key.get_secret_value().strip() if key else ""
    logins = _OTHER_LOGINS.get(provider.removesuffix("-mantle"), ())
    names = (*logins, *keys) if provider == "google-cloud" else (*keys, *logins)  # the order in which its SDK looks
    if name := next((name for name in names if os.environ.get(name, "").strip()), None):
        return name, os.environ[name].strip() if name in keys else ""
    return keys[0] if keys and not logins else "", ""


def _thinking(role: RoleName, settings: Settings) -> Thinking | None:
    setting, typed = settings.of_role(role, "thinking")
    if typed and typed.lower() not in get_args(Thinking):
        raise UsageError(f"{variable(setting)} is {typed!r}, but must be one of {', '.join(get_args(Thinking))}.")
    return cast(Thinking, typed.lower()) if typed else None


def _price(provider: str, name: str, settings: Settings) -> Price | None:
    prices = {_parsed(model, "model_prices"): price for model, price in settings.model_prices.items()}
    return prices.get((provider, name))


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # its parent is missing
        return False
