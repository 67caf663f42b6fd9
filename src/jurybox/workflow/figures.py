"""One rubric's part of the summary."""

from collections import Counter
from typing import Any

from jurybox.spec.project import MAIN_SET
from jurybox.stats.alpha import krippendorff_alpha
from jurybox.store.records import Brief, Failure
from jurybox.workflow.changes import changed_cases, judged_change
from jurybox.workflow.correction import ENOUGH_LABELS, Corrected
from jurybox.workflow.matches import judged_interval, match_figures
from jurybox.workflow.measuring import Labelled
from jurybox.workflow.memo import remembered
from jurybox.workflow.results import RubricResults
from jurybox.workflow.reviews import outcomes_of
from jurybox.workflow.tally import Tally

Figures = dict[str, Any]


def jury_figures(results: RubricResults, set_name: str) -> Figures:
    """What the judges alone say of one set."""
    return {
        **_jury_counts(results.tally, tuple(results.voters), set_name),
        "provisional": results.provisional,
        "estimate": None,
        "judges": {name: _judge(results, name, set_name) for name in results.tally.versions},
    }


@remembered
def _jury_counts(tally: Tally, voters: tuple[str, ...], set_name: str) -> Figures:
    positions, all_votes = tally.outline.sets[set_name], tally.votes(voters)
    votes = [vote for position in positions if (vote := all_votes[position])]
    total, rows = sum(vote.score for vote in votes), len(positions)
    # With no jury, the counts are those of all the judges.
    columns = [tally.results[name] for name in voters or tally.versions]
    kinds = Counter(tuple(column[position] for column in columns) for position in positions if tally.answered[position])
    counts: Counter[str] = Counter()
    for said, times in kinds.items():
        briefs = [each for each in said if isinstance(each, Brief)]
        failed = any(isinstance(each, Failure) for each in said)
        counts["scored" if briefs else "errors" if failed else "pending"] += times
        counts["partial"] += times * (bool(voters) and 0 < len(briefs) < len(columns))
        counts["no_claims"] += times * (bool(briefs) and all(each.no_claims for each in briefs))
    return {
        **{name: counts[name] for name in ("scored", "errors", "pending")},
        "jury_score": total / len(votes) if votes else None,
        "worst_case": total / rows if votes else None,
        "best_case": (total + rows - len(votes)) / rows if votes else None,
        "passed": sum(vote.passes is True for vote in votes),
        "ties": sum(vote.passes is None for vote in votes),
        "partial": counts["partial"],
        "no_claims": counts["no_claims"],
    }


def labelled_figures(results: RubricResults, margin: float) -> Figures:
    """What labels add, for the main set."""
    is_match = bool(results.rubric.match)
    return {
        "estimate": _match_estimate(results, margin)
        if is_match
        else estimate_figures(results.labelled.corrected, margin),
        "match": match_figures(results.tally) if is_match else None,
        "baseline": _baseline(results, margin),
        "sample": sample_figures(results.labelled),
        "agreement": _agreement(results),
        "trust": results.trust,
    }


def _match_estimate(results: RubricResults, margin: float) -> Figures | None:
    interval = judged_interval(results.tally, tuple(results.voters))
    counts = _jury_counts(results.tally, tuple(results.voters), MAIN_SET)
    unknown = len(results.tally.outline.sets[MAIN_SET]) - counts["scored"]
    unlabelled = {"labels": 0, "worth": None, "cannot_judge": 0, "margin": margin, "more_labels": None}
    return {**interval._asdict(), **unlabelled, "unanswered": unknown} if interval else None


def estimate_figures(corrected: Corrected | None, margin: float) -> Figures | None:
    if corrected is None:
        return None
    needed = corrected.labels_for(margin) if corrected.labels >= ENOUGH_LABELS else None
    return {
        **corrected.interval._asdict(),
        "labels": corrected.labels,
        "worth": corrected.fit.estimate().worth,
        "cannot_judge": corrected.cannot_judge,
        "unanswered": corrected.unanswered,
        "margin": margin,
        "more_labels": None if needed is None else needed - corrected.labels,
    }


def sample_figures(labelled: Labelled) -> Figures:
    sample, entries = labelled.sample, labelled.tally.outline.entries
    main = {at: review for at, review in labelled.reviews.items() if entries[at].set_name == MAIN_SET}
    counted = [label for position in sample.measured for label in main[position].sampled]
    opinions = [outcomes_of(main[position].sampled) for position in sample.measured]
    return {
        "measured": len(sample.measured),
        "held_back": len(sample.held_back),
        "gaps": len(sample.gaps),
        "unlabelled": len(sample.unlabelled),
        "picked": sum(bool(review.labels) and not review.sampled for review in main.values()),
        "outdated": sum(not review.labels for review in main.values()),
        "assisted": sum(not label.blind for label in counted),
        "unheeded": sum(len(main[position].unheeded) for position in sample.measured),
        "shared": sum(len(each) > 1 for each in opinions),
        "disputed": sum(len(set(map(labelled.tally.rubric.passes, each))) > 1 for each in opinions),
        "leftover": labelled.is_leftover,
        "looks_chosen": labelled.looks_chosen,
        "reviewers": dict(Counter(label.reviewer for label in counted).most_common()),
    }


def _judge(results: RubricResults, name: str, set_name: str) -> Figures:
    measured = results.reliability[name]
    return {
        **{figure: getattr(measured, figure) for figure in ("status", "f1", "precision", "recall", "kappa", "labels")},
        "intervals": {figure: list(bounds) for figure, bounds in measured.intervals.items()},
        "counts": measured.counts._asdict(),
        "labels_to_settle": measured.labels_to_settle,
        "votes": name in results.voters,
        "tuned_on": len(results.tuned_on[name]),
        "off_jury": name in results.off_jury,
        **_judge_counts(results.tally, name, set_name),
    }


@remembered
def _judge_counts(tally: Tally, name: str, set_name: str) -> Figures:
    said = Counter(tally.results[name][position] for position in tally.outline.sets[set_name])
    briefs = {each: times for each, times in said.items() if isinstance(each, Brief)}
    outcomes: Counter[str | float] = Counter()
    for brief, times in briefs.items():
        outcomes[brief.value] += times
    scored = outcomes.total()
    return {
        "score": sum(tally.rubric.score(value) * times for value, times in outcomes.items()) / scored
        if scored
        else None,
        "scored": scored,
        "errors": sum(times for each, times in said.items() if isinstance(each, Failure)),
        "dropped_quotes": sum(brief.dropped_quotes * times for brief, times in briefs.items()),
    }


def _baseline(results: RubricResults, margin: float) -> Figures | None:
    if results.baseline is None:
        return None
    run = results.baseline.tally.outline.run
    change = judged_change(results.tally, results.baseline.tally, tuple(results.voters))
    return {
        "run": str(run.number),
        "started": run.created_at.isoformat(timespec="seconds"),
        "estimate": estimate_figures(results.baseline.corrected, margin),
        "sample": sample_figures(results.baseline),
        **changed_cases(results.tally.outline, results.baseline.tally.outline),
        "change": change and {**change.interval._asdict(), "paired": change.paired, "unpaired": change.unpaired},
    }


def _agreement(results: RubricResults) -> Figures:
    """Krippendorff's alpha. Picked rows are the hard ones, so they would understate the reviewers'."""
    units = [outcomes_of(results.review(position).sampled) for position in results.labelled.sample.measured]
    return {
        "reviewers": krippendorff_alpha(units, ratings=bool(results.rubric.scale)),
        "shared": sum(len(unit) > 1 for unit in units),
        "judges": results.tally.judges_alpha,
    }
