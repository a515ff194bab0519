"""Reads the settings from flags, then the environment, then `.env`, then `devloop.toml`."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

import platformdirs
import tzlocal
from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from devloop.agents.models.choice import Price
from devloop.agents.models.known_providers import PROVIDERS, SECRET_VARIABLES, is_read_by_an_sdk
from devloop.environments.policy import InstallPolicy
from devloop.records.amounts import (
    COUNT_FORMS,
    DOLLAR_FORMS,
    DURATION_FORMS,
    parse_count,
    parse_dollars,
    parse_duration,
)
from devloop.records.errors import UsageError
from devloop.records.roles.agent_state import ROLES, RoleName
from devloop.records.state.project import Budgets, Dollars
from devloop.store.files import read_text
from devloop.store.redaction import protect, protect_urls

_FILE = Path("devloop.toml")
_DEFAULTS = Budgets()
GOOGLE_KEY_FILE = "GOOGLE_APPLICATION_CREDENTIALS"
_GOOGLE_SECRETS = ("private_key", "private_key_id", "refresh_token", "client_secret")
_BY_ROLE = ("model", "backend", "thinking")
MODEL_ROLES: list[RoleName] = [role for role in ROLES if role != "integrator"]  # of those that are built in
_BUILT_IN = [f"{general}_{role.replace('-', '_')}" for general in _BY_ROLE for role in MODEL_ROLES]
_PROVIDERS_KEYS = ("anthropic_api_key", "openai_api_key")  # they go by the names that other programs know
_ABOUT_THE_NETWORK = re.compile(
    r"(?i)(UV|PIP)_\w*(INDEX|FIND_LINKS)\w*|\w+_PROXY|NPM_CONFIG_.+|NPM_TOKEN|NODE_AUTH_TOKEN"
)
_A_CREDENTIAL = re.compile(r"(?i).*(_PASSWORD|TOKEN|_AUTH)")


class AgentSettings(BaseModel):
    """Describes an outside agent, or changes to one that DevLoop knows."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    command: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    folders: list[Path] = Field(default_factory=list)

    @field_validator("command", mode="before")
    @classmethod
    def _as_a_shell_would(cls, value: object) -> object:
        return shlex.split(value) if isinstance(value, str) else value

    @field_validator("folders")
    @classmethod
    def _absolute(cls, folders: list[Path]) -> list[Path]:
        return [folder.expanduser().resolve() for folder in folders]


