"""What targets and judges produce, as the store keeps it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from jurybox.errors import Cause

ClaimLabel = Literal["supported", "contradicted", "unsupported", "common sense", "not a claim"]


@dataclass(frozen=True)
class Failure:
    cause: Cause
    message: str
    raw: str | None = None

    def __str__(self) -> str:
        return f"{self.cause}: {self.message}"


@dataclass(frozen=True)
class Answer:
    output: str
    context: list[str] = field(default_factory=list)
    latency: float | None = None
    """Seconds that the successful call took. A recorded output has none."""


@dataclass(frozen=True)
class ClaimVerdict:
    start: int
    end: int
    label: ClaimLabel
    score: float
    """From 0 to 1, higher is better."""
    reason: str = ""
    quote: str | None = None
    passage: int | None = None
    """The position in the evidence of the passage that holds the quote."""
    quote_dropped: bool = False
    """The judge gave a quote that is not in the evidence."""

    @property
    def fails(self) -> bool:
        return self.label in ("contradicted", "unsupported")


@dataclass(frozen=True)
class Points:
    """What one component of an additive rubric earned."""

    name: str
    points: float
    most: float
    reason: str


class Brief(NamedTuple):
    """As much of a verdict as scores need."""

    value: str | float
    probability: float | None
    no_claims: bool
    contradicted: bool
    dropped_quotes: int
    detail: str = ""


@dataclass(frozen=True)
class Verdict:
    value: str | float
    """One of the rubric's labels, or a rating on its scale."""
    reason: str
    probability: float | None = None
    """A built-in judge's probability that the answer passes."""
    claims: list[ClaimVerdict] = field(default_factory=list)
    components: list[Points] = field(default_factory=list)
    detail: str = ""
    """A match's classes or fields, as JSON."""

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Verdict":
        claims, components = [ClaimVerdict(**each) for each in content["claims"]], content.get("components", [])
        return cls(**{**content, "claims": claims, "components": [Points(**each) for each in components]})

    def brief(self) -> Brief:
        labels = {claim.label for claim in self.claims}
        dropped = sum(claim.quote_dropped for claim in self.claims)
        no_claims, contradicted = labels == {"not a claim"}, "contradicted" in labels
        return Brief(self.value, self.probability, no_claims, contradicted, dropped, self.detail)
