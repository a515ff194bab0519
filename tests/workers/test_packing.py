"""A job or a result arrives as it was sent."""

import pytest

from devloop.api import EnvironmentFault, Playback
from devloop.records.integration.cases import Screenshot
from devloop.records.proof.checks import CheckJob
from devloop.records.proof.recipe import Environment, Recipe
from devloop.workers.packing import pack, unpack
from devloop.workers.protocol import Reply, Request, RunJob
from tests.workers.temporal import printing


@pytest.mark.parametrize(("content", "text"), [(b"", ""), (bytes(range(256)), '\0"\\\n牛乳\U0001f95b')])
def test_any_bytes_and_any_text_survive(content, text):
    playback = Playback(cases=[], screenshots=[Screenshot(case="a", page=text, png=content)], process_log=text)

    for result in (playback, printing(text, content)):
        assert unpack(pack(reply := Reply(worker="a", result=result)), Reply) == reply


def test_a_test_file_whose_name_is_not_utf_8_survives():
    recipe = Recipe(environments=[Environment(test="true")], source="written")
    job = CheckJob(base="a" * 40, commit="b" * 40, recipe=recipe, only=["tests/caf\udce9.py"])
    request = Request(wanted=RunJob(repository="0" * 16, base=f"{job.base}-{job.base}", job=job))

    assert unpack(pack(request), Request) == request


def test_a_result_past_the_limit_is_refused_with_both_sizes():
    with pytest.raises(EnvironmentFault, match=r"3 MiB of files .* limit is 2 MiB"):
        pack(printing("a" * 3 * 2**20), max_bytes=2 * 2**20)
