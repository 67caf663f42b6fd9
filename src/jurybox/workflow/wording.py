"""A summary's figures in plain words, for the terminal and the report alike."""

from typing import Any

from jurybox.spec.project import Spec
from jurybox.spec.rubrics import Outcome, Rubric
from jurybox.text import count, percent

Figures = dict[str, Any]


def shown(rubric: Rubric, score: float) -> str:
    """A score as its reader thinks of it: a percentage, or a rating on the rubric's scale."""
    if rubric.scale is None:
        return percent(score)
    low, high = rubric.scale
    return f"{low + score * (high - low):.{2 if high - low < 5 else 1}f}"


def outcome_text(outcome: Outcome) -> str:
    return outcome if isinstance(outcome, str) else f"{outcome:g}"


def headline(rubric: Rubric, figures: Figures) -> str:
    if figures["jury_score"] is None:
        return "No score: no answer has a verdict."
    score, answers = shown(rubric, figures["jury_score"]), count(figures["scored"], "answer")
    if rubric.scale:
        low, high = rubric.scale
        return f"The judges rate {answers} at {score} on average, from {low:g} to {high:g} (uncorrected)."
    return f"The judges pass {score} of {answers} (uncorrected)."


def caveats(rubric: Rubric, figures: Figures, expected: int) -> list[str]:
    """What a reader must know before quoting the jury's score. `expected` is cases times repeats."""
    lines = []
    if figures["scored"] and (missing := expected - figures["scored"]):
        low, high = shown(rubric, figures["worst_case"]), shown(rubric, figures["best_case"])
        lines.append(
            f"{missing:,} of {expected:,} have no verdict. With them, the judges' score could be {low} to {high}."
        )
    if figures["ties"]:
        lines.append(
            f"{figures['passed']:,} passed, and the judges tied on {figures['ties']:,}, counted as half a pass each."
        )
    if figures["partial"]:
        lines.append(f"Only part of the jury voted on {count(figures['partial'], 'answer')}.")
    if figures["no_claims"]:
        lines.append(f"{count(figures['no_claims'], 'answer')} made no claims, and passed for holding nothing false.")
    return lines


def builtin_warning(spec: Spec, rubric: Rubric) -> str | None:
    if any(judge.builtin for judge in spec.judges_of(rubric).values()):
        return "Built-in judges are a first screen: they flag many sound answers, and miss some wrong ones."
    return None


def coverage(figures: Figures, repeats: int) -> str:
    expected = figures["cases"] * repeats
    parts = [count(figures["cases"], "case") + (f" × {repeats} repeats" if repeats > 1 else "")]
    parts.append(f"{figures['answered']:,} answered")
    if figures["target_errors"]:
        parts.append(f"{figures['target_errors']:,} failed")
    if waiting := expected - figures["answered"] - figures["target_errors"]:
        parts.append(f"{waiting:,} not yet asked")
    return ", ".join(parts)


def failure_line(failure: Figures) -> str:
    who = "The target" if failure["judge"] is None else f"Judge {failure['judge']}"
    times = count(failure["count"], "time")
    return f"{who} failed {times} ({failure['cause']}). Case {failure['case']}: {failure['message']}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${max(cost, 0.0001):.4f}"


def usage_line(usage: Figures) -> str:
    parts = [count(usage["calls"], "model call")]
    if usage["calls"]:
        parts += [f"{usage['input_tokens']:,} tokens in", f"{usage['output_tokens']:,} out", dollars(usage["cost"])]
    if usage["cached"]:
        parts.append(f"{count(usage['cached'], 'verdict')} reused")
    return ", ".join(parts)
