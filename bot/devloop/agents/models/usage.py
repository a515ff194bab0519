"""Counts what one model request took: as reported or, failing that, as estimated."""

from collections.abc import Sequence

from pydantic_ai.messages import BinaryContent, ModelMessage, ModelResponse, ToolCallPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from devloop.agents.models.choice import ModelChoice, Price
from devloop.records.state.project import USUAL_CACHE_SHARE, Usage

BYTES_PER_TOKEN = 4
_TOKENS_PER_IMAGE = 1600  # about what Claude counts for a screenshot
_THOUGHT_TOKENS_PER_S = 50  # a guess at hosted models' speed: they hide their thinking, and count it only at the end


def usage_of(
    choice: ModelChoice, reported: RequestUsage, is_whole: bool, sent: int, written: int, thinking_s: float
) -> Usage:
    """Prices a request. `sent`, `written` and `thinking_s` stand in for the counts that the provider left out."""
    is_estimated = not (is_whole and reported.total_tokens)
    counted = reported
    if is_estimated:
        counted = RequestUsage(
            input_tokens=reported.input_tokens or sent,
            cache_read_tokens=reported.cache_read_tokens,
            cache_write_tokens=reported.cache_write_tokens,
            output_tokens=max(reported.output_tokens, written, int(thinking_s * _THOUGHT_TOKENS_PER_S)),
        )
    cost = _cost(choice, counted) if choice.price or counted.cost is None else float(counted.cost)
    return Usage(
        requests=1,
        input_tokens=counted.input_tokens,
        output_tokens=counted.output_tokens,
        cached_tokens=counted.cache_read_tokens,
        cost_usd=cost or 0,
        unpriced_requests=int(cost is None),
        estimated_requests=int(is_estimated),
    ).with_cache_at(_cache_share(choice, counted))


def has_price(choice: ModelChoice) -> bool:
    """Says whether the model's requests will have a cost. OpenRouter states each one's."""
    return choice.provider == "openrouter" or _cost(choice, RequestUsage(input_tokens=1)) is not None


def estimated_tokens(messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition]) -> int:
    offered = (f"{tool.description} {tool.parameters_json_schema}" for tool in tools)
    images = [image for message in messages for part in message.parts for image in images_in(part)]
    return tokens_in("".join([*map(_text, messages), *offered])) + len(images) * _TOKENS_PER_IMAGE


def images_in(part: object) -> list[BinaryContent]:
    content = part.content if isinstance(part, UserPromptPart) and not isinstance(part.content, str) else ()
    return [each for each in content if isinstance(each, BinaryContent)]


def words_in(part: UserPromptPart) -> str:
    """Returns a prompt's text, with a mark in place of each image."""
    if isinstance(part.content, str):
        return part.content
    return "\n".join(each if isinstance(each, str) else "[image]" for each in part.content)


def tokens_in(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN


def _text(message: ModelMessage) -> str:
    return "".join(
        words_in(part)
        if isinstance(part, UserPromptPart)
        else str(part.args if isinstance(part, ToolCallPart) else getattr(part, "content", ""))
        for part in message.parts
    )


def _cache_share(choice: ModelChoice, counted: RequestUsage) -> float:
    """Gives the price of a cached token as a share of a fresh one's, in a request of this size."""
    if not counted.cache_read_tokens:
        return 1
    size = counted.input_tokens
    fresh = _cost(choice, RequestUsage(input_tokens=size))
    cached = _cost(choice, RequestUsage(input_tokens=size, cache_read_tokens=size))
    return min(cached / fresh, 1) if fresh and cached is not None else USUAL_CACHE_SHARE


def _cost(choice: ModelChoice, usage: RequestUsage) -> float | None:
    if choice.price:
        return _at(choice.price, usage)
    url = choice.base_url and choice.address
    reply = ModelResponse(parts=[], usage=usage, model_name=choice.name, provider_name=choice.vendor, provider_url=url)
    try:
        return float(reply.cost().total_price)
    except (LookupError, ValueError):  # an unknown model, or counts that contradict each other
        return None


def _at(price: Price, usage: RequestUsage) -> float:
    cached = [(usage.cache_read_tokens, price.cache_read), (usage.cache_write_tokens, price.cache_write)]
    fresh = max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
    counts = [(fresh, price.input), (usage.output_tokens, price.output), *cached]
    return sum(tokens * (price.input if each is None else each) for tokens, each in counts) / 1e6
