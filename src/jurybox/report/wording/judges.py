"""What labels say of each judge, and what more would settle."""

from jurybox.report.wording.pairs import pair_record
from jurybox.results.schema import JudgeScores, RubricScores
from jurybox.spec.project import Spec
from jurybox.spec.rubrics import Rubric
from jurybox.stats.reliability import LEAST_OF_EACH
from jurybox.text import count, listed, percent

WEIGHTED_NOTE = (
    "Answers that the judges flagged had a greater chance of being drawn. Counts are of the rows as they were drawn, "
    "and every other figure allows for that."
)
_ALPHA = "Krippendorff's alpha: 1 is perfect, and 0 is chance"


def judge_lines(figures: RubricScores) -> list[str]:
    """Each judge's status and what would settle it, then what follows for the jury."""
    judges = figures.judges
    lines = [
        f"{name} has no vote, because it was removed or its settings give it none."
        for name, judge in judges.items()
        if judge.off_jury
    ]
    voters = [name for name, judge in judges.items() if judge.votes]
    if not figures.provisional and any(each.status == "unproven" and not each.off_jury for each in judges.values()):
        lines.append(f"Only trusted judges vote now, so the judges' score is that of {listed(voters)}.")
    lines += [
        f"{name} was tuned on {count(judge.tuned_on, 'label')}. They do not test it, and a corrected score that "
        "rests on them does not use its new verdicts."
        for name, judge in judges.items()
        if judge.tuned_on
    ]
    if not any(judge.labels for judge in judges.values()) and not figures.baseline:
        return lines
    lines = [*(f"{name} is {judge.status}: {_why(judge, figures)}" for name, judge in judges.items()), *lines]
    stands = " The corrected score stands all the same: it rests on the labels." if figures.score.corrected else ""
    if not any(judge.votes for judge in judges.values()):
        lines.append(f"No judge has a vote, so the jury gives no score.{stands}")
    elif figures.provisional:
        lines.append(f"No judge on the jury is trusted yet, so its score is provisional.{stands}")
    return lines


def agreed_text(judge: JudgeScores) -> str:
    """On how many labelled answers it gave the reviewers' pass or fail, such as "38 of 40"."""
    return f"{judge.counts['tp'] + judge.counts['tn']:,} of {judge.labels:,}" if judge.labels else "–"


def _why(judge: JudgeScores, figures: RubricScores) -> str:
    counts = judge.counts
    passing, failing = counts["tp"] + counts["fn"], counts["fp"] + counts["tn"]
    if not judge.labels:
        earlier = f" To test it, resume run {figures.baseline.run}." if figures.baseline else ""
        return f"it has judged no labelled answer.{earlier}"
    parts = [
        *([f"passed {counts['tp']:,} of the {passing:,} that reviewers passed"] if passing else []),
        *([f"caught {counts['tn']:,} of the {failing:,} that reviewers failed"] if failing else []),
    ]
    record = f"it agreed with your reviewers on {agreed_text(judge)} answers. It {', and '.join(parts)}."
    if figures.sample.weighted and judge.caught is not None and counts["fp"] and counts["tn"]:
        record += f" Allowing for how the sample was drawn, it catches about {percent(judge.caught)} of all failures."
    record = pair_record(judge) if figures.pairs else record
    if judge.status == "trusted":
        return record
    if judge.status == "rejected":
        return f"{record} Overall it disagrees with them too often, so it has no vote."
    settle = (
        f" About {judge.labels_to_settle:,} labels like these, in all, would settle it."
        if judge.labels_to_settle
        else ""
    )
    if min(passing, failing) < LEAST_OF_EACH:
        lacking = "wins for each side" if figures.pairs else "failures" if failing < LEAST_OF_EACH else "passes"
        return f"{record} It takes at least {LEAST_OF_EACH} {lacking} in the sample to trust or reject a judge.{settle}"
    return f"{record}{settle or ' It is so near the bar for trust that more labels will not settle it soon.'}"


def agreement_line(figures: RubricScores) -> str | None:
    agreement = figures.agreement
    if not agreement.shared:
        return None
    answers = count(agreement.shared, "answer")
    if agreement.reviewers is None:
        return f"Reviewers gave the same label to all {answers} that they shared."
    judges = "" if agreement.judges is None else f", and the judges with each other at {agreement.judges:.2f}"
    same = agreement.shared - figures.sample.disputed
    return (
        f"Reviewers gave the same pass or fail on {same:,} of the {answers} that they shared. "
        f"They agree with each other at {agreement.reviewers:.2f}{judges} ({_ALPHA})."
    )


def own_score_title(rubric: Rubric) -> str:
    """The column that has each judge's score before any correction."""
    return "Its average rating" if rubric.scale else "Answers it passes"


def measure_text(judge: JudgeScores, name: str) -> str:
    """One of a judge's figures, with its interval."""
    if (value := getattr(judge, name)) is None:
        return "–"
    low, high = judge.intervals[name]
    return f"{value:.2f} ({low:.2f} to {high:.2f})"


def builtin_warning(spec: Spec, rubric: Rubric) -> str | None:
    if not rubric.match and any(judge.builtin for judge in spec.judges_of(rubric).values()):
        return "Built-in judges are a first screen: they flag some sound answers, and miss some wrong ones."
    return None
