"""A rubric's headline, and the lines under it."""

from collections.abc import Iterator

from jurybox.report.wording.change import change_clause, gate_line
from jurybox.report.wording.history import average_line, drift_line
from jurybox.report.wording.numbers import likely_range, score_text, shown, span, width_text
from jurybox.report.wording.pairs import pair_caveats, pair_warnings, win_rate
from jurybox.results.schema import EarlierScore, Estimate, RubricScores, SampleCounts, Score, SetScores
from jurybox.spec.rubrics import Rubric
from jurybox.text import count, listed

_REVIEWERS_NAMED = 4
NO_TOOL_CALLS = (
    "No answer has a tool call. If the application does call tools, it is not reporting them, and the check "
    "of its tool calls means nothing."
)


def headline(rubric: Rubric, scores: RubricScores) -> str:
    if scores.pairs:
        return win_rate(rubric, scores.score, scores.pairs)
    if then := scores.earlier:
        return f"In run {then.run} ({then.started[:10]}), your reviewers {corrected_text(rubric, then.estimate)}."
    if scores.estimate and scores.score.corrected:
        return f"Your reviewers {corrected_text(rubric, scores.estimate)}."
    return jury_text(rubric, scores)


def since_then(rubric: Rubric, scores: RubricScores, run: str) -> str:
    """What must stand beside a headline that is an earlier run's score. Otherwise it is empty."""
    if not (then := scores.earlier):
        return ""
    cases = f"{_cases_changed(then).capitalize()}." if then.added or then.removed else ""
    verdict = {"better": "It has got better since", "worse": "It has got worse since"}.get(then.change.verdict)
    verdict = "Nothing has changed since" if then.change.identical else verdict
    change = f"{verdict or 'The change since is unclear'}: {change_clause(rubric, then.change, then.run, run)}"
    return " ".join(filter(None, [change, gate_line(then.change), cases]))


def corrected_text(rubric: Rubric, estimate: Estimate) -> str:
    score, likely = shown(rubric, estimate.value), likely_range(rubric, estimate)
    answers = "the answers that they can judge" if estimate.cannot_judge else "answers"
    if estimate.cannot_judge:
        likely = f"and {likely} {'for' if rubric.scale else 'of'} all answers"
    if estimate.failed:
        likely += f", allowing for {count(estimate.failed, 'row')} with no answer"
    if rubric.scale:
        low, high = rubric.scale
        return f"would rate {answers} at about {score} on a scale of {low:g} to {high:g}, {likely}"
    return f"would pass about {score} of {answers}, {likely}"


def jury_text(rubric: Rubric, scores: SetScores) -> str:
    jury = scores.jury
    if scores.pairs:
        return win_rate(rubric, jury, scores.pairs)
    if jury.value is None or jury.low is None or jury.high is None:
        return (
            "The jury gives no score: no judge has a vote." if scores.scored else "No score: no answer has a verdict."
        )
    score, answers = shown(rubric, jury.value), count(jury.scored, "answer")
    likely = f"{likely_range(rubric, jury)} on inputs like these"
    if rubric.match:
        return f"{score} of {answers} {'match the reference' if rubric.needs_reference else 'pass'}, {likely}."
    if rubric.scale:
        low, high = rubric.scale
        return f"The judges rate {answers} at {score} on average, from {low:g} to {high:g} (uncorrected), {likely}."
    return f"The judges pass {score} of {answers} (uncorrected), {likely}."


def basis(rubric: Rubric, scores: RubricScores, cases: int) -> Iterator[str]:
    """Every line under the headline, for where nothing can be folded away."""
    yield who_labelled(scores)
    yield from score_warnings(rubric, scores)
    yield from score_caveats(rubric, scores, cases)


