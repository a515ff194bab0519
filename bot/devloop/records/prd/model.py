"""Defines the PRD as data, and the PM's answers. The site and `PRD.md` are rendered from it."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from devloop.records.base import Maybe, Record, Text
from devloop.records.errors import Rejected

Language = Annotated[str, Field(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$", description="en, zh-CN, ja…")]
Kind = Literal["library", "service", "command", "pages"]
# It is said to the person, and is no chapter of the PRD.
Reply = Annotated[
    str,
    Field(
        description="To the person, on each part that asks something or that you leave out",
        exclude_if=lambda text: not text,
    ),
]
Lines = Annotated[list[str], Field(exclude_if=lambda lines: not lines)]


class Persona(Record):
    name: Text
    need: Text


class Scope(Record):
    included: list[str] = Field(min_length=1)
    excluded: list[str] = Field(default_factory=list)
    to_check: Lines = Field(default_factory=list)  # decisions that the person should see first
    assumptions: list[str] = Field(default_factory=list)  # what else was decided where the request is silent
    cannot_do: list[str] = Field(default_factory=list)  # what was asked for but can't be done here

    @property
    def decisions(self) -> list[str]:
        """Gives all that the PM decided for the person, those to check first."""
        return [*self.to_check, *self.assumptions]


class Term(Record):
    term: Text
    meaning: Text


class Requirement(Record):
    id: str = Field(pattern=r"^R[1-9]\d*$")
    text: Text


class Feature(Record):
    name: Text
    requirements: list[Requirement] = Field(min_length=1)


class Flow(Record):
    name: Text
    steps: list[str] = Field(min_length=1)


class Prototype(Record):
    view: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=40)  # names its page
    title: Text
    example: Text = Field(description="A screen in plain text, or calls with their results")


class PrdDraft(Record):
    """The whole PRD."""

    language: Language
    title: Text
    summary: Text
    # These two choose which guides the Architect is shown. Without `kinds` it is shown all.
    kinds: list[Kind] = Field(
        default_factory=list,
        description="What is to be made. Pages only for use in a browser",
        exclude_if=lambda none: not none,
    )
    stack: Maybe[str] = Field(default=None, description="Only if the request's technology implies one")
    scope: Scope
    features: list[Feature] = Field(min_length=1)
    background: str = ""
    personas: list[Persona] = Field(default_factory=list)
    success_metrics: list[str] = Field(default_factory=list)
    glossary: list[Term] = Field(default_factory=list)
    flows: list[Flow] = Field(default_factory=list)
    prototypes: list[Prototype] = Field(default_factory=list)
    reply: Reply = ""

    @property
    def requirements(self) -> list[Requirement]:
        return [requirement for feature in self.features for requirement in feature.requirements]


class ScopeLines(Record):
    included: list[str] = Field(default_factory=list)
    excluded: list[str] = Field(default_factory=list)
    to_check: Lines = Field(default_factory=list)
    assumptions: list[str] = Field(default_factory=list)
    cannot_do: list[str] = Field(default_factory=list)


class PrdRevision(Record):
    """The feedback changes the product. What you leave out stays; a chapter that you give replaces the old one."""

    change: Text = Field(description="What changes, in one sentence")
    supersedes: list[str] = Field(
        default_factory=list, description="Exact words of the requirement or earlier feedback that no longer hold"
    )
    amended_features: list[Feature] = Field(
        default_factory=list, description="Merged by name: give only their new or reworded requirements"
    )
    added_to_scope: ScopeLines = Field(default_factory=ScopeLines)
    removed: list[str] = Field(default_factory=list, description="Ids of requirements, and whole lines of the scope")
    title: Maybe[Text] = None
    summary: Maybe[Text] = None
    background: Maybe[Text] = None
    personas: Maybe[list[Persona]] = Field(default=None, min_length=1)
    success_metrics: Maybe[list[str]] = Field(default=None, min_length=1)
    glossary: Maybe[list[Term]] = None
    flows: Maybe[list[Flow]] = Field(default=None, min_length=1)
    prototypes: Maybe[list[Prototype]] = Field(default=None, min_length=1)
    reply: Reply = ""
    # A model is offered only the amendments: written out whole, these would be paid for again, and might drift.
    scope: SkipJsonSchema[Maybe[Scope]] = None
    features: SkipJsonSchema[Maybe[list[Feature]]] = Field(default=None, min_length=1)

    def applied_to(self, draft: PrdDraft) -> PrdDraft:
        """Returns the draft with this revision made. Raises Rejected if no requirement or scope would be left."""
        chapters = PrdDraft.model_fields.keys() - {"reply"}
        draft = draft.but(**{name: new for name, new in self if name in chapters and new is not None})
        features = _amended(draft.features, self.amended_features, self.removed)
        scope = {
            name: list(
                dict.fromkeys([*(line for line in getattr(draft.scope, name) if line not in self.removed), *added])
            )
            for name, added in self.added_to_scope
        }
        if not (features and scope["included"]):
            raise Rejected("removed: a PRD needs a requirement, and a line under `included`; keep one of each")
        return draft.but(features=features, scope=Scope.model_validate(scope))


def _amended(features: list[Feature], amendments: list[Feature], removed: list[str]) -> list[Feature]:
    """Merges amendments into the features.

    A reworded requirement keeps its place. A feature with no requirement left is gone.
    """
    given = {each.id: each for feature in amendments for each in feature.requirements}
    known = {each.id for feature in features for each in feature.requirements}
    merged = [(feature.name, [given.get(each.id, each) for each in feature.requirements]) for feature in features]
    for feature in amendments:
        if feature.name not in dict(merged):
            merged.append((feature.name, []))
        dict(merged)[feature.name].extend(each for each in feature.requirements if each.id not in known)
    left = [(name, [each for each in requirements if each.id not in removed]) for name, requirements in merged]
    return [Feature(name=name, requirements=requirements) for name, requirements in left if requirements]


class NoChange(Record):
    """The comment changes nothing: thanks, chat, a question about the project, or a wish that can't be met."""

    reply: str = Field(default="", description="An answer to each thing that it asked, or asked for")


