"""Says what the settings mean for the models and for GitHub."""

from typing import cast, get_args

from devloop.agents.models.choice import DEFAULT_MODELS, ModelChoice, Provider
from devloop.cli.settings import Settings, variable
from devloop.github.settings import AppSettings, Limits
from devloop.records.agent_state import RoleName
from devloop.records.errors import UsageError
from devloop.store.files import read_text

MODEL_ROLES: list[RoleName] = ["pm", "architect", "coder", "tester", "bug-triager"]


def choose_models(settings: Settings) -> dict[RoleName, ModelChoice]:
    return {role: _choice(*_model_of(role, settings), settings) for role in MODEL_ROLES}


def setting_for(role: RoleName, general: str, settings: Settings) -> str:
    """Names the role's own setting, such as `model_pm`, if that is set, and else the general one."""
    own = f"{general}_{role.replace('-', '_')}"
    return own if getattr(settings, own) else general


def allowed_models(settings: Settings) -> list[ModelChoice]:
    """Lists the models that a repository may ask for instead."""
    return [_choice(*_parsed(model, "allowed_models"), settings) for model in settings.allowed_models]


def limits(settings: Settings) -> Limits:
    models = [str(choice) for choice in allowed_models(settings)]
    return Limits(settings.budgets, models, settings.require_approval, settings.start)


def choose_app(settings: Settings) -> AppSettings | None:
    """Returns the App's settings, or None if nothing of GitHub is set.

    Half a set-up is a mistake, and an unsigned webhook would be anyone's.
    """
    app_id, key_path = settings.github_app_id, settings.github_private_key_path
    secret = settings.github_webhook_secret.get_secret_value().strip() if settings.github_webhook_secret else ""
    needed = {"github_app_id": app_id, "github_private_key_path": key_path, "github_webhook_secret": secret}
    if not (any(needed.values()) or settings.github_accounts):
        return None
    if not (app_id and key_path and secret):
        missing = " and ".join(variable(name) for name, value in needed.items() if not value)
        raise UsageError(f"The GitHub settings are incomplete. Set {missing}.")
    try:
        key = read_text(key_path)
    except UsageError as error:
        raise UsageError(f"DEVLOOP_GITHUB_PRIVATE_KEY_PATH: {error}") from None
    return AppSettings(app_id, key, secret, settings.github_api_url, settings.github_accounts)


def _choice(provider: Provider, name: str, settings: Settings) -> ModelChoice:
    # One address can't serve two protocols, and a compatible server is what it is mostly for.
    redirected = "openai" if any(_model_of(role, settings)[0] == "openai" for role in MODEL_ROLES) else "anthropic"
    base_url = settings.model_base_url if provider == redirected else None
    key, key_variable = _key(provider, settings), variable(f"{provider}_api_key")
    if not key and not base_url:
        raise UsageError(f"Set {key_variable} to use {provider}:{name}.")
    return ModelChoice(
        provider, name, key, key_variable, base_url, settings.model_context_tokens, settings.model_tool_calls
    )


def _model_of(role: RoleName, settings: Settings) -> tuple[Provider, str]:
    setting = setting_for(role, "model", settings)
    if not (model := getattr(settings, setting)):
        return _default_model(settings)
    return _parsed(model, setting)


def _parsed(model: str, setting: str) -> tuple[Provider, str]:
    provider, _, name = (part.strip() for part in model.partition(":"))
    if provider.lower() not in get_args(Provider) or not name:
        raise UsageError(f"{variable(setting)} is {model!r}, but must be anthropic:NAME or openai:NAME.")
    return cast(Provider, provider.lower()), name


def _default_model(settings: Settings) -> tuple[Provider, str]:
    if settings.model_base_url:
        raise UsageError("Set DEVLOOP_MODEL=openai:NAME to say which model DEVLOOP_MODEL_BASE_URL serves.")
    providers = [provider for provider in DEFAULT_MODELS if _key(provider, settings)]
    if len(providers) > 1:
        examples = " or ".join(f"{provider}:{DEFAULT_MODELS[provider]}" for provider in providers)
        raise UsageError(f"Two providers' keys are set. Choose with DEVLOOP_MODEL, such as {examples}.")
    if not providers:
        raise UsageError(
            "No model is set: set ANTHROPIC_API_KEY or OPENAI_API_KEY, "
            "or DEVLOOP_MODEL=openai:NAME with DEVLOOP_MODEL_BASE_URL for a compatible server."
        )
    return providers[0], DEFAULT_MODELS[providers[0]]


def _key(provider: Provider, settings: Settings) -> str:
    key = settings.anthropic_api_key if provider == "anthropic" else settings.openai_api_key
    return key.get_secret_value().strip() if key else ""
