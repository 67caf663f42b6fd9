"""Measure each judge against the sample's labels, and choose the jury."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from jurybox.judges.jury import Vote
from jurybox.spec.rubrics import Rubric
from jurybox.stats.intervals import cluster_codes
from jurybox.stats.reliability import Reliability, measure
from jurybox.store.outlines import Entry, Outline, Outlines
from jurybox.store.records import Brief
from jurybox.workflow.measuring import Labelled
from jurybox.workflow.reviews import sources_shown


@dataclass(frozen=True)
class Trial:
    """A labelled answer that judges are tested on."""

    outline: Outline
    position: int
    label: Vote

    @property
    def entry(self) -> Entry:
        return self.outline.entries[self.position]


def pooled_trials(runs: Sequence[Labelled]) -> list[Trial]:
    """Every run's measured rows. An answer that several runs share counts once. Tied reviewers test nobody."""
    trials: list[Trial] = []
    for run in runs:
        outline, counted = run.tally.outline, {each.entry.subject for each in trials}
        for position in run.sample.measured:
            label = run.reviews[position].measured
            if label and label.passes is not None and outline.entries[position].subject not in counted:
                trials.append(Trial(outline, position, label))
    return trials


def verdicts_on(trials: Sequence[Trial], rubric: Rubric, version: str, outlines: Outlines) -> list[Brief | None]:
    """A judge's verdict on each. One that came after the labelled run may have met the same answer in another."""
    own = [column[each.position] if (column := each.outline.verdicts.get(version)) else None for each in trials]
    missing = {each.entry.case_version for each, found in zip(trials, own, strict=True) if not isinstance(found, Brief)}
    elsewhere = {
        (past.subject, sources_shown(rubric, past.evidence, past.context)): past.brief
        for past in outlines.verdicts_on(missing, version)
    }
    verdicts: list[Brief | None] = []
    cut_short = set()
    for trial, result in zip(trials, own, strict=True):
        entry, run = trial.entry, trial.outline.run.number
        borrowed = elsewhere.get((entry.subject, sources_shown(rubric, entry.evidence, entry.context)))
        found = result if isinstance(result, Brief) else borrowed
        # The answers that it has met are those that never changed. Past the first that it has not, they are not random.
        if found is None and result is None:
            cut_short.add(run)
        verdicts.append(None if run in cut_short else found)
    return verdicts


def judge_reliability(
    trials: Sequence[Trial], verdicts: Sequence[Brief | None], rubric: Rubric, trust: float
) -> Reliability:
    pairs = [(trial, verdict) for trial, verdict in zip(trials, verdicts, strict=True) if verdict]
    judged = np.array([rubric.passes(verdict.value) for _, verdict in pairs], bool)
    labelled = np.array([trial.label.passes for trial, _ in pairs], bool)
    return measure(judged, labelled, cluster_codes(trial.entry.cluster for trial, _ in pairs), trust)


def choose_jury(reliabilities: Mapping[str, Reliability]) -> list[str]:
    """The trusted judges, or while there are none, the unproven ones."""
    trusted, unproven = (
        [name for name, each in reliabilities.items() if each.status == status] for status in ("trusted", "unproven")
    )
    return trusted or unproven
