"""Compare two runs: the second less the first."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from jurybox.analysis.change import RubricPair
from jurybox.analysis.change_details import compare_rubric, passes_in
from jurybox.analysis.compared_run import ComparedAnswer, ComparedRubric, ComparedRun, with_trust_from
from jurybox.analysis.pairing import pairing_with
from jurybox.analysis.schema import BothRuns, ComparisonSummary, SharedCases, Shift
from jurybox.analysis.target import simulator_in
from jurybox.analysis.traffic.shifts import shifts
from jurybox.analysis.traffic.unpaired import can_pair
from jurybox.errors import JuryboxError, NotFound
from jurybox.project.project import Project
from jurybox.results.run_results import load_results
from jurybox.stats.intervals import Floats
from jurybox.store.rows.run_index import RunIndex
from jurybox.store.runs import Run, check_comparable
from jurybox.text import count, percent, shorten


def run_title(name: str) -> str:
    """Of a run's number, or of an exported file's name."""
    return f"run {name}" if name.isdecimal() else name


class Comparison:
    def __init__(self, first: ComparedRun, second: ComparedRun) -> None:
        if first.stored and second.stored and first.name == second.name:
            raise JuryboxError(f"That compares run {first.name} with itself. Name two runs.")
        check_comparable(*(each.stored.run for each in (first, second) if each.stored))
        runs, self._trust_notes = [first, second], list[str]()
        later = int(first.started <= second.started)
        if (stored := runs[later].stored) and not runs[1 - later].stored:
            stored, self._trust_notes = with_trust_from(stored, runs[1 - later])
            runs[later] = ComparedRun.of(stored)
        self.runs, self.earlier, self.later = runs, runs[1 - later], runs[later]
        self.pairing = pairing_with(second.run_index, first.run_index)
        self.is_paired = can_pair(first.run_index, second.run_index)

        definitions = {each.name: each for each in self.later.run_index.run.pins.spec.rubrics}
        if unknown := [name for name in self.later.rubrics if name not in definitions]:
            raise JuryboxError(
                f"{self.later.name} was judged on another `{unknown[0]}` rubric than any that this project has. "
                "Compare it in the project that exported it."
            )
        self.pairs: dict[str, RubricPair] = {}
        for name, rubric in definitions.items():
            before, after = (each.rubrics.get(name, ComparedRubric(rubric.version)) for each in runs)
            indexes = first.run_index, second.run_index
            self.pairs[name] = RubricPair(rubric, indexes, (before, after), later, len(definitions))

    @classmethod
    def of_runs(cls, project: Project, first: Run, second: Run) -> "Comparison":
        return cls(*(ComparedRun.of(load_results(project, run)) for run in (first, second)))

    @cached_property
    def summary(self) -> ComparisonSummary:
        pairing, stored = self.pairing, [each.stored for each in self.runs]
        spent = [each.project.run_indexes.spending(each.run) if each else None for each in stored]
        return ComparisonSummary(
            first=self.runs[0].name,
            second=self.runs[1].name,
            targets=(self.runs[0].target, self.runs[1].target),
            cases=SharedCases(shared=len(pairing.keys), added=pairing.added, removed=pairing.removed),
            paired=self.is_paired,
            shifts=self._shifts,
            rubrics={name: compare_rubric(pair) for name, pair in self.pairs.items()},
            median_latency=_both(*(each.run_index.median_latency() for each in self.runs)),
            target_cost=_both(*(each.target_cost if each else None for each in spent)),
            cost=_both(*(each.usage.cost if each else None for each in spent)),
            can_rejudge=all(stored) and any(map(_lacks_verdicts, filter(_jury_differs, self.pairs.values()))),
            notes=[*self._trust_notes, *self._notes()],
        )

    def positions(self, key: str, rubric: str) -> tuple[int, int]:
        """Of the answer that stands for a main case in each run: the first repeat that fares as most of them do."""
        if key not in self.pairing.keys:
            raise NotFound(f"The two runs share no case `{key}`.")
        at = self.pairing.keys.index(key)
        found = []
        for side, passes in zip((self.pairing.before, self.pairing.after), self._passes[rubric], strict=True):
            own = side.repeats(passes)[at]
            mostly_passes = 2 * np.nansum(own) > np.isfinite(own).sum()
            found.append(int(side.firsts[at] + np.argmax(own == 1 if mostly_passes else own < 1)))
        return found[0], found[1]

    def answers(self, key: str, rubric: str) -> tuple[ComparedAnswer, ComparedAnswer]:
        before, after = (run.answer_at(at) for run, at in zip(self.runs, self.positions(key, rubric), strict=True))
        return before, after

    @cached_property
    def _passes(self) -> dict[str, list[Floats]]:
        return {name: [passes_in(pair, side) for side in (0, 1)] for name, pair in self.pairs.items()}

    @cached_property
    def _shifts(self) -> list[Shift]:
        return [] if self.is_paired else list(shifts(*self.runs))

    def _notes(self) -> Iterator[str]:
        earlier, later, pairing = self.earlier, self.later, self.pairing
        if not self.is_paired:
            yield "The runs have different cases, so a change may come from the questions or from the application."
            for shift in self._shifts:
                yield (
                    f"The mix of {shift.tag} has shifted: “{shorten(shift.value, 60)}” went from "
                    f"{percent(shift.before)} to {percent(shift.after)} of the answers."
                )
        elif pairing.added or pairing.removed:
            yield (
                f"Only the {count(len(pairing.keys), 'case')} that are the same in both runs are compared. "
                f"The others are left out: {pairing.added:,} added and {pairing.removed:,} removed."
            )
        for name, pair in self.pairs.items():
            if _jury_differs(pair):
                what = (
                    "is new"
                    if name not in earlier.rubrics
                    else f"has other {'criteria' if pair.is_reworded else 'judges'}"
                )
                used = f"It is compared by {', '.join(pair.voters)}." if pair.voters else "No judge has judged both."
                yield f"{name} {what} in {run_title(later.name)}. {used}"
        if gone := [name for name in earlier.rubrics if name not in self.pairs]:
            yield f"Not compared, being in {run_title(earlier.name)} only: {', '.join(gone)}."
        for each in (each for each in self.runs if each.lacks_sample):
            yield f"{each.name} was written by an older Jurybox, so its labels correct nothing. Export it again."
        simulators = [simulator_in(each.target) for each in (earlier, later)]
        if simulators[0] != simulators[1]:
            before, after = (f"were simulated by {each}" if each else "were not simulated" for each in simulators)
            yield (
                f"The users of {run_title(earlier.name)} {before}. Those of {run_title(later.name)} {after}. "
                "A difference may come from the users, and not from the application."
            )
        then, now = (set(each.run_index.run.pins.documents) for each in (earlier, later))
        if then and now and then != now:
            yield "The documents differ, and each run's answers were checked against its own."
        is_searched = any(each.run_index.run.pins.spec.search for each in self.runs)
        if is_searched and (moved := _with_other_evidence(earlier.run_index, later.run_index)):
            yield (
                f"The search found other passages for {count(moved, 'unchanged answer')}. "
                "A difference may come from those, and not from the application."
            )


def _with_other_evidence(earlier: RunIndex, later: RunIndex) -> int:
    """How many of the later run's answers the earlier run had too, with other passages."""
    before = {each.content_key: each.evidence for each in earlier.entries if each.evidence}
    return sum(before.get(each.content_key, each.evidence) != each.evidence for each in later.entries if each.evidence)


def _jury_differs(pair: RubricPair) -> bool:
    earlier, later = pair.sides[1 - pair.later], pair.sides[pair.later]
    return any(earlier.judges.get(name) != later.judges[name] for name in later.voters)


def _lacks_verdicts(pair: RubricPair) -> bool:
    """Whether the later run's judges have answers of the earlier one still to judge."""
    table = pair.tables[1 - pair.later]
    return bool(np.isnan(table.scores[table.answered]).any())


def _both(first: float | None, second: float | None) -> BothRuns:
    return BothRuns(first=first, second=second)
