"""Each provider's real SDK, from its usual variables to a role's answer, against a stand-in on loopback.

One process runs them all. It has a fresh home, dummy credentials, and a network of its own with only loopback.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.agents.models.sdk_stand_in import BILLED, CACHED, FRESH, WRITTEN
from tests.support.pythons import HURRY

ROOT = Path(__file__).parents[3]

pytestmark = pytest.mark.extended


@dataclass
class Case:
    model: str
    variables: dict
    path: str
    named: str  # when the key is refused
    effort: str  # in the request's body
    cache_point: str = ""  # likewise, where the provider needs to be told
    is_priced: bool = True


AZURE = {"AZURE_OPENAI_ENDPOINT": "{url}/", "AZURE_OPENAI_API_KEY": "{secret}"}
AWS = {
    "AWS_REGION": "us-east-1",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "{https_url}",
    "AWS_CA_BUNDLE": "{home}/ca.pem",
    "AWS_EC2_METADATA_DISABLED": "true",
}
AWS_KEYS = {"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_SESSION_TOKEN": "{secret}"}
VERTEX = {
    "GOOGLE_APPLICATION_CREDENTIALS": "{home}/account.json",
    "GOOGLE_CLOUD_PROJECT": "shop",
    "GOOGLE_CLOUD_LOCATION": "europe-west4",
    "GOOGLE_VERTEX_BASE_URL": "{url}",
}
BEDROCK = "bedrock:us.anthropic.claude-sonnet-4-6"
AS_CHAT, AS_RESPONSES, AS_CLAUDE = '"reasoning_effort": "low"', '"effort": "low"', '"effort": "low"'
CASES = {
    "azure": Case("azure:gpt-5.2", AZURE, "/openai/v1/chat/completions", "AZURE_OPENAI_API_KEY", AS_CHAT),
    "azure-pasted": Case(
        "azure:ours",
        AZURE | {"AZURE_OPENAI_ENDPOINT": "{url}/openai/deployments/ours/chat/completions?api-version=2025-04-01"},
        "/openai/deployments/ours/chat/completions?api-version=2025-04-01",
        "AZURE_OPENAI_API_KEY",
        AS_CHAT,
        is_priced=False,
    ),
    "azure-responses": Case(
        "azure-responses:gpt-6.2-sol", AZURE, "/openai/v1/responses", "AZURE_OPENAI_API_KEY", AS_RESPONSES
    ),
    "bedrock": Case(
        BEDROCK,
        AWS | {"AWS_BEARER_TOKEN_BEDROCK": "{secret}"},
        "/converse-stream",
        "AWS_BEARER_TOKEN_BEDROCK",
        AS_CLAUDE,
        "cachePoint",
    ),
    "bedrock-signed": Case(BEDROCK, AWS | AWS_KEYS, "/converse-stream", "AWS_ACCESS_KEY_ID", AS_CLAUDE, "cachePoint"),
    "google": Case(
        "google:gemini-3-flash-preview",
        {"GEMINI_API_KEY": "{secret}", "GOOGLE_GEMINI_BASE_URL": "{url}"},
        "/v1beta/models/gemini-3-flash-preview:streamGenerateContent",
        "GEMINI_API_KEY",
        '"LOW"',
    ),
    "vertex": Case(
        "google-cloud:gemini-3-flash-preview",
        VERTEX,
        "/projects/shop/locations/europe-west4/publishers/google/models/gemini-3-flash-preview",
        "GOOGLE_APPLICATION_CREDENTIALS",
        '"LOW"',
    ),
    "openrouter": Case(
        "openrouter:anthropic/claude-sonnet-4.6",
        {"OPENROUTER_API_KEY": "{secret}", "DEVLOOP_MODEL_BASE_URL": "{url}/api/v1"},
        "/api/v1/chat/completions",
        "OPENROUTER_API_KEY",
        '"effort": "low"',
        "cache_control",
    ),
    "ollama": Case(
        "ollama:qwen3:8b",
        {"OLLAMA_API_KEY": "{secret}", "OLLAMA_BASE_URL": "{url}"},
        "/v1/chat/completions",
        "OLLAMA_API_KEY",
        AS_CHAT,
        is_priced=False,
    ),
    "responses": Case(
        "openai-responses:gpt-6.2-sol",
        {"OPENAI_API_KEY": "{secret}", "DEVLOOP_MODEL_BASE_URL": "{url}/v1/responses"},
        "/v1/responses",
        "OPENAI_API_KEY",
        AS_RESPONSES,
    ),
    "anthropic": Case(
        "anthropic:claude-sonnet-5-5",
        {"ANTHROPIC_API_KEY": "{secret}", "DEVLOOP_MODEL_BASE_URL": "{url}"},
        "/v1/messages",
        "ANTHROPIC_API_KEY",
        AS_CLAUDE,
        "cache_control",
    ),
    "gateway": Case(
        "gateway/openai-chat:gpt-5.2",
        {"PYDANTIC_AI_GATEWAY_API_KEY": "{secret}", "PYDANTIC_AI_GATEWAY_BASE_URL": "{url}"},
        "/chat/completions",
        "PYDANTIC_AI_GATEWAY_API_KEY",
        AS_CHAT,
    ),
    "together": Case(
        "together:ours",
        {"TOGETHER_API_KEY": "{secret}", "DEVLOOP_MODEL_BASE_URL": "{url}/v1"},
        "/v1/chat/completions",
        "TOGETHER_API_KEY",
        AS_CHAT,
        is_priced=False,
    ),
}


def trial(cases, home):
    given = {name: case.variables | {"DEVLOOP_MODEL": case.model} for name, case in cases.items()}
    cut_off = [shutil.which("bwrap"), "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]
    ended = subprocess.run(
        [*cut_off, sys.executable, "-m", "tests.agents.models.sdk_trial"],
        input=json.dumps(given),
        env={"HOME": str(home), "PATH": str(Path(shutil.which("git")).parent), "PYTHONPATH": f"{ROOT}:{HURRY.parent}"},
        cwd=home,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def check(case, result):
    assert (result["outcome"], result["warnings"]) == ("question", []), result["told"]
    assert "In which language?" in result["told"]

    [call], seen = result["calls"], result["seen"]
    failed, broken, *answered = call["exchanges"]
    assert len(seen) == len(call["exchanges"]) == 4, "the SDK asked again by itself"
    assert all(case.path in each["url"] and result["secret"] in each["signed"] for each in seen), seen[0]["url"]
    body = json.dumps(seen[-1]["body"])
    assert [text for text in (case.effort, case.cache_point, "wrong") if text not in body] == []
    assert "/responses" not in case.path or seen[-1]["body"]["store"] is False

    assert (failed["usage"], broken["usage"]["estimated_requests"]) == (None, 1)
    assert "No capacity" in failed["failure"]
    for usage in (exchange["usage"] for exchange in answered):
        counts = [usage[name] for name in ("input_tokens", "cached_tokens", "output_tokens", "estimated_requests")]
        assert counts == [FRESH + CACHED, CACHED, WRITTEN, 0]
        assert (usage["cost_usd"] > 0) == case.is_priced
        assert (usage["cost_usd"] == BILLED) == case.model.startswith("openrouter")
    assert result["usage"] == call["usage"]

    outcome, told, tokens = result["refused"]
    assert (outcome, tokens) == ("provider", 0)
    assert f"The key in {case.named} was refused" in told
    assert result["leaked"] == []


def test_each_sdk_gets_an_answer_counts_it_names_a_refused_key_and_leaks_nothing(tmp_path, subtests):
    for name, result in trial(CASES, tmp_path).items():
        with subtests.test(name):
            check(CASES[name], result)
