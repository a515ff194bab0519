"""Defines integration cases, what playing them showed, and the result."""

from typing import Annotated, Self

from pydantic import Field, JsonValue, model_validator

from devloop.records.base import Maybe, Record

IntegrationRunId = Annotated[str, Field(pattern=r"^run-int-\d{8}-\d{4}$")]

MAX_WAIT_S = 60


class Expectation(Record):
    status: int  # of HTTP, or a command's exit code
    json_: Maybe[JsonValue] = Field(default=None, alias="json")
    stdout: Maybe[JsonValue] = None
    text: Maybe[str] = None  # words that the page shows


class CaseStep(Record):
    unit: str = Field(description="That exports the call")
    call: str  # 'POST /api/x?a=1', '$ ' and a shell command, or OPEN, FILL or CLICK and its target
    body: Maybe[JsonValue] = None
    headers: Maybe[dict[str, str]] = None
    expect: Expectation
    within_s: Maybe[int] = Field(
        default=None, gt=0, le=MAX_WAIT_S, description="For background work: repeat it until it matches"
    )

    @property
    def is_command(self) -> bool:
        return self.call.startswith("$ ")

    @property
    def is_on_open_page(self) -> bool:
        return self.call.startswith(("FILL ", "CLICK "))

    @property
    def is_in_browser(self) -> bool:
        return self.is_on_open_page or self.call.startswith("OPEN ")


class Case(Record):
    id: str = Field(pattern=r"^[a-z0-9]+([-_.][a-z0-9]+)*$", max_length=80)
    requirements: list[str] = Field(default_factory=list, description="Ids")
    steps: list[CaseStep] = Field(min_length=1)

    @property
    def units(self) -> list[str]:
        return list(dict.fromkeys(step.unit for step in self.steps))


class SpecCase(Case):
    involves: list[str]

    @model_validator(mode="after")
    def _involves_the_units_of_its_steps(self) -> Self:
        if sorted(self.involves) != sorted(self.units):
            raise ValueError(f"case {self.id}: `involves` must be the units of its steps, each once")
        return self


class IntegrationSpec(Record):
    version: str
    cases: list[SpecCase]

    @classmethod
    def of(cls, version: str, cases: list[Case]) -> Self:
        return cls(version=version, cases=[SpecCase(**dict(case), involves=case.units) for case in cases])


class Observed(Record):
    """Records one step as it was played, and what came back."""

    call: str  # placeholders filled in
    expect: Expectation  # likewise
    status: Maybe[int] = None  # absent if nothing came back
    body: JsonValue = None  # parsed if it is JSON, else the text; a command's output, or a page's words
    error: Maybe[str] = None


class Screenshot(Record):
    """Shows a page as a case left it."""

    case: str
    page: str  # the path of its address
    png: bytes


class PlayedCase(Record):
    id: str
    steps: list[Observed]  # ends early at a step that could not be played
    log: str = ""  # what the release printed meanwhile


class Reread(Record):
    """Holds what one read of the last version's cases answers, before and after an upgrade."""

    case: str
    step: int  # from 1
    on_empty_data: Observed  # by the last version, as are the next
    before: tuple[Observed, Observed]  # on the data that all its cases left, after two starts
    after: Observed  # by the new version, on that data
    log: str = ""  # what the new version printed


class Playback(Record):
    """Is the Integrator's answer. It reports; the engine judges."""

    cases: list[PlayedCase]
    on_old_data: Maybe[list[PlayedCase]] = None  # absent if there is no earlier release, or it stored nothing
    rereads: list[Reread] = Field(default_factory=list)
    screenshots: list[Screenshot] = Field(default_factory=list)
    timed_out: bool = False
    process_log: str = ""


class IntegrationFailure(Record):
    case: str
    failed_step: int  # from 1; 0 if the release did not start
    call: str = ""
    expected: JsonValue = None
    got: JsonValue
    mismatch: str = ""  # in words, where the two differ
    involves: list[str]
    stderr_excerpt: str


class KeptScreenshot(Record):
    """Names a screenshot that is kept in the record."""

    case: str
    page: str
    name: str  # of its file, among those of its run


class IntegrationResult(Record):
    run_id: IntegrationRunId
    ok: bool
    passed: int
    total: int
    commit: str
    timed_out: bool = False
    tried_on_old_data: bool = False
    waived: list[str] = Field(default_factory=list)
    failures: list[IntegrationFailure]
    screenshots: list[KeptScreenshot] = Field(default_factory=list)
    not_varied: list[str] = Field(default_factory=list)  # repaired cases that were played with their own inputs alone
    process_log: str
    duration_ms: int
