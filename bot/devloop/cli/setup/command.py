"""`devloop setup` registers the GitHub App from its manifest, and stores its secrets."""

import asyncio
import os
import secrets
import sys
from pathlib import Path

import typer
from yarl import URL

from devloop.cli.models import choose_models
from devloop.cli.output.terminal import printable
from devloop.cli.process import INTERRUPTED, run_until_signal
from devloop.cli.settings import Settings, load_settings, variable
from devloop.cli.setup import files
from devloop.cli.setup.addresses import GitHubAddress, github_address, home_address, organization
from devloop.cli.setup.page import NotYet, SetupPage
from devloop.github.api.errors import Refused, Unavailable
from devloop.github.api.manifest import NewApp, Registry, exchange
from devloop.github.settings import AppSettings
from devloop.records.errors import UsageError

_UNFINISHED = 1
_OF_AN_APP = ("github_app_id", "github_private_key_path", "github_webhook_secret")


def run_setup(address: str, org: str | None, github: str | None, port: int, *, replace: bool) -> int:
    settings = load_settings()
    where = github_address(github or settings.github_api_url)
    home, org = home_address(address, where), None if org is None else organization(org)
    _refuse_other_app(settings, where, replace=replace)
    files.check_writable()
    enrolment = _Enrolment(where.api)
    page = SetupPage(where.registration_page(org), home, org or secrets.token_hex(3), enrolment.finish)
    run_until_signal(_wait_for_browser(page, port))
    if not (enrolment.app and enrolment.key):
        _say(_interrupted(enrolment.app))
        return INTERRUPTED
    _say(f"\nRegistered {enrolment.app.slug}. Its secrets are in .env and {enrolment.key}, in {Path.cwd()}.\n")
    steps = [*enrolment.left_to_do, *_next_steps(settings, enrolment.app, home)]
    _say("\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1)))
    return _UNFINISHED if enrolment.left_to_do else 0


def _refuse_other_app(settings: Settings, where: GitHubAddress, *, replace: bool) -> None:
    written = [*_OF_AN_APP, *(["github_api_url"] if settings.github_api_url != where.api else [])]
    if exported := [variable(name) for name in written if os.environ.get(variable(name))]:
        raise UsageError(f"Unset {' and '.join(exported)} first: the environment would override the new App's .env.")
    if not replace and (present := [variable(name) for name in _OF_AN_APP if getattr(settings, name)]):
        raise UsageError(
            f"An App is already set up here ({present[0]} is set); `devloop doctor` checks it. To register another, "
            "add --replace: the old key file stays, and the old lines of .env become comments."
        )


async def _wait_for_browser(page: SetupPage, port: int) -> None:
    async with page.served(port) as url:
        _say(f"Open this in a browser that is signed in to GitHub:\n\n  {url}\n")
        if sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
            await asyncio.to_thread(typer.launch, url)
        forward = f"{URL(url).port}:127.0.0.1:{URL(url).port}"
        _say(f"If the browser is on another machine, first run this there:\n\n  ssh -N -L {forward} USER@THIS-SERVER\n")
        _say("Waiting for GitHub. Ctrl-C stops.")
        await page.finished.wait()


class _Enrolment:
    """Holds on to the secrets until they are on disk, so that a step that fails can be tried again."""

    def __init__(self, api_url: str) -> None:
        self.app: NewApp | None = None
        self.key: Path | None = None
        self.left_to_do: list[str] = []
        self._api_url = api_url

    async def finish(self, code: str) -> str:
        app = self.app = self.app or await self._exchange(code)
        secret = app.webhook_secret or secrets.token_hex(32)
        try:
            self.key = await asyncio.to_thread(files.store, app, secret, self._api_url)
        except (OSError, UnicodeDecodeError) as error:
            raise _not_yet(f"The App's secrets could not be stored ({error}). Leave `devloop setup` running") from None
        if not app.webhook_secret:
            await self._give_secret(app, secret)
        return f"{app.slug} is registered, and its secrets are stored. The terminal says what to do next."

    async def _exchange(self, code: str) -> NewApp:
        try:
            return await exchange(self._api_url, code)
        except Refused as refusal:
            raise _not_yet(
                f"GitHub refused the code ({refusal}), which works once, within an hour. Delete the App that GitHub "
                "made, under Settings, Developer settings",
                then="open the first address again",
            ) from None
        except Unavailable as error:
            raise _not_yet(f"No answer from {self._api_url} ({error}). Make sure that it can be reached") from None

    async def _give_secret(self, app: NewApp, secret: str) -> None:
        try:
            await Registry(AppSettings(str(app.id), app.pem, secret, self._api_url)).change_hook({"secret": secret})
        except (Refused, Unavailable) as error:
            self.left_to_do.append(
                f"GitHub made no webhook secret, and did not take ours ({error}). Copy the value of "
                f"DEVLOOP_GITHUB_WEBHOOK_SECRET from .env to the webhook's secret at {app.settings_url}"
            )


def _not_yet(trouble: str, then: str = "reload the browser's page once that is put right") -> NotYet:
    _say(message := f"{trouble}, and {then}.")
    return NotYet(message)


def _interrupted(app: NewApp | None) -> str:
    if app:
        return f"Stopped with the App's secrets not stored. Delete the App at {app.settings_url}, and start again."
    return "Stopped; nothing was stored. If GitHub has already made the App, delete it under Developer settings."


def _next_steps(settings: Settings, app: NewApp, home: str) -> list[str]:
    """Lists what the person does next.

    Serving comes before installing, because the installation's webhook then shows that deliveries arrive.
    """
    steps = [
        f"In this folder, run `devloop serve`, with {home} forwarded to its port, {settings.port}.",
        f"Install the App on the repositories to build in: {app.install_url}",
        "Run `devloop doctor` in this folder. Then open an issue that says what to build.",
    ]
    try:
        choose_models(settings)
    except UsageError as lack:
        return [f"Give DevLoop a model, in .env. {lack}", *steps]
    return steps


def _say(text: str) -> None:
    print(printable(text), flush=True)
