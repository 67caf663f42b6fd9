"""One rubric's part of a run's summary, and which score is its headline."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from jurybox.analysis.change import RubricPair
from jurybox.analysis.compared_run import ComparedRubric
from jurybox.analysis.consistency import consistency_of
from jurybox.analysis.judgings import earlier_judgings
from jurybox.analysis.pairing import pairing_with
from jurybox.analysis.traffic.average import four_week_average
from jurybox.analysis.traffic.drift import drifts
from jurybox.analysis.traffic.unpaired import can_pair
from jurybox.caching import cached_on_owner
from jurybox.records import Failure, VerdictSummary
from jurybox.results.labelled_run import LabelledRun
from jurybox.results.labels import outcomes_of
from jurybox.results.matches import match_scores, tool_counts
from jurybox.results.pair_scores import pair_scores
from jurybox.results.run_results import Results, RubricResults, rubric_results
from jurybox.results.schema import (
    Agreement,
    EarlierScore,
    Estimate,
    JudgeScores,
    RubricScores,
    SampleCounts,
    Score,
    SetScores,
)
from jurybox.results.slices import positions_array, slices
from jurybox.results.verdict_table import VerdictTable
from jurybox.spec.project import MAIN_SET
from jurybox.stats.alpha import krippendorff_alpha
from jurybox.stats.categorical import Categorical

_SAME_CASES = 0.9
"""The share of each run's cases that both must have, for the earlier run's score to speak for the later."""


def set_scores(results: RubricResults, name: str) -> SetScores:
    jury, estimate, table = results.jury_score(name), results.estimate(name), results.verdict_table
    known = None if jury.value is None else float(np.nansum(results.labelled.rows(results.voters, name).votes))
    if results.rubric.match and name == MAIN_SET and jury.may_lead:  # A match is its own standard, and needs no labels.
        estimate = Estimate(**dict(jury), unanswered=jury.failed, worth=None, margin=results.margin, more_labels=None)
    return SetScores(
        score=results.score(name),
        jury=jury,
        estimate=estimate,
        jury_score=jury.value,
        worst_case=None if known is None else known / jury.answers,
        best_case=None if known is None else (known + jury.failed) / jury.answers,
        **_jury_counts(table, tuple(results.voters), name),
        provisional=results.provisional,
        judges={judge: _judge_scores(results, judge, name) for judge in table.versions},
        pairs=pair_scores(results, name) if results.rubric.pairwise else None,
    )


def rubric_scores(run: Results, results: RubricResults) -> RubricScores:
    own, table, labelled = set_scores(results, MAIN_SET), results.verdict_table, results.labelled
    # Picked rows are the hard ones, so they would understate how well reviewers agree.
    opinions = [outcomes_of(results.review(position).sampled) for position in labelled.sample.measured]
    weights = [labelled.sample.weights[position] for position in labelled.sample.measured]
    consistency, stability = consistency_of(results)
    return RubricScores(
        **dict(own),
        judged_before=[
            each.score() for each in earlier_judgings(run, results) if each.rubric.scale == results.rubric.scale
        ],
        # An earlier run of pairs compared other things, so its win rate says nothing of this one's.
        baseline=None if results.rubric.pairwise else next(_earlier_scores(run, results, own.score), None),
        average=four_week_average(run, results.rubric),
        drift=list(drifts(run, results)),
        sample=_sample_counts(labelled),
        agreement=Agreement(
            reviewers=krippendorff_alpha(opinions, bool(results.rubric.scale), weights),
            shared=sum(len(each) > 1 for each in opinions),
            judges=table.judges_alpha,
        ),
        trust=results.trust,
        match=match_scores(table) if results.rubric.match else None,
        tools=tool_counts(table),
        consistency=consistency,
        stability=stability,
        tags={
            tag: {value: results.score((tag, value)) for value in values}
            for tag, values in slices(run.run_index).items()
        },
    )


def _earlier_scores(run: Results, results: RubricResults, own: Score) -> Iterator[EarlierScore]:
    """Of the runs that have more labels than this one, and share cases with it. The latest comes first."""
    for labelled in (each for each in results.earlier if len(each.measured) > own.labels):
        then = labelled.verdict_table.run_index
        if then.run.deleted or not can_pair(then, run.run_index):
            continue
        earlier, pairing = (
            rubric_results(run.labelled_runs, then.run.number, results.rubric),
            pairing_with(run.run_index, then),
        )
        sides = ComparedRubric.of(earlier), ComparedRubric.of(results)
        change = RubricPair(results.rubric, (then, run.run_index), sides, 1, len(run.rubrics)).change
        estimate, shared = earlier.estimate(), len(pairing.keys)
        if estimate and estimate.may_lead and estimate.labels > own.labels:
            same_cases = shared >= _SAME_CASES * (shared + max(pairing.added, pairing.removed))
            yield EarlierScore(
                leads=same_cases and change.difference is not None and not own.corrected,
                run=str(then.run.number),
                started=then.run.created_at.isoformat(timespec="seconds"),
                estimate=estimate,
                sample=_sample_counts(labelled),
                added=pairing.added,
                removed=pairing.removed,
                change=change,
            )


def _sample_counts(labelled: LabelledRun) -> SampleCounts:
    sample, table = labelled.sample, labelled.verdict_table
    main = {at: review for at, review in labelled.reviews.items() if table.run_index.entries[at].set_name == MAIN_SET}
    counted = [label for position in sample.measured for label in main[position].sampled]
    opinions = [outcomes_of(main[position].sampled) for position in sample.measured]
    return SampleCounts(
        measured=len(sample.measured),
        held_back=len(sample.held_back),
        gaps=len(sample.gaps),
        unlabelled=len(sample.unlabelled),
        picked=sum(bool(review.labels) and not review.sampled for review in main.values()),
        outdated=sum(not review.labels for review in main.values()),
        assisted=sum(not label.blind for label in counted),
        unheeded=sum(len(main[position].unheeded) for position in sample.measured),
        shared=sum(len(each) > 1 for each in opinions),
        disputed=sum(len(set(map(table.rubric.passes, each))) > 1 for each in opinions),
        weighted=sample.is_weighted,
        leftover=labelled.is_leftover,
        looks_chosen=labelled.looks_chosen,
        reviewers=dict(Counter(label.reviewer for label in counted).most_common()),
    )


@cached_on_owner
def _jury_counts(table: VerdictTable, voters: tuple[str, ...], set_name: str) -> dict[str, int]:
    positions, judges = positions_array(table.run_index, set_name), voters or tuple(table.versions)
    answered = positions[table.answered[positions]]
    # With no jury, the counts are those of all the judges.
    kinds = Categorical.zipped((table.results[name].map(type).take(answered) for name in judges), len(answered))
    counts = dict.fromkeys(("scored", "errors", "pending", "partial"), 0)
    for said, times in kinds.counts().items():
        given = said.count(VerdictSummary)
        counts["scored" if given else "errors" if Failure in said else "pending"] += times
        counts["partial"] += times * (bool(voters) and 0 < given < len(judges))
    counts["no_claims"] = int(np.nansum(table.no_claims(judges)[answered]))
    outcomes = table.votes(voters).map(lambda vote: vote.passes if vote else "no vote").take(positions).counts()
    return {**counts, "passed": outcomes[True], "ties": outcomes[None]}


def _judge_scores(results: RubricResults, name: str, set_name: str) -> JudgeScores:
    measured = results.reliability[name]
    return JudgeScores(
        **{**vars(measured), "counts": measured.counts._asdict()},
        **_judge_counts(results.verdict_table, name, set_name),
        votes=name in results.voters,
        tuned_on=len(results.tuned_on[name]),
        off_jury=name in results.off_jury,
    )


@cached_on_owner
def _judge_counts(table: VerdictTable, name: str, set_name: str) -> dict[str, Any]:
    positions = positions_array(table.run_index, set_name)
    said, scores = table.results[name].take(positions), table.vote_scores([name])[positions]
    scored = int(np.isfinite(scores).sum())
    return {
        "score": float(np.nanmean(scores)) if scored else None,
        "scored": scored,
        "errors": int(said.array(lambda each: isinstance(each, Failure), bool).sum()),
        "dropped_quotes": int(said.array(lambda each: getattr(each, "dropped_quotes", 0), int).sum()),
    }