def who_labelled(scores: RubricScores) -> str:
    """The one line under the headline. Its labels may be an earlier run's."""
    if scores.match:
        return "Each answer was checked by a fixed rule, so no label is needed."
    if not (scores.earlier or scores.score.corrected):
        alone = "there is no corrected score" if scores.jury.value is None else "this is the judges' opinion alone"
        few = scores.estimate and f"Only {count(scores.estimate.labels, 'answer')} of a random sample had a label"
        unusable = scores.sample.leftover or scores.sample.held_back
        none = "The labels so far do not make" if unusable else "Nobody has labelled"
        return f"{few or f'{none} a random sample of this run'}, so {alone}."
    sample = (scores.earlier or scores).sample
    shares = [f"{name} ({number:,})" for name, number in sample.reviewers.items()]
    names = shares if len(shares) > 1 else list(sample.reviewers)
    who = listed(names) if len(names) <= _REVIEWERS_NAMED else count(len(names), "reviewer")
    where = f" in run {scores.earlier.run}" if scores.earlier else ""
    return f"This rests on {count(sample.measured, 'random answer')} labelled{where} by {who}."


def score_warnings(rubric: Rubric, scores: RubricScores) -> Iterator[str]:
    """What changes the headline's meaning, and so is never folded away."""
    own, leading = scores.sample, (scores.earlier or scores).sample
    if scores.earlier:
        yield f"In this run: {jury_text(rubric, scores)}"
    if scores.pairs:
        yield from pair_warnings(scores.score, scores.pairs)
    if scores.match and scores.match.malformed:
        yield f"Not valid JSON, and so failed: {count(scores.match.malformed, 'answer')}."
    if scores.tools is not None and scores.scored and not any(each.made for each in scores.tools.values()):
        yield NO_TOOL_CALLS
    if own.looks_chosen or leading.looks_chosen:
        yield (
            "Do not rely on this score: the rows that were declared random do not look it, as the judges score them "
            "very differently from the rest. Whoever imported their labels should withdraw them."
        )
    if own.measured and not (own.leftover or (scores.estimate and scores.estimate.corrected)):
        yield "Reviewers could not judge any answer of the sample, so there is no corrected score."
    if scores.average:
        yield average_line(rubric, scores.average)
    yield from map(drift_line, scores.drift)
    if scores.judged_before:
        before = ", and before that ".join(
            f"{shown(rubric, each.value or 0)} ({'corrected by labels' if each.corrected else 'uncorrected'})"
            for each in scores.judged_before
        )
        yield f"This run was judged again after its judges or rubric changed. Its score used to be {before}."
    if own.held_back:
        yield (
            f"{count(own.held_back, 'label')} cannot count yet, since the sample is random only if none of it is left "
            f"out. Label the {count(own.gaps, 'answer')} that got skipped or changed."
        )
    if own.outdated:
        yield (
            f"The criteria or sources have changed under {count(own.outdated, 'label')}. "
            "When the sample is labelled again, reviewers are asked whether those still hold."
        )
    if leading.disputed:
        yield _dispute(leading)
    if leading.assisted:
        yield f"Reviewers could see the verdicts for {count(leading.assisted, 'label')}, which may flatter the judges."
    jury = scores.jury
    if jury.failed and scores.worst_case is not None and scores.best_case is not None:
        whose = "the" if rubric.match else "the judges'"
        low, high = shown(rubric, scores.worst_case), shown(rubric, scores.best_case)
        lack = "has no verdict. With it" if jury.failed == 1 else "have no verdict. With them"
        yield f"{jury.failed:,} of {jury.answers:,} {lack}, {whose} score could be {low} to {high}."
    if scores.no_claims:
        yield f"{count(scores.no_claims, 'answer')} made no claims, and passed for holding nothing false."
    if scores.needs_labels and (then := scores.baseline) and not then.leads:
        why = "no judge that votes has scored both runs" if then.change.difference is None else _cases_changed(then)
        yield f"Run {then.run}'s corrected score may not hold here: {why}."


