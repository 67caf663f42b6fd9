"""What a report says: its sections as data, from which come the text, the page and the JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import pandas as pd

from jurybox.alignment.findings import Finding, find
from jurybox.alignment.frames import detail_frames
from jurybox.alignment.metrics import Difference, Measured, measured
from jurybox.alignment.ratings import Ratings
from jurybox.stats.agreement import Metric


@dataclass(frozen=True)
class JudgeSection:
    name: str
    ratings: Ratings
    metrics: dict[Metric, Measured]
    findings: list[Finding]
    frames: dict[str, pd.DataFrame]
    left_out: int = 0
    """Labelled rows that have no score from this judge."""

    @classmethod
    def of(cls, name: str, ratings: Ratings, intervals: bool, left_out: int = 0) -> Self:
        return cls(name, ratings, measured(ratings, intervals), find(ratings), detail_frames(ratings), left_out)

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": len(self.ratings.scores),
            "groups": self.ratings.clusters,
            "left_out": self.left_out,
            "summary": [_known(asdict(each)) for each in self.metrics.values()],
            "findings": list(map(asdict, self.findings)),
            **{name: list(map(_known, frame.to_dict("records"))) for name, frame in self.frames.items()},
        }


@dataclass(frozen=True)
class PairSection:
    """Two judges on the rows that both scored."""

    names: tuple[str, str]
    ratings: tuple[Ratings, Ratings]
    differences: dict[Metric, Difference]
    level: float = 0.95

    def as_json(self) -> dict[str, Any]:
        return {
            "first": self.names[0],
            "second": self.names[1],
            "rows": len(self.ratings[0].scores),
            "groups": self.ratings[0].clusters,
            "metrics": [_known(asdict(each)) for each in self.differences.values()],
        }


@dataclass(frozen=True)
class Study:
    """Any number of judges against one set of labels."""

    title: str
    threshold: float
    judges: Sequence[JudgeSection]
    pairs: Sequence[PairSection] = ()
    notes: Sequence[str] = ()
    """How the rows were read, and which were left out."""
    unlabelled: int = 0

    def as_json(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "unlabelled": self.unlabelled,
            "notes": list(self.notes),
            "judges": {judge.name: judge.as_json() for judge in self.judges},
            "comparisons": [pair.as_json() for pair in self.pairs],
        }


def _known(record: dict[Any, Any]) -> dict[str, Any]:
    return {key: None if value == "" or pd.isna(value) else value for key, value in record.items()}