class Answer(Record):
    """The person wants only to know something. Nothing is built, and DevLoop leaves."""

    reply: Text = Field(description="An answer to each question. Say what you don't know")


class Decline(Record):
    """No software is wanted (notes, chat, a task for people), or no part can be done here. DevLoop leaves."""

    reason: Text = Field(description="To the person, for each thing that was asked for")


class Question(Record):
    """Only if nothing can be assumed, or instructions conflict. The project waits."""

    question: Text
    conflict: bool = Field(default=False, description="Instructions conflict")


class Feedback(Record):
    """Holds a person's words, as they wrote them."""

    id: str
    author: str
    text: str
    asked: Maybe[str] = None  # the PM's question that it answers
    edit: bool = False  # it is the whole requirement, as the person rewrote it
    by_role: bool = Field(default=False, exclude_if=lambda by: not by)  # it is a role's objection, and binds nobody

    @property
    def place(self) -> str:
        """Names where it was said, as its id does after an `@`. It is empty for the project's own thread."""
        return self.id.partition("@")[2]


class Superseded(Record):
    words: str
    rev: int  # the revision from which they no longer hold


class Prd(Record):
    """Holds a revision of the PRD, as stored in `prd/prd.json`."""

    rev: int
    content: PrdDraft
    requirement: str
    feedback: list[Feedback] = Field(default_factory=list)
    superseded: list[Superseded] = Field(default_factory=list)
    changed_at: dict[str, int] = Field(default_factory=dict)  # by chapter, requirement or "feedback"; absent means 1
    conflict: Maybe[str] = None

    @property
    def peoples_words(self) -> str:
        return "\n".join([self.requirement, *(feedback.text for feedback in self.feedback)])

    @property
    def latest_requirement(self) -> str:
        """Gives the requirement as the person last rewrote it."""
        return [self.requirement, *(feedback.text for feedback in self.feedback if feedback.edit)][-1]

    @property
    def last_changes(self) -> dict[str, int]:
        """Gives `changed_at`. Format 1 noted only that some requirement changed, so there each counts as changed."""
        if "features" not in self.changed_at or self.changed_at.keys() - {*PrdDraft.model_fields, "feedback"}:
            return self.changed_at
        return self.changed_at | {each.id: self.changed_at["features"] for each in self.content.requirements}

    def revised(self, revision: PrdRevision, feedback: list[Feedback]) -> "Prd":
        rev, content = self.rev + 1, revision.applied_to(self.content)
        feedback = [said for said in feedback if not said.by_role]
        changed = [name for name, value in content if value != getattr(self.content, name)]
        old, new = ({(each.id, each.text) for each in draft.requirements} for draft in (self.content, content))
        changed += sorted(name for name, _ in old ^ new)
        return self.but(
            rev=rev,
            content=content,
            feedback=[*self.feedback, *feedback],
            superseded=[*self.superseded, *(Superseded(words=words, rev=rev) for words in revision.supersedes)],
            changed_at=self.last_changes | dict.fromkeys([*changed, *["feedback"] * bool(feedback)], rev),
            conflict=None,
        )
