"""Compare two runs: the second less the first."""

from functools import cached_property
from typing import Any

import numpy as np

from jurybox.calls.budget import Budget
from jurybox.calls.shared import Shared
from jurybox.calls.waiting import wait_for
from jurybox.errors import JuryboxError, NotFound
from jurybox.progress import Progress
from jurybox.spec.project import MAIN_SET
from jurybox.store.rows import Slot
from jurybox.store.runs import Run
from jurybox.targets.recorded import RecordedOutputs
from jurybox.text import count
from jurybox.workflow.backlog import backlog_of
from jurybox.workflow.changes import pairing_with
from jurybox.workflow.comparing.rubrics import RubricChange
from jurybox.workflow.endpoints import Endpoints
from jurybox.workflow.engine import Engine, announce
from jurybox.workflow.knowledge import open_index
from jurybox.workflow.project import Project
from jurybox.workflow.results import Results, load_results
from jurybox.workflow.seats import open_judges, seat_judges


class Comparison:
    def __init__(self, project: Project, first: Run, second: Run) -> None:
        if first.number == second.number:
            raise JuryboxError(f"That compares run {first.number} with itself. Name two runs.")
        self.runs: tuple[Results, Results] = load_results(project, first), load_results(project, second)
        self.pairing = pairing_with(self.runs[1].outline, self.runs[0].outline)
        self._earlier, self._later = sorted(self.runs, key=lambda each: each.run.number)
        self.changes = {
            each.rubric.name: RubricChange(*(run.with_rubric(each.rubric) for run in self.runs))
            for each in self._later.rubrics
        }

    @property
    def can_rejudge(self) -> bool:
        """Whether the later run's judges have answers of the earlier one still to judge."""
        tallies = (each.tallies[self.runs[1] is self._earlier] for each in self.changes.values() if each.jury_differs)
        return any(np.isnan(each.scores[each.answered]).any() for each in tallies)

    @cached_property
    def figures(self) -> dict[str, Any]:
        pairing, spent = self.pairing, [each.project.outlines.spending(each.run) for each in self.runs]
        latencies = [_median_latency(each) for each in self.runs]
        return {
            "first": str(self.runs[0].run.number),
            "second": str(self.runs[1].run.number),
            "cases": {"shared": len(pairing.keys), "added": pairing.added, "removed": pairing.removed},
            "rubrics": {name: each.figures() for name, each in self.changes.items()},
            "median_latency": _both(latencies),
            "target_cost": _both([each.target_cost for each in spent]),
            "cost": _both([each.usage.cost for each in spent]),
            "can_rejudge": self.can_rejudge,
            "notes": self._notes(),
        }

    def answers(self, key: str) -> list[tuple[int, Slot]]:
        """A main case's first answer in each run, with its position."""
        if key not in self.pairing.keys:
            raise NotFound(f"The two runs share no case `{key}`.")
        at, sides = self.pairing.keys.index(key), (self.pairing.before, self.pairing.after)
        return [next(run.slots([int(side.firsts[at])])) for run, side in zip(self.runs, sides, strict=True)]

    def _notes(self) -> list[str]:
        earlier, later, pairing, notes = self._earlier.run, self._later.run, self.pairing, []
        if pairing.added or pairing.removed:
            notes.append(
                f"The cases differ: {pairing.added:,} added and {pairing.removed:,} removed, counting an edited one as "
                f"both. Only the {count(len(pairing.keys), 'case')} that the runs share are compared."
            )
        for name, change in self.changes.items():
            what = (
                "is new"
                if name not in earlier.pins.judges
                else "has other criteria"
                if change.is_reworded
                else "has other judges"
            )
            if change.jury_differs:
                used = (
                    f"It is compared by {', '.join(change.voters)}." if change.voters else "No judge has judged both."
                )
                notes.append(f"{name} {what} in run {later.number}. {used}")
        if gone := [name for name in earlier.pins.judges if name not in self.changes]:
            notes.append(f"Not compared, being in run {earlier.number} only: {', '.join(gone)}.")
        if earlier.pins.documents and later.pins.documents and set(earlier.pins.documents) != set(later.pins.documents):
            notes.append("The documents differ, and each run's answers were checked against its own.")
        return notes


def rejudge(project: Project, first: Run, second: Run, max_cost: float | None, progress: Progress) -> list[str]:
    """Put the later run's judges to the earlier run's answers. Its own results stay as they are. Returns any stops."""
    earlier, later = sorted((first, second), key=lambda run: run.number)

    async def work() -> list[str]:
        shared = Shared(project.secrets(), Budget(project.spec.max_cost if max_cost is None else max_cost))
        async with shared.closing:
            endpoints = Endpoints(project.spec.model_copy(update={"target": None}), shared)
            pinned = {version for judges in later.pins.judges.values() for version in judges.values()}
            seats = [each for each in seat_judges(project, endpoints) if each.version in pinned]
            if len({each.version for each in seats}) < len(pinned):
                raise JuryboxError(
                    f"The judges have changed since run {later.number}. First: jurybox run --resume {later.number}"
                )
            open_judges(seats)
            documents = (earlier.pins.documents or later.pins.documents) * any(
                each.rubric.checks_claims for each in seats
            )
            engine = Engine(
                project.rows, RecordedOutputs(), seats, open_index(project, documents, progress), endpoints, progress
            )
            backlog = backlog_of(project.outlines.load(earlier), pinned, answered_only=True)
            announce(progress, backlog)
            await engine.fill(earlier, backlog.cases, answered_only=True)
            return engine.stops

    return wait_for(work())


def _median_latency(results: Results) -> float | None:
    entries = (results.outline.entries[at] for at in results.outline.sets[MAIN_SET])
    latencies = [each.latency for each in entries if each.latency is not None]
    return float(np.median(latencies)) if latencies else None


def _both(values: list[float | None]) -> dict[str, float | None]:
    return dict(zip(("first", "second"), values, strict=True))
