"""What the API takes and gives."""

from typing import Annotated, Generic, Literal, TypeVar

from fastapi import Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from jurybox.analysis.schema import ComparisonWithPairs
from jurybox.conversations import Turn
from jurybox.records import Origin
from jurybox.results.exported_row import ExportedLabel, ExportedRow
from jurybox.results.schema import RunSummary
from jurybox.store.drafts import DraftStatus
from jurybox.store.jobs import State
from jurybox.text import storable

T = TypeVar("T")
Text = Annotated[str, AfterValidator(storable)]
Offset = Annotated[int, Query(ge=0)]
Limit = Annotated[int, Query(ge=1, le=1_000)]


class StrictInput(BaseModel):
    """A field that is misspelt is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Problem(BaseModel):
    error: str
    version: str | None = Field(None, description="For a conflict: the version that is stored now.")


class Page(BaseModel, Generic[T]):
    total: int
    items: list[T]


class NewProject(StrictInput):
    name: Text
    about: Text = ""
    audience: Text = ""


class Project(BaseModel):
    slug: str
    name: str | None = None
    about: str | None = None
    runs: list[str] = []
    error: str | None = Field(None, description="Why the project cannot be opened.")


class SpecText(StrictInput):
    text: Text = Field(description="jurybox.yaml, with any key that is written out hidden.")
    version: str = Field(
        description="Send back the one that you read. If the spec has changed since, the reply is 409."
    )


class NewTurn(StrictInput):
    role: Literal["user", "assistant", "system"]
    content: Text


class NewCase(StrictInput):
    id: Text | None = Field(None, max_length=200)
    input: Text = Field("", description="It is needed unless there is a `goal`.")
    goal: Text | None = None
    history: list[NewTurn] = []
    reference: Text | None = None
    group: Text | None = None
    tags: dict[Text, Text] = {}
    sets: list[Text] = ["main"]
    status: DraftStatus = "approved"


class CaseChanges(StrictInput):
    version: int | None = Field(None, description="If given, and the case has changed since, the reply is 409.")
    input: Text | None = None
    goal: Text | None = Field(None, description="An empty text removes it.")
    reference: Text | None = Field(None, description="An empty text removes it.")
    tags: dict[Text, Text] | None = Field(None, description="Only those to change. An empty value removes its tag.")
    sets: list[Text] | None = None
    status: DraftStatus | None = None


class Case(BaseModel, extra="allow"):
    """A case also has further fields, which the docs describe."""

    id: str
    status: DraftStatus
    version: int | None = Field(description="Null for a case in one of the spec's files, which is edited there.")
    input: str
    goal: str | None
    history: list[Turn]
    reference: str | None
    tags: dict[str, str]
    sets: list[str]


class RunOrder(StrictInput):
    max_cost: float | None = Field(None, ge=0)


class Job(BaseModel):
    id: int
    state: State
    run: str | None = Field(description="Null until the run's input has been checked.")
    progress: dict[str, dict[str, int | None]] = Field(description="For each step, `done` and `total`.")
    complete: bool | None = Field(description="Once it is done: whether no row failed or is missing.")
    error: str | None
    no_worker: bool = Field(description="It waits, because no worker is running.")


class Run(BaseModel):
    run: str
    started: str
    job: Job | None = Field(description="Its latest job. A run from the command line has none.")


class Results(RunSummary):
    """A run's results, as `jurybox results --json` prints them."""


class ComparisonSummary(ComparisonWithPairs):
    """What `jurybox compare --json` prints."""


class Row(ExportedRow):
    """A line of `jurybox export rows.jsonl`."""

    output_a: str | None = Field(None, exclude_if=lambda output: output is None)
    output_b: str | None = Field(None, exclude_if=lambda output: output is None)
    """These two are in the rows of a pairwise rubric."""


class SampleSize(StrictInput):
    size: int = Field(ge=1, description="A sample grows, and never shrinks.")


class SampleItem(BaseModel):
    """An answer to label. It holds no verdict, so that the label can be blind."""

    case: str
    repeat: int
    input: str
    history: list[Turn]
    output: str
    second_output: str | None = None
    """For a pairwise rubric, `output` is the first answer and this is the second. Label it first, second or tie."""
    messages: list[Turn] = []
    """A conversation's turns, of which `output` is only the last reply. A turn's number is its position, from 1."""
    goal: str | None = None
    reference: str | None
    sources: list[str]
    unsearched: bool = Field(
        False, description="The search for its sources failed, or has not finished. Label it once the run is resumed."
    )
    labelled: bool


class NewLabel(StrictInput):
    case: Text
    repeat: int = 1
    set: Text = "main"
    rubric: Text
    reviewer: Text | None = Field(None, min_length=1, description="Needed where there are no accounts.")
    label: Text | None = Field(description="An outcome, or `cannot judge`. Null takes the reviewer's label back.")
    note: Text = ""
    turn: int | None = Field(None, description="For a conversation that fails, the number of its first wrong turn.")
    origin: Origin = Field(description="Only `sample` labels measure. An override is `picked`.")
    blind: bool = Field(True, description="False if the reviewer had seen the verdicts.")


class Label(ExportedLabel):
    case: str
    repeat: int
    set: str
    rubric: str
