"""Says how each agent is started and restricted. This module imports no SDK, so settings can name it cheaply."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from devloop.agents.models.choice import ModelChoice
from devloop.agents.models.known_providers import Protocol

TOOL_SERVER = "devloop"
_A_DAY_MS = 86_400_000  # the engine keeps the wall clock, which stops while a request or a tool waits
_USUAL_CONTEXT_TOKENS = 128_000


@dataclass(frozen=True)
class Setup:
    """Holds what an agent is told when it starts."""

    url: str  # of the gateway
    token: str  # stands in for the key, and is good nowhere else
    model: ModelChoice
    system: str
    has_draft: bool


def _usual_variables(setup: Setup) -> dict[str, str]:
    prefix, path = ("ANTHROPIC", "") if setup.model.protocol == "anthropic" else ("OPENAI", "/v1")
    values = {"BASE_URL": setup.url + path, "API_KEY": setup.token, "MODEL": setup.model.name}
    return {f"{prefix}_{name}": value for name, value in values.items()}


@dataclass(frozen=True)
class Profile:
    name: str
    command: Sequence[str]
    fix: str = "Install it, or correct its `command` in the setting `agents`."
    providers: Sequence[Protocol] = ("anthropic", "openai")
    variables: Callable[[Setup], dict[str, str]] = _usual_variables
    session_options: Callable[[Setup], dict[str, object]] = lambda _: {}
    mode: str | None = None
    knows_system_prompt: bool = False  # from its variables
    env: Mapping[str, str] = field(default_factory=dict)  # the operator's
    folders: Sequence[Path] = ()

    def mismatch(self, model: ModelChoice) -> str | None:
        if model.protocol in self.providers:
            return None
        return f"The agent {self.name} can't use {model}. Give its roles a model of {' or '.join(self.providers)}."

    def environment(self, setup: Setup) -> dict[str, str]:
        known = {"GATEWAY_URL": setup.url, "GATEWAY_TOKEN": setup.token, "MODEL": setup.model.name}
        own = {name: Template(value).safe_substitute(known) for name, value in self.env.items()}
        return self.variables(setup) | own


def _claude_variables(setup: Setup) -> dict[str, str]:
    off = ("NONESSENTIAL_TRAFFIC", "AUTO_MEMORY", "CLAUDE_MDS", "GIT_INSTRUCTIONS", "BACKGROUND_TASKS")
    waits = ("API_TIMEOUT_MS", "MCP_TOOL_TIMEOUT", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT")
    return {
        **_usual_variables(setup),
        **{f"CLAUDE_CODE_DISABLE_{name}": "1" for name in off},
        **dict.fromkeys(("DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"), "1"),
        **dict.fromkeys(waits, str(_A_DAY_MS)),
        "CLAUDE_ENABLE_STREAM_WATCHDOG": "0",
        "CLAUDE_CODE_MAX_RETRIES": "0",  # the gateway does the waiting
        "CLAUDE_ENV_FILE": "${BASH_ENV}",  # before each command it puts back its own PATH, and then runs this
        "ENABLE_TOOL_SEARCH": "false",  # or DevLoop's tools are left out of the first request
    }


def _claude_options(setup: Setup) -> dict[str, object]:
    options = {
        "settingSources": [],
        "strictMcpConfig": True,
        "tools": ["Bash", "Read", "Write", "Edit", "Glob", "Grep"] if setup.has_draft else [],
        "settings": {"permissions": {"ask": ["Bash"]}},  # so that every command passes the guard
        # Without these two, it makes model requests of its own.
        "promptSuggestions": False,
        "title": "DevLoop",
    }
    return {"claudeCode": {"options": options}}


def _opencode_variables(setup: Setup) -> dict[str, str]:
    off = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")
    # It would expand these two wherever they stand, in the prompt too.
    config = json.dumps(_opencode_config(setup)).replace("{env:", r"\u007benv:").replace("{file:", r"\u007bfile:")
    return {
        **{f"OPENCODE_DISABLE_{name}": "1" for name in (*off, "DEFAULT_PLUGINS")},
        "OPENCODE_PURE": "1",
        "OPENCODE_CONFIG_CONTENT": config,
    }


def _opencode_config(setup: Setup) -> dict[str, object]:
    model = setup.model
    sdk = "anthropic" if model.protocol == "anthropic" else "openai" if model.uses_responses else "openai-compatible"
    provider = {
        "npm": f"@ai-sdk/{sdk}",
        "options": {"baseURL": f"{setup.url}/v1", "apiKey": setup.token, "timeout": False},
        "models": {
            model.name: {"limit": _opencode_limits(model), "options": {"store": False} if sdk == "openai" else {}}
        },
    }
    # No grep or glob: they download a program. The shell has both.
    draft_tools = {"bash": "ask", **dict.fromkeys(("read", "edit", "external_directory"), "allow")}
    return {
        **dict.fromkeys(("autoupdate", "snapshot", "lsp", "formatter"), False),
        "share": "disabled",
        "model": f"gateway/{model.name}",
        "enabled_providers": ["gateway"],
        "provider": {"gateway": provider},
        "default_agent": "role",
        "agent": {"title": {"disable": True}, "role": {"mode": "primary", "prompt": setup.system}},
        "permission": {"*": "deny", f"{TOOL_SERVER}_*": "allow", **(draft_tools if setup.has_draft else {})},
        "experimental": {"mcp_timeout": _A_DAY_MS},
    }


def _opencode_limits(model: ModelChoice) -> dict[str, int]:
    context = model.context_tokens or _USUAL_CONTEXT_TOKENS
    return {"context": context, "output": min(context // 4, 32_000)}


CLAUDE = Profile(
    "claude",
    ["claude-agent-acp"],
    "Install Node 22 or later, then `npm install -g @agentclientprotocol/claude-agent-acp`.",
    providers=["anthropic"],
    variables=_claude_variables,
    session_options=_claude_options,
    mode="default",  # it starts in `auto`, which asks a model about each command
)
OPENCODE = Profile(
    "opencode",
    ["opencode", "acp"],
    "Install it with `npm install -g opencode-ai`.",
    variables=_opencode_variables,
    knows_system_prompt=True,
)
PROFILES = {profile.name: profile for profile in (CLAUDE, OPENCODE)}
