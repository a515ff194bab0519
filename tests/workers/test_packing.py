"""A job or a result arrives as it was sent."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devloop.api import CommandResult, EnvironmentFault, Job, JobResult, Packages, Program, Service
from devloop.records.proof.checks import CheckJob
from devloop.records.proof.recipe import Environment, Recipe
from devloop.workers.packing import pack, unpack
from devloop.workers.protocol import Request, RunChecks

trees = st.dictionaries(st.text() | st.just("outline.json"), st.binary(max_size=40), max_size=4)


@given(trees, trees, st.text())
def test_any_files_and_any_text_survive(files, data, text):
    service = Service(name="api", health="/", argv=[text], env={text: text}, files=files)
    packages = [Packages(stack="python", pins=["a==1"])]
    job = Job(packages=packages, services=[service], driver=Program(argv=[], files=data), data=data, timeout_s=0.5)
    result = JobResult(driver=CommandResult(exit_code=1, output=text), files=files, service_logs={"a": text}, data=data)

    assert unpack(pack(job), Job) == job
    assert unpack(pack(result), JobResult) == result


def test_a_test_file_whose_name_is_not_utf_8_survives():
    recipe = Recipe(environments=[Environment(test="true")], source="written")
    job = CheckJob(base="a" * 40, commit="b" * 40, recipe=recipe, only=["tests/caf\udce9.py"])
    request = Request(wanted=RunChecks(repository="0" * 16, base=f"{job.base}-{job.base}", job=job))

    assert unpack(pack(request), Request) == request


def test_a_file_that_several_programs_have_travels_once():
    program = Program(argv=["true"], files={"noise": random.Random(0).randbytes(100_000)})
    job = Job(packages=[], driver=program, command=program, data=program.files, timeout_s=1)

    assert 100_000 < len(pack(job, max_bytes=100_000)) < 102_000


def test_a_job_past_the_limit_is_refused_with_both_sizes():
    job = Job(packages=[], driver=Program(argv=["true"], files={"big": bytes(3 * 2**20)}), timeout_s=1)

    with pytest.raises(EnvironmentFault, match=r"3 MiB of files .* limit is 2 MiB"):
        pack(job, max_bytes=2 * 2**20)