class Settings(BaseSettings):
    # `.env` is shared with other programs, so only devloop.toml can be held to the known names.
    model_config = SettingsConfigDict(
        env_prefix="DEVLOOP_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        str_strip_whitespace=True,
        validate_by_name=True,
        hide_input_in_errors=True,
    )

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("devloop"))
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("devloop"))
    host: str = "127.0.0.1"
    port: int = Field(default=8420, ge=0, le=65535)
    api_token: SecretStr | None = None
    log_format: Literal["text", "json"] = "text"
    prompts_dir: Path | None = None
    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    install_hosts: Annotated[list[str], NoDecode] = Field(default_factory=list)
    install_max_minutes: float = Field(default=20, gt=0, allow_inf_nan=False)
    cache_max_gb: float = Field(default=50, gt=0, allow_inf_nan=False)
    install_max_gb: float = Field(default=10, gt=0, allow_inf_nan=False)
    timezone: str | None = None
    compress_old_runs: bool = False

    model: str | None = None
    model_base_url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    model_context_tokens: int | None = Field(default=None, ge=8000)
    model_tool_calls: Literal["auto", "native", "text"] = "auto"
    model_prices: dict[str, Price] = Field(default_factory=dict)
    thinking: str | None = None
    allowed_models: Annotated[list[str], NoDecode] = Field(default_factory=list)
    anthropic_api_key: SecretStr | None = Field(default=None, validation_alias="ANTHROPIC_API_KEY")
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")

    backend: str = "builtin"
    agents: dict[str, AgentSettings] = Field(default_factory=dict)
    # Such as `model_pm`. A plugin may add a role, so their names are checked only once the plugins are loaded.
    for_roles: dict[str, str] = Field(default_factory=dict)
    max_agent_processes: int = Field(default=4, ge=2)  # a Coder waits for its Tester

    retry_budget: PositiveInt = _DEFAULTS.retry_budget
    l2_budget: PositiveInt = _DEFAULTS.l2_budget
    token_budget: PositiveInt = _DEFAULTS.token_budget
    cost_budget_usd: Dollars = _DEFAULTS.cost_budget_usd
    agent_wallclock_ms: PositiveInt = _DEFAULTS.agent_wallclock_ms
    integrator_wallclock_ms: PositiveInt = _DEFAULTS.integrator_wallclock_ms
    daily_token_cap: PositiveInt = 50_000_000
    require_approval: bool = False
    review: bool = True
    triage_policy: str = "default"
    start: Literal["always", "when_asked"] | None = None
    recovery: Literal["ask", "auto"] = "ask"
    max_active_projects: PositiveInt = 10
    max_model_requests: PositiveInt = 16
    max_jobs: PositiveInt | None = None

    temporal_address: str | None = None
    temporal_namespace: str = "default"
    temporal_task_queue: str = "devloop"
    temporal_api_key: SecretStr | None = None
    temporal_tls: bool = False

    github_app_id: str | None = Field(default=None, coerce_numbers_to_str=True)
    github_private_key_path: Path | None = None
    github_webhook_secret: SecretStr | None = None
    github_api_url: str = Field(default="https://api.github.com", pattern=r"^https?://\S+$")
    github_accounts: Annotated[list[str], NoDecode] = Field(default_factory=list)

    @field_validator("github_accounts", "allowed_models", "install_hosts", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return [word.removeprefix("@") for word in value.replace(",", " ").split()] if isinstance(value, str) else value

    @field_validator(
        "retry_budget", "l2_budget", "token_budget", "daily_token_cap", "model_context_tokens", mode="before"
    )
    @classmethod
    def _count(cls, value: object) -> object:
        if isinstance(value, str) and (value := parse_count(value)) is None:
            raise ValueError(f"write {COUNT_FORMS}, greater than 0")
        return value

    @field_validator("cost_budget_usd", mode="before")
    @classmethod
    def _dollars(cls, value: object) -> object:
        if isinstance(value, str) and (value := parse_dollars(value)) is None:
            raise ValueError(f"write {DOLLAR_FORMS}, greater than 0")
        return value

    @field_validator("agent_wallclock_ms", "integrator_wallclock_ms", mode="before")
    @classmethod
    def _duration(cls, value: object) -> object:
        if isinstance(value, str) and (value := parse_duration(value, bare_is_ms=True)) is None:
            raise ValueError(f"write milliseconds or {DURATION_FORMS}, greater than 0")
        return value

    @field_validator("data_dir", "cache_dir", "prompts_dir", "github_private_key_path")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @field_validator("install_hosts")
    @classmethod
    def _hosts(cls, typed: list[str]) -> list[str]:
        """Takes a pasted address for its host."""
        hosts = [re.sub(r"^\w+://|/$", "", each.lower()) for each in typed]
        if not all(re.fullmatch(r"[a-z0-9*_.-]+(:\d+)?", host) for host in hosts):
            raise ValueError("write whole hosts with no path or login, such as git.example.com or *.example.com:8443")
        return hosts

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is None:
            return None
        zones = {zone.lower(): zone for zone in available_timezones()}
        if zone := zones.get(name.lower().replace(" ", "_")):
            return zone
        near = get_close_matches(name.lower(), zones, n=1)
        raise ValueError(f"there is no time zone {name!r}. Use one such as {zones[near[0]] if near else 'Asia/Tokyo'}")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        in_file = _read_file()
        variables = {name: value for name, value in (_dotenv() | dict(os.environ)).items() if value}
        ours = {name.lower()[8:]: value for name, value in variables.items() if name.upper().startswith("DEVLOOP_")}
        given = [pair for source in (in_file, ours, init_settings()) for pair in source.items()]
        for_roles = {name: value for name, value in given if _is_for_a_role(name) and value}
        gathered, from_file = (InitSettingsSource(settings_cls, each) for each in ({"for_roles": for_roles}, in_file))
        return gathered, init_settings, env_settings, dotenv_settings, from_file

    def of_role(self, role: str, general: str) -> tuple[str, str | None]:
        """Gives the name and value of the role's own setting, such as `model_pm`, or else of the general one."""
        own = _own_setting(general, role)
        return (own, self.for_roles[own]) if own in self.for_roles else (general, getattr(self, general))

    @property
    def zone(self) -> tzinfo:
        try:
            return ZoneInfo(self.timezone) if self.timezone else tzlocal.get_localzone()
        except (LookupError, ValueError):
            raise UsageError(
                "This machine's time zone has no name. Set DEVLOOP_TIMEZONE, such as Asia/Tokyo."
            ) from None

    @property
    def budgets(self) -> Budgets:
        return Budgets(**{name: getattr(self, name) for name in Budgets.model_fields})

    @property
    def install_policy(self) -> InstallPolicy:
        return InstallPolicy(self.install_hosts, self.install_max_minutes, self.install_max_gb)


def variable(setting: str) -> str:
    return setting.upper() if setting.lower() in _PROVIDERS_KEYS else f"DEVLOOP_{setting.upper()}"


def check_role_names(settings: Settings, roles: Collection[str]) -> None:
    """Refuses a setting for a role that there is not, unless it may be a plugin's own variable."""
    known = [_own_setting(general, role) for general in _BY_ROLE for role in roles]
    unknown = sorted(settings.for_roles.keys() - known)
    _refuse_unknown(_read_file().keys() & unknown, known)
    _refuse_misspelt(map(variable, unknown), known)
    for name in (name for name in unknown if name.startswith("thinking") or _names_a_model(settings.for_roles[name])):
        raise UsageError(f"There is no setting {variable(name)}. The roles are {', '.join(roles)}.")


def _names_a_model(value: str) -> bool:
    return value.partition(":")[0].lower() in PROVIDERS


def _own_setting(general: str, role: str) -> str:
    return f"{general}_{role.lower().replace('-', '_')}"


def _is_for_a_role(name: str) -> bool:
    general, _, role = name.partition("_")
    return general in _BY_ROLE and bool(role) and name not in Settings.model_fields


def load_settings(**flags: Any) -> Settings:
    """Reads the settings. From here on, the secrets among them are kept out of all that this process stores or logs."""
    settings = _read(flags)
    # Providers' SDKs look for their variables in the environment alone.
    for name, value in _dotenv().items():
        if is_read_by_an_sdk(name) and value and not os.environ.get(name):
            os.environ[name] = value
    network = {name: value for name, value in os.environ.items() if _ABOUT_THE_NETWORK.fullmatch(name)}
    protect(*_secrets(settings), *(value for name, value in network.items() if _A_CREDENTIAL.fullmatch(name)))
    addresses = [os.environ.get(known.address, "") for known in PROVIDERS.values() if known.address]
    protect_urls(" ".join([*network.values(), *addresses, settings.model_base_url or "", settings.github_api_url]))
    return settings


def _secrets(settings: Settings) -> Iterator[str]:
    yield from (value.get_secret_value() for _, value in settings if isinstance(value, SecretStr))
    yield from (os.environ.get(name, "") for name in SECRET_VARIABLES)
    with suppress(UsageError, ValueError, KeyError, AttributeError):  # Google's SDK says what is wrong with it
        account = json.loads(read_text(Path(os.environ[GOOGLE_KEY_FILE])))
        yield from (str(account.get(name, "")) for name in _GOOGLE_SECRETS)
    if settings.github_private_key_path:
        with suppress(UsageError):  # a command that needs the key says what is wrong with it
            yield read_text(settings.github_private_key_path)


def _dotenv() -> dict[str, str | None]:
    return dotenv_values(".env", encoding="utf-8-sig")


def _read(flags: dict[str, Any]) -> Settings:
    try:
        names = [name for name in (*os.environ, *_dotenv()) if not _is_for_a_role(name.lower()[8:])]
        _refuse_misspelt(names, _BUILT_IN)
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        mistakes = (f"{_place(*mistake['loc'])}: {mistake['msg']}." for mistake in error.errors())
        raise UsageError(" ".join(mistakes)) from None
    except UnicodeDecodeError:
        raise UsageError(".env is not UTF-8 text. Save it as UTF-8.") from None
    except SettingsError as error:
        setting = re.findall(r'field "(\w+)"', str(error))[0]
        raise UsageError(f"{variable(setting)} is not JSON: {error.__cause__}.") from None


def _place(setting: str | int, *within: str | int) -> str:
    if setting == "for_roles" and within:
        return variable(str(within[0]))
    is_table = setting in ("agents", "model_prices")
    return variable(str(setting)) + (f" ({'.'.join(map(str, within))})" if is_table and within else "")


def _refuse_misspelt(names: Iterable[str], of_roles: Sequence[str]) -> None:
    """Refuses a variable that is nearly one of ours.

    A budget that is silently ignored costs money. A name that is like none of ours may be a plugin's.
    """
    known = [variable(setting) for setting in (*Settings.model_fields, *of_roles)]
    for name in (name.upper() for name in names if name.upper().startswith("DEVLOOP_")):
        if name not in known and (near := get_close_matches(name, known, n=1, cutoff=0.9)):
            raise UsageError(f"There is no setting {name}. Did you mean {near[0]}?")


def _read_file() -> dict[str, Any]:
    if not _FILE.exists():
        return {}
    try:
        values = tomllib.loads(read_text(_FILE))
    except ValueError as error:
        raise UsageError(f"{_FILE} can't be read: {error}") from None
    _refuse_unknown((name for name in values.keys() - Settings.model_fields if not _is_for_a_role(name)), _BUILT_IN)
    return values


def _refuse_unknown(names: Iterable[str], of_roles: Sequence[str]) -> None:
    for name in names:
        near = get_close_matches(name.lower().removeprefix("devloop_"), [*Settings.model_fields, *of_roles], n=1)
        raise UsageError(f"{_FILE} has no setting {name!r}." + (f" Did you mean {near[0]}?" if near else ""))