def score_caveats(rubric: Rubric, scores: RubricScores, cases: int) -> Iterator[str]:
    """The answer to "How sure is this?"."""
    estimate, sample = scores.estimate, scores.sample
    if scores.earlier or (scores.score.value is not None and not scores.needs_labels):
        yield "A range like this holds the true score about 19 times in 20, for inputs like these."
    if estimate and scores.score.corrected:
        if sample.weighted:
            yield (
                "The sample holds more than its share of the answers that the judges flagged, since those tell most. "
                "The score allows for that, so it is not simply the share of the labels that pass."
            )
        yield from _correction(rubric, estimate, cases)
        yield jury_text(rubric, scores)
    elif estimate and estimate.corrected:
        yield f"{count(estimate.labels, 'label')} can say little: only that the score is {span(rubric, estimate)}."
    elif sample.leftover:
        yield "The labels left from another run are on answers that did not change, so they cannot correct this one."
    if scores.scored and scores.needs_labels and not scores.earlier:
        yield "Judges can be far from what your reviewers would say. The range allows only for the choice of cases."
    if sample.picked:
        yield f"You labelled {count(sample.picked, 'answer')} outside the sample. That does not change the score."
    if sample.unheeded:
        yield (
            f"Not in the score: {count(sample.unheeded, 'later label')}, given after seeing the verdicts or out of "
            "order. The blind labels on those answers stand."
        )
    if scores.pairs:
        yield from pair_caveats(scores.pairs)
    elif scores.ties:
        yield f"{scores.passed:,} passed, and the judges tied on {scores.ties:,}, counted as half a pass each."
    if scores.partial:
        yield f"Only part of the jury voted on {count(scores.partial, 'answer')}."


def slice_cells(rubric: Rubric, score: Score) -> tuple[str, str, str]:
    """For a table: the answers that a slice's score is over, the score, and what kind of score it is."""
    size = f"{score.answers - score.failed:,} of {score.answers:,}" if score.failed else f"{score.answers:,}"
    kind = f"based on {count(score.labels, 'label')}" if score.corrected else "" if rubric.match else "uncorrected"
    if not score.corrected and score.label_mean is not None:
        kind += f"; the {count(score.labels, 'label')} alone would give {shown(rubric, score.label_mean)}"
    return size, score_text(rubric, score), "no score" if score.value is None else kind


def _correction(rubric: Rubric, estimate: Estimate, cases: int) -> Iterator[str]:
    worth, width = round(estimate.worth or 0), width_text(rubric, 2 * estimate.margin)
    if worth > estimate.labels:
        yield f"With the judges' help, your {estimate.labels:,} labels are as precise as {worth:,} would be alone."
    unknown = [f"{count(estimate.unanswered, 'row')} with no answer"] * bool(estimate.unanswered)
    unknown += [f"{count(estimate.cannot_judge, 'answer')} that reviewers could not judge"] * bool(
        estimate.cannot_judge
    )
    if estimate.more_labels:
        yield f"To narrow the range to a width of {width}, give about {count(estimate.more_labels, 'more label')}."
    elif estimate.more_labels == 0:
        yield f"The range is no more than {width} wide, so your margin is reached."
    elif not unknown:
        rest = f" Labelling all {cases:,} would not narrow the range to {width}." * (estimate.labels < cases)
        yield f"For a more precise score, add cases.{rest}"
    if unknown:
        yield f"The range is wider for {listed(unknown)}, which could have gone either way."


def _cases_changed(then: EarlierScore) -> str:
    changes = [f"{number:,} {kind}" for kind, number in (("added", then.added), ("removed", then.removed)) if number]
    return f"the cases have changed ({', '.join(changes)})"


def _dispute(sample: SampleCounts) -> str:
    return (
        f"Reviewers disagree on {sample.disputed:,} of the {count(sample.shared, 'answer')} that they shared. "
        "The score follows their majority, and a tie counts half."
    )
