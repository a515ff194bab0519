"""Says what the settings mean for GitHub."""

from devloop.cli.models import allowed_models
from devloop.cli.settings import Settings, variable
from devloop.github.settings import AppSettings, Limits
from devloop.records.errors import UsageError
from devloop.store.files import read_text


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
