"""What one model request took: as reported or, failing that, as estimated."""

from collections.abc import Sequence

from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from devloop.agents.choice import ModelChoice
from devloop.records.project import Usage

BYTES_PER_TOKEN = 4


def usage_of(
    choice: ModelChoice, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition], reply: ModelResponse | None
) -> Usage:
    """`reply` is as much as arrived."""
    reported = reply.usage if reply else RequestUsage()
    whole = reply is not None and reply.state == "complete" and reported.total_tokens > 0
    counted = reported if whole else _estimate(reported, messages, tools, reply)
    return priced(choice, counted, estimated=not whole)


def priced(choice: ModelChoice, counted: RequestUsage, *, estimated: bool) -> Usage:
    cost = _cost(choice, counted)
    return Usage(
        requests=1,
        input_tokens=counted.input_tokens,
        output_tokens=counted.output_tokens,
        cached_tokens=counted.cache_read_tokens,
        cost_usd=cost or 0,
        unpriced_requests=int(cost is None),
        estimated_requests=int(estimated),
    )


def estimated_tokens(messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition]) -> int:
    offered = (f"{tool.description} {tool.parameters_json_schema}" for tool in tools)
    return _tokens("".join([*map(_text, messages), *offered]))


def _estimate(
    reported: RequestUsage,
    messages: Sequence[ModelMessage],
    tools: Sequence[ToolDefinition],
    reply: ModelResponse | None,
) -> RequestUsage:
    return RequestUsage(
        input_tokens=reported.input_tokens or estimated_tokens(messages, tools),
        cache_read_tokens=reported.cache_read_tokens,
        cache_write_tokens=reported.cache_write_tokens,
        output_tokens=max(reported.output_tokens, _tokens(_text(reply)) if reply else 0),
    )


def _text(message: ModelMessage) -> str:
    return "".join(
        str(part.args if isinstance(part, ToolCallPart) else getattr(part, "content", "")) for part in message.parts
    )


def _tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN


def _cost(choice: ModelChoice, usage: RequestUsage) -> float | None:
    reply = ModelResponse(
        parts=[], usage=usage, model_name=choice.name, provider_name=choice.provider, provider_url=choice.base_url
    )
    try:
        return float(reply.cost().total_price)
    except (LookupError, ValueError):  # an unknown model, or counts that contradict each other
        return None
