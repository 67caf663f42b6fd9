"""What `jurybox improve --json` prints. Users' programs read these fields: add to them, and change none."""

from typing import Literal

from pydantic import Field

from jurybox.analysis.schema import ComparisonSummary
from jurybox.results.schema import Direction, Result, UsageTotals
from jurybox.store.tunings import Split


class SearchUsage(UsageTotals):
    cached: int = Field(0, exclude=True)
    """A search reads its own verdicts back in every round, so it does not count them."""


class ImprovementBudget(Result):
    dry_run: bool = True
    cases: dict[Split, int]
    rounds: int
    answers: int
    """The most that the application will be asked for."""
    usage: SearchUsage
    notes: list[str]


class DraftResult(Result):
    name: str
    idea: str
    prompt: str
    gain: float | None
    """By the judges, on the validation cases. It helped to choose the winner, so it overstates the winner's gain."""
    rejected: str | None


class Improvement(Result):
    rubric: str
    stage: Literal["search", "freeze", "test"]
    """The last that has begun."""
    verdict: Direction | None
    """It is `worse` if any rubric fell, and null while the search or the test is unfinished."""
    corrected: bool
    """Whether reviewers' labels correct the change. Otherwise it is only what the judges prefer."""
    difference: float | None
    low: float | None
    high: float | None
    only_judges_gained: bool
    """The judges saw a gain, and the labels show that reviewers would see less."""
    target_changed: bool
    """Since the final test, in anything but its prompt, such as its model."""
    winner: str | None
    prompt: str | None
    original: str
    runs: list[str]
    """The original's run on the held-out cases, and then the winner's."""
    comparison: ComparisonSummary | None
    splits: dict[Split, list[str]]
    spent: int
    candidates: list[DraftResult]
    adopted: bool
    errors: int
    usage: SearchUsage
    """Of the search. The two runs have their own."""
    stopped: list[str]
    notes: list[str]
