"""A run without its texts: all that scores need, light enough to hold for a hundred thousand answers."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from types import NoneType
from typing import Any

import numpy as np

from jurybox.calls.usage import Usage
from jurybox.conversations import Ending
from jurybox.records import ContentKey, Failure, VerdictSummary
from jurybox.spec.project import MAIN_SET
from jurybox.stats.categorical import Categorical
from jurybox.stats.intervals import Codes
from jurybox.store.rows.totals import Spending
from jurybox.store.runs import Run

Verdicts = Categorical[VerdictSummary | Failure | None]
"""For each position, one judge's verdict or else its last failure."""


@dataclass(slots=True)
class Entry:
    """One repeat of one case in a run, whether or not it has an answer yet."""

    run_case_id: int
    set_name: str
    key: str
    repeat: int
    rank: str
    group: str | None
    tags: dict[str, str]
    case_version: str
    answer: str | None = None
    """A hash of the output, if there is one. The next three are hashes too."""
    context: str | None = None
    evidence: str | None = None
    question_passages: str | None = None
    opening: str = ""
    latency: float | None = None
    failure: Failure | None = None
    ending: Ending | None = None
    answer_id: int | None = None

    @property
    def content_key(self) -> ContentKey:
        return self.case_version, self.answer or ""

    @property
    def logged_row(self) -> tuple[str, ContentKey, str | None]:
        """It tells a row of traffic from the same question and answer at another time."""
        return self.key, self.content_key, self.tags.get("time")

    @property
    def cluster(self) -> str:
        """Repeats of a case, and cases of a group, are not independent."""
        return f"group {self.group}" if self.group else f"case {self.key}"


@dataclass(frozen=True)
class RunState:
    """How far a run has got, in rows. It is worked out from them, so it is true however the run was started."""

    rows: int
    judged: int
    """Those with every judge's verdict."""
    failed: int
    """Those that have been tried in full, and have an error."""

    @property
    def waiting(self) -> int:
        return self.rows - self.judged - self.failed

    @property
    def complete(self) -> bool:
        return self.judged == self.rows


@dataclass(frozen=True, eq=False)
class RunIndex:
    """Other modules refer to an answer by its position in `entries`."""

    run: Run
    entries: list[Entry]
    verdicts: dict[str, Verdicts]
    """By judge version."""
    spending: Spending = field(default_factory=lambda: Spending(Usage(), 0, 0, None))
    cache: dict[object, Any] = field(default_factory=dict)
    """Results that were computed from this index."""

    def verdicts_by(self, version: str) -> Verdicts:
        return self.verdicts.get(version) or Categorical.full(len(self.entries), None)

    @cached_property
    def sets(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {MAIN_SET: []}
        for position, entry in enumerate(self.entries):
            positions.setdefault(entry.set_name, []).append(position)
        return positions

    @cached_property
    def ranked(self) -> list[int]:
        """The order of the sample: each main case's first answer, by rank."""
        entries = self.entries
        firsts = [position for position in self.sets[MAIN_SET] if entries[position].repeat == 1]
        ranks = np.array([entries[position].rank for position in firsts], "S")
        return list(np.array(firsts, np.intp)[ranks.argsort(kind="stable")].tolist())

    @cached_property
    def clusters(self) -> Codes:
        """A number for each position's `Entry.cluster`. It spares making that text for cases that have no group."""
        return Categorical.of([(each.cluster,) if each.group else each.key for each in self.entries]).codes

    def every_repeat(self, cases: int | None = None) -> list[int]:
        """Every answer to the first cases in rank order, or to all. The first repeats come first."""
        positions = (first + later for later in range(self.run.pins.repeats) for first in self.ranked[:cases])
        return [position for position in positions if self.entries[position].answer]

    @cached_property
    def state(self) -> RunState:
        versions = {version for judges in self.run.pins.judges.values() for version in judges.values()}
        unanswered = Categorical([NoneType, Failure], [each.failure is not None for each in self.entries])
        columns = [unanswered, *(self.verdicts_by(version).map(type) for version in versions)]
        judged = failed = 0
        for (answer, *results), times in Categorical.zipped(columns, len(self.entries)).counts().items():
            if all(each is VerdictSummary for each in results):
                judged += times
            elif answer is Failure or NoneType not in results:
                failed += times
        return RunState(len(self.entries), judged, failed)

    def median_latency(self, set_name: str = MAIN_SET) -> float | None:
        latencies = [latency for at in self.sets[set_name] if (latency := self.entries[at].latency) is not None]
        return median(latencies) if latencies else None

    @cached_property
    def places(self) -> dict[tuple[str, str, int], int]:
        return {(entry.set_name, entry.key, entry.repeat): position for position, entry in enumerate(self.entries)}

    def with_content(self, content_key: ContentKey) -> list[int]:
        """The positions that have this answer to this version of a case."""
        hashes, positions = self._by_hash
        start, end = (hashes.searchsorted(hash(content_key), side) for side in ("left", "right"))
        return sorted(at for at in positions[start:end].tolist() if self.entries[at].content_key == content_key)

    @cached_property
    def _by_hash(self) -> tuple[np.ndarray, np.ndarray]:
        """Sorted hashes with their positions. A dictionary of every answer would take five times as long to make."""
        hashes = np.array([hash(entry.content_key) for entry in self.entries], np.int64)
        positions = hashes.argsort()
        return hashes[positions], positions
