"""Measure each judge against the sample's labels, and choose the jury. The bar itself is in `stats/reliability.py`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from jurybox.errors import Cause
from jurybox.pairs import TIE
from jurybox.records import Failure, VerdictSummary
from jurybox.results.labelled_run import LabelledRun, pooled_weights
from jurybox.results.labels import sources_shown
from jurybox.results.vote import Vote
from jurybox.spec.rubrics import Rubric
from jurybox.stats.intervals import cluster_codes
from jurybox.stats.reliability import Reliability, Status, measure_reliability
from jurybox.store.rows.run_index import Entry, RunIndex
from jurybox.store.rows.run_indexes import RunIndexes


@dataclass(frozen=True)
class LabelledAnswer:
    """A labelled answer that judges are tested on."""

    run_index: RunIndex
    position: int
    label: Vote
    weight: float

    @property
    def entry(self) -> Entry:
        return self.run_index.entries[self.position]


def labelled_answers(runs: Sequence[LabelledRun]) -> list[LabelledAnswer]:
    """Every run's sample labels. An answer that runs share counts once, and a tie among reviewers is left out."""
    answers, weights = list[LabelledAnswer](), pooled_weights(runs)
    for run in runs:
        run_index, counted = run.verdict_table.run_index, {each.entry.content_key for each in answers}
        for position in run.sample.measured:
            label, answer = run.reviews[position].measured, run_index.entries[position].content_key
            if label and label.passes is not None and answer not in counted:
                answers.append(LabelledAnswer(run_index, position, label, weights[answer]))
    return answers


def verdicts_on(
    answers: Sequence[LabelledAnswer], rubric: Rubric, version: str, run_indexes: RunIndexes
) -> list[VerdictSummary | None]:
    """A judge's verdict on each. For a judge that was added later, that may come from another run."""
    own = [column[each.position] if (column := each.run_index.verdicts.get(version)) else None for each in answers]
    missing = {
        each.entry.case_version
        for each, found in zip(answers, own, strict=True)
        if not isinstance(found, VerdictSummary)
    }
    elsewhere = {
        (past.content_key, sources_shown(rubric, past)): past.summary
        for past in run_indexes.verdicts_on(missing, version)
    }
    verdicts: list[VerdictSummary | None] = []
    cut_short = set()
    for answer, result in zip(answers, own, strict=True):
        entry, run = answer.entry, answer.run_index.run.number
        # Another file's score for the same answer does not stand in for one that this file lacks.
        is_unscored = isinstance(result, Failure) and result.cause == Cause.NO_SCORE
        borrowed = None if is_unscored else elsewhere.get((entry.content_key, sources_shown(rubric, entry)))
        found = result if isinstance(result, VerdictSummary) else borrowed
        # Stop at the first answer that this judge never saw. Keeping only unchanged answers would bias the sample.
        if found is None and result is None:
            cut_short.add(run)
        verdicts.append(None if run in cut_short else found)
    return verdicts


def judge_reliability(
    answers: Sequence[LabelledAnswer], verdicts: Sequence[VerdictSummary | None], rubric: Rubric, trust: float
) -> Reliability:
    pairs = [(answer, verdict) for answer, verdict in zip(answers, verdicts, strict=True) if verdict]
    judged = np.array([rubric.passes(verdict.value) for _, verdict in pairs], bool)
    labelled = np.array([answer.label.passes for answer, _ in pairs], bool)
    if rubric.pairwise:  # Reviewers had a preference here, so a tie is a miss whichever side they chose.
        judged = np.where([verdict.value == TIE for _, verdict in pairs], ~labelled, judged)
    codes = cluster_codes(answer.entry.cluster for answer, _ in pairs)
    return measure_reliability(judged, labelled, codes, np.array([answer.weight for answer, _ in pairs]), trust)


def choose_jury(statuses: Mapping[str, Status]) -> list[str]:
    """The trusted judges, or while there are none, the unproven ones."""
    trusted, unproven = (
        [name for name, each in statuses.items() if each == status] for status in ("trusted", "unproven")
    )
    return trusted or unproven
