import pytest

from devloop.records.state.project import Usage

pytestmark = pytest.mark.extended


async def test_tokens_are_counted_as_the_budget_counts_them(dashboard):
    usage = Usage(requests=1, input_tokens=1000, output_tokens=50, cached_tokens=800).with_cache_at(0.1)
    await dashboard.open()

    counted = await dashboard.page.evaluate(
        """async (usage) => {
            const { sum, tokens } = await import("/static/lib/format.js");
            return [tokens(usage), tokens(sum([usage, usage]))];
        }""",
        usage.model_dump(),
    )

    assert counted == [usage.tokens, (usage + usage).tokens] == [330, 660]
