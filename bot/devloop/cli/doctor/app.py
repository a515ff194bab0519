"""Checks the GitHub App: its key, what it may do, where it is installed, and its webhook."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence

from yarl import URL

from devloop.cli.doctor.findings import Finding, failed, ok, unchecked
from devloop.github.api.errors import Refused, Unavailable
from devloop.github.api.manifest import Access, Attempt, Hook, Installed, Manifest, Registration, Registry
from devloop.github.settings import AppSettings, served_accounts

NEED_THE_KEY = "permissions, installations and webhook"
_TRY_AGAIN = "Check DEVLOOP_GITHUB_API_URL and that this machine can reach it; if GitHub is down, try again later."


async def check_app(settings: AppSettings, *, serving: bool) -> AsyncIterator[Finding]:
    registry, needed = Registry(settings), Manifest.load().access
    app = await _sign_in(registry)
    if isinstance(app, Finding):
        yield app
        yield unchecked(NEED_THE_KEY, "GitHub did not let the App in")
        return
    yield ok("App key", f"{settings.api_url} accepts it for {app.slug}")
    yield judge_access(app, needed)
    try:
        for finding in judge_installations(app, await registry.installations(), needed, settings.accounts):
            yield finding
    except (Refused, Unavailable) as error:
        yield failed("installations", f"they could not be listed: {error}", _TRY_AGAIN)
    yield await _check_hook(registry, app)
    try:
        yield judge_delivery(app, await registry.newest_attempt(), serving=serving)
    except (Refused, Unavailable) as error:
        yield failed("deliveries", f"they could not be listed: {error}", _TRY_AGAIN)


async def _sign_in(registry: Registry) -> Registration | Finding:
    if not await asyncio.to_thread(registry.settings.key_can_sign):
        fix = "Set DEVLOOP_GITHUB_PRIVATE_KEY_PATH to the .pem file that GitHub generated."
        return failed("App key", "the file does not hold an RSA private key", fix)
    try:
        return await registry.app()
    except Refused as refusal:
        fix = (
            "Check that DEVLOOP_GITHUB_APP_ID and the key are of the same App, that DEVLOOP_GITHUB_API_URL is its "
            "GitHub's (https://HOST/api/v3 for Enterprise Server), and that this machine's clock is right."
        )
        return failed("App key", f"GitHub refuses it: {refusal}", fix)
    except Unavailable as error:
        return failed("App key", f"no answer from {registry.settings.api_url}: {error}", _TRY_AGAIN)


async def _check_hook(registry: Registry, app: Registration) -> Finding:
    try:
        return judge_hook(app, await registry.hook())
    except (Refused, Unavailable) as error:
        if isinstance(error, Refused) and error.gone:
            return judge_hook(app, Hook())
        return failed("webhook", f"its settings could not be read: {error}", _TRY_AGAIN)


def judge_access(app: Registration, needed: Access) -> Finding:
    if missing := needed.beyond(app):
        fix = f"Add that at {app.settings_url}/permissions, then accept the change on each installation."
        return failed("permissions and events", f"the App lacks {', '.join(missing)}", fix)
    spare = f"; it doesn't need {', '.join(app.beyond(needed))}" if app.beyond(needed) else ""
    return ok("permissions and events", f"the App has all that app.yml lists{spare}")


def judge_installations(
    app: Registration, installations: Sequence[Installed], needed: Access, accounts: Sequence[str]
) -> Iterator[Finding]:
    served = served_accounts(accounts, app.owner.login)
    logins = [each.account.login if each.account else "" for each in installations]
    for login, installation in zip(logins, installations, strict=True):
        yield _judge_installation(login, installation, needed, served)
    for login in served:
        if not login:
            fix = "Set DEVLOOP_GITHUB_ACCOUNTS to the organizations to serve."
            yield failed("installations", "an enterprise owns the App, so no account is served", fix)
        elif login.lower() not in map(str.lower, logins):
            yield failed(f"installation on {login}", "there is none", f"Install the App: {app.install_url}")


def _judge_installation(login: str, installation: Installed, needed: Access, served: Sequence[str]) -> Finding:
    subject, page = f"installation on {login or 'an enterprise'}", installation.html_url
    if not login:
        return unchecked(subject, "it gives no access to repositories")
    if login.lower() not in map(str.lower, served):
        fix = f"Set DEVLOOP_GITHUB_ACCOUNTS={','.join(filter(None, [*served, login]))}, or uninstall it at {page}"
        return failed(subject, "this account is not served, so its issues are ignored", fix)
    if installation.suspended_at:
        return failed(subject, "it is suspended", f"Unsuspend it at {page}")
    if missing := needed.beyond(installation):
        fix = f"Once the App asks for that, an owner of {login} accepts it at {page}"
        return failed(subject, f"it has not accepted {', '.join(missing)}", fix)
    return ok(subject, "it is served, and has accepted all that app.yml lists")


def judge_hook(app: Registration, hook: Hook) -> Finding:
    at, url = f"at {app.settings_url}", URL(hook.url or "")
    if not url.absolute:
        return failed("webhook", "the App has none", f"Make it active, with the URL https://YOUR-HOST/webhook, {at}")
    shown = url.with_user(None).with_query(None)  # either may hold a proxy's secret
    if not url.path.endswith("/webhook"):
        return failed("webhook", f"{shown} is not DevLoop's route", f"Make the URL end in /webhook {at}")
    if hook.content_type != "json":
        fix = 'As the App, send {"content_type": "json"} to PATCH /app/hook/config.'
        return failed("webhook", f"it is sent as {hook.content_type}, and DevLoop reads only JSON", fix)
    if not hook.secret:
        return failed("webhook", "it has no secret", f"Enter the value of DEVLOOP_GITHUB_WEBHOOK_SECRET {at}")
    if str(hook.insecure_ssl) != "0":
        return failed("webhook", f"GitHub doesn't verify the certificate of {shown}", f"Enable SSL verification {at}")
    return ok("webhook", f"it is set to {shown}, with a secret{', but without TLS' * (url.scheme != 'https')}")


def judge_delivery(app: Registration, newest: Attempt | None, *, serving: bool) -> Finding:
    again = f"redeliver it at {app.settings_url}/advanced"
    if newest and newest.status_code == 401:
        fix = (
            f"Make the secret at {app.settings_url} equal DEVLOOP_GITHUB_WEBHOOK_SECRET, "
            f"and let no relay rewrite the body or ask for a password. Then {again}"
        )
        return failed("deliveries", f"the last one, at {newest.delivered_at}, was refused with 401", fix)
    if not serving:
        return unchecked("deliveries", "`devloop serve` is not running on this data folder")
    if newest is None:
        return unchecked("deliveries", "GitHub has sent none lately")
    if not 200 <= newest.status_code < 300:
        fix = f"Make sure that the webhook's address leads to `devloop serve`, then {again}"
        return failed("deliveries", f"the last one, at {newest.delivered_at}, failed: {newest.status}", fix)
    return ok("deliveries", f"the last one, at {newest.delivered_at}, was answered with {newest.status_code}")
