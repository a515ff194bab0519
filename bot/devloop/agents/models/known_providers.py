"""Lists pydantic-ai's providers with their usual variables, so that settings can be checked with no SDK imported."""

from dataclasses import dataclass
from typing import Literal

Protocol = Literal["anthropic", "openai"]


@dataclass(frozen=True)
class KnownProvider:
    keys: tuple[str, ...] = ()  # the variables that may hold its key; the first that is set counts
    needs_key: bool = True  # if not, it has other ways to sign in, or needs none
    address: str | None = None  # the variable with its address, if it has none of its own
    sdk: Literal["openai", "anthropic", "google", "other"] = "openai"
    extra: str | None = None  # of DevLoop, which installs its package
    protocol: Protocol | None = None  # if outside agents can use it, what they speak to it
    vendor: str | None = None  # its name in the price list, if that is not its prefix


def _with_key(*keys: str) -> KnownProvider:
    return KnownProvider(keys)


def _with_package(extra: str, *keys: str, needs_key: bool = True) -> KnownProvider:
    return KnownProvider(keys, needs_key, sdk="other", extra=extra)


OPENAI_PREFIXES = ("openai", "openai-chat", "openai-responses")
_OPENAI = KnownProvider(("OPENAI_API_KEY",), protocol="openai", vendor="openai")
_AZURE = KnownProvider(("AZURE_OPENAI_API_KEY",), address="AZURE_OPENAI_ENDPOINT", vendor="azure")
_GOOGLE_KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
_GOOGLE = KnownProvider(_GOOGLE_KEYS, sdk="google", extra="google", vendor="google")
_GATEWAY_KEYS = ("PYDANTIC_AI_GATEWAY_API_KEY", "PAIG_API_KEY")

PROVIDERS: dict[str, KnownProvider] = {
    "anthropic": KnownProvider(("ANTHROPIC_API_KEY",), sdk="anthropic", protocol="anthropic"),
    **dict.fromkeys(OPENAI_PREFIXES, _OPENAI),
    **dict.fromkeys(("azure", "azure-responses"), _AZURE),
    **dict.fromkeys(("google", "google-interactions"), _GOOGLE),
    "google-cloud": KnownProvider(_GOOGLE_KEYS, needs_key=False, sdk="google", extra="google", vendor="google"),
    "bedrock": _with_package("bedrock", "AWS_BEARER_TOKEN_BEDROCK", needs_key=False),
    "bedrock-mantle": KnownProvider(("AWS_BEARER_TOKEN_BEDROCK",), needs_key=False, extra="bedrock"),
    "openrouter": KnownProvider(("OPENROUTER_API_KEY",), protocol="openai"),
    "ollama": KnownProvider(("OLLAMA_API_KEY",), needs_key=False, address="OLLAMA_BASE_URL", protocol="openai"),
    "vllm": KnownProvider(("VLLM_API_KEY",), needs_key=False, address="VLLM_BASE_URL", protocol="openai"),
    "litellm": KnownProvider(("LITELLM_API_KEY",), needs_key=False, address="LITELLM_API_BASE", protocol="openai"),
    "cohere": _with_package("cohere", "CO_API_KEY"),
    "groq": _with_package("groq", "GROQ_API_KEY"),
    "huggingface": _with_package("huggingface", "HF_TOKEN"),
    "mistral": _with_package("mistral", "MISTRAL_API_KEY"),
    "xai": _with_package("xai", "XAI_API_KEY"),
    "alibaba": _with_key("ALIBABA_API_KEY", "DASHSCOPE_API_KEY"),
    "cloudflare": KnownProvider(("CLOUDFLARE_API_TOKEN",), sdk="other"),
    "github-copilot": _with_key("GITHUB_COPILOT_API_KEY", "GITHUB_COPILOT_API_TOKEN", "COPILOT_GITHUB_TOKEN"),
    "heroku": _with_key("HEROKU_INFERENCE_KEY"),
    "snowflake": _with_key("SNOWFLAKE_TOKEN"),
    "vercel": _with_key("VERCEL_AI_GATEWAY_API_KEY", "VERCEL_OIDC_TOKEN"),
    **{
        name: _with_key(f"{name.upper()}_API_KEY")
        for name in (
            *("cerebras", "crusoe", "deepseek", "fireworks", "meta", "moonshotai", "nebius", "otari", "ovhcloud"),
            *("sambanova", "stav", "together", "zai"),
        )
    },
    **dict.fromkeys(("openai-codex", "openai-chatgpt"), KnownProvider(needs_key=False, sdk="other")),
    **{f"gateway/{name}": KnownProvider(_GATEWAY_KEYS, vendor="openai") for name in OPENAI_PREFIXES},
    **{
        f"gateway/{name}": KnownProvider(_GATEWAY_KEYS, sdk="other", extra=extra, vendor=vendor)
        for name, vendor, extra in (
            ("anthropic", "anthropic", None),
            *((name, "google", "google") for name in ("google", "google-cloud")),
            ("bedrock", "bedrock", "bedrock"),
            ("groq", "groq", "groq"),
        )
    },
}

# The module that shows whether an extra is installed.
EXTRA_MODULES = {
    "google": "google.genai",
    "bedrock": "boto3",
    "cohere": "cohere",
    "groq": "groq",
    "huggingface": "huggingface_hub",
    "mistral": "mistralai",
    "xai": "xai_sdk",
}
SECRET_VARIABLES = frozenset(
    {
        *(key for known in PROVIDERS.values() for key in known.keys),
        *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    }
)
# DevLoop hands Anthropic and OpenAI all that they need, so their SDKs are to find nothing more.
_FAMILIES = {name.partition("_")[0] for name in SECRET_VARIABLES} - {"ANTHROPIC", "OPENAI", "GITHUB"} | {"CODEX"}


def is_read_by_an_sdk(variable: str) -> bool:
    return variable.partition("_")[0] in _FAMILIES or variable.startswith(("GITHUB_COPILOT_", "OPENAI_API_VERSION"))
