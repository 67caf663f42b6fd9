"""Set the same cases of two runs side by side. A case's repeats are averaged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jurybox.caching import cached_on_owner
from jurybox.results.verdict_table import VerdictTable
from jurybox.spec.project import MAIN_SET
from jurybox.stats.intervals import Codes, Floats, cluster_codes
from jurybox.store.rows.run_index import RunIndex

CaseKey = tuple[str, str]
"""Its id and its version: an edited case is another case."""


@cached_on_owner
def cases_of(run_index: RunIndex, set_name: str) -> dict[CaseKey, int]:
    """The position of each one's first answer. Its repeats follow."""
    entries = ((at, run_index.entries[at]) for at in run_index.sets.get(set_name, []))
    return {(entry.key, entry.case_version): at for at, entry in entries if entry.repeat == 1}


@dataclass(frozen=True)
class RunCases:
    """The shared cases as one of the two runs has them. `firsts` is the position of each one's first answer."""

    run_index: RunIndex
    firsts: Codes

    def repeats(self, values: Floats) -> Floats:
        """From a value for each position to a row for each case."""
        return np.take(values, self.firsts[:, None] + np.arange(self.run_index.run.pins.repeats), axis=0)

    def answers(self) -> Iterator[set[str | None]]:
        """The hashes of each case's answers."""
        entries, repeats = self.run_index.entries, self.run_index.run.pins.repeats
        return ({each.answer for each in entries[at : at + repeats]} for at in self.firsts.tolist())

    def means(self, values: Floats) -> Floats:
        rows = self.repeats(values)
        with np.errstate(invalid="ignore"):  # 0/0 is NaN: the case has no value.
            return np.asarray(np.nansum(rows, axis=1) / np.isfinite(rows).sum(axis=1))


@dataclass(frozen=True)
class Pairing:
    before: RunCases
    after: RunCases
    keys: list[str]
    added: int
    removed: int

    @classmethod
    def of(cls, before: RunIndex, after: RunIndex, set_name: str = MAIN_SET) -> "Pairing":
        """A set's case that the first run had only in its main set is paired with that."""
        old, new = cases_of(before, MAIN_SET) | cases_of(before, set_name), cases_of(after, set_name)
        shared = [case for case in new if case in old]
        sides = (
            RunCases(run, np.array([places[case] for case in shared], np.intp))
            for run, places in ((before, old), (after, new))
        )
        removed = sum(case not in new for case in cases_of(before, set_name))
        return cls(next(sides), next(sides), [key for key, _ in shared], len(new) - len(shared), removed)

    @cached_property
    def codes(self) -> Codes:
        return cluster_codes(self.after.run_index.entries[at].cluster for at in self.after.firsts.tolist())

    def like_for_like(
        self, tables: Sequence[VerdictTable], voters: Sequence[str], values: Sequence[Floats]
    ) -> tuple[Floats, Floats]:
        """Each case's mean value in each run, or NaN where it lacks a judge that the other run has.

        Otherwise a strict judge's outage would look like an improvement.
        """
        columns, sides = [list(tables[1].versions).index(name) for name in voters], (self.before, self.after)
        old, new = (
            np.isfinite(side.repeats(table.scores)[:, :, columns]).mean(axis=1)
            for side, table in zip(sides, tables, strict=True)
        )
        # A repeat that no judge has scored lowers every judge's share alike, and is no outage.
        old, new = (each / np.maximum(each.max(axis=1, keepdims=True, initial=0), 1e-9) for each in (old, new))
        was, now = (side.means(each) for side, each in zip(sides, values, strict=True))
        return np.where((old < new).any(axis=1), np.nan, was), np.where((new < old).any(axis=1), np.nan, now)


@cached_on_owner
def pairing_with(after: RunIndex, before: RunIndex) -> Pairing:
    """Of their main sets."""
    return Pairing.of(before, after)
