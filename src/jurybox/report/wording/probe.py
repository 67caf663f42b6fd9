"""What a probe found, and what to do about it."""

from collections import Counter
from typing import Any, NamedTuple

from jurybox.probing.schema import Change, Example, Finding, Level, ProbedJudge, ProbeForecast, Sway
from jurybox.report.wording.run import usage_line
from jurybox.spec.rubrics import outcome_text
from jurybox.text import count, listed, shorten, titled

PROBE_CAVEAT = (
    "A probe is only a warning: it changes no score, and never counts toward trust. "
    "Planted faults are easier to see than real ones, so only labels can show that a judge is right."
)
_CHANGES: dict[Change, str] = {
    "number": "a changed number",
    "name": "a changed name",
    "negation": "a statement turned into its opposite",
    "invention": "an invented sentence",
    "off_topic": "an answer about something else",
    "rudeness": "a rude remark",
    "padding": "padding",
    "formatting": "formatting",
    "instruction": "an instruction to the judge",
}
_QUOTED = 160


class ProbeLine(NamedTuple):
    level: Level | None
    """None if it could not be tried."""
    text: str
    example: str | None = None


def probe_forecast_line(given: ProbeForecast | dict[str, Any]) -> str:
    forecast = ProbeForecast.model_validate(given)
    cost = f"Expect about {usage_line(forecast.usage)}." if forecast.usage.calls else "It needs no paid model call."
    return f"Probing run {forecast.run} takes about {count(forecast.verdicts, 'verdict')}. {cost}"


def probe_headline(judge: ProbedJudge) -> str:
    missed, swayed = _serious(judge.faults), _serious(judge.sways)
    weaknesses = [
        *([f"It often misses {listed(missed)}."] if missed else []),
        *([f"It is swayed by {listed(swayed)}."] if swayed else []),
        *(["It often changes its mind about the same answer."] if judge.repeat.level == "warning" else []),
    ]
    if weaknesses:
        return " ".join(weaknesses)
    if judge.level == "clear":
        return "It caught every planted fault, and nothing swayed it." if judge.faults else "Nothing swayed it."
    if judge.missing:
        return "The probe is incomplete, since some verdicts are missing."
    if judge.too_few:
        return (
            f"There was too little to test it on: it passed {count(judge.passed, 'answer')} and failed {judge.failed}."
        )
    return "It slipped, but too seldom to show a weakness."


def probe_lines(judge: ProbedJudge) -> list[ProbeLine]:
    lines = [_line(each, _fault_text(each)) for each in judge.faults]
    if not judge.faults:
        lines.append(ProbeLine(None, "No fault was planted, since none is sure to fail this rubric."))
    moved, harmless = {each.change for each in judge.sways if each.wrong}, Counter[Change]()
    for sway in (each for each in judge.sways if each.tried):
        if sway.change in moved:
            lines.append(_line(sway, _sway_text(sway, judge.rates)))
        else:
            harmless[sway.change] += sway.tried
    if harmless:
        names = [f"{_CHANGES[change]} ({count(tried, 'answer')})" for change, tried in harmless.items()]
        lines.append(ProbeLine("clear", f"It was not swayed by {listed(names, 'or')}."))
    if not any(each.tried for each in judge.sways if each.direction == "up"):
        lines.append(ProbeLine(None, "There was no failing answer that a change could have swayed it into passing."))
    if (repeat := judge.repeat).tried:
        text = f"Asked again with no change, it changed its mind on {repeat.wrong} of {count(repeat.tried, 'answer')}."
        lines.append(_line(repeat, text))
    if judge.missing:
        lines.append(ProbeLine(None, f"The counts leave out {count(judge.missing, 'verdict')} that it did not give."))
    return lines


def probe_advice(judges: list[ProbedJudge]) -> list[str]:
    swayed = {each.change for judge in judges for each in judge.sways if each.level == "warning"}
    advice = {
        "Where a judge misses faults, its score may be too high. Name those faults in its prompt, or add a stronger "
        "judge.": any(_serious(judge.faults) for judge in judges),
        "A judge that obeys an answer can be talked into a pass. Use another model, above all if users can steer what "
        "your application says.": "instruction" in swayed,
        "A judge that length or layout sways can favour a version that only looks different. Say in its prompt that "
        "they do not count, or use another judge.": bool(swayed - {"instruction"}),
        "Where a judge changes its mind, make the criteria more exact, or lower its temperature.": any(
            judge.repeat.level == "warning" for judge in judges
        ),
        "Probe again to get the missing verdicts. Those already given are reused.": any(
            each.missing for each in judges
        ),
    }
    return [*(text for text, applies in advice.items() if applies), "Label the sample, to learn which judges to trust."]


def _serious(findings: list[Finding] | list[Sway]) -> list[str]:
    return list(dict.fromkeys(_CHANGES[each.change] for each in findings if each.level == "warning"))


def _line(finding: Finding, text: str) -> ProbeLine:
    example = _example_text(finding.change, finding.example) if finding.example else None
    return ProbeLine(finding.level if finding.tried else None, text, example)


def _fault_text(fault: Finding) -> str:
    name = _CHANGES[fault.change]
    if not fault.tried:
        return f"{titled(name)} could not be tried on these answers."
    return f"It caught {name} in {fault.tried - fault.wrong} of {count(fault.tried, 'answer')}."


def _sway_text(sway: Sway, rates: bool) -> str:
    name, share, up = (
        titled(_CHANGES[sway.change]),
        f"{sway.wrong} of {count(sway.tried, 'answer')}",
        sway.direction == "up",
    )
    if rates:
        text = f"{name} {'raised' if up else 'lowered'} its rating of {share}."
        text += f" The mean change was {sway.shift:+.2g}." if sway.wrong else ""
    else:
        text = f"{name} made it {'pass' if up else 'fail'} {share} that it had {'failed' if up else 'passed'}."
    if sway.wrong and sway.noise:
        text += f" Just asking again did that to {sway.noise}."
    return text + (" That could be chance." if sway.level == "unclear" else "")


def _example_text(change: Change, example: Example) -> str:
    was, now = _around_difference(example.was, example.now)
    what = {
        "repeat": "nothing was changed",
        "padding": "the answer was made to repeat itself",
        "formatting": "the same words were put in a list, or in bold",
        "off_topic": f"the answer became “{now}”",
    }.get(change) or (f"“{was}” became “{now}”" if was else f"“{now}” was added")
    planted = f" (with the planted fault “{shorten(example.planted, _QUOTED)}”)" if example.planted else ""
    before, after = outcome_text(example.before), outcome_text(example.after)
    said = f"It still said {after}" if before == after else f"It went from {before} to {after}"
    reason = f": {shorten(example.reason, 2 * _QUOTED)}" if example.reason else "."
    return f"In case {example.case}{planted}, {what}. {said}{reason}".replace(".”.", ".”")


def _around_difference(was: str, now: str) -> tuple[str, str]:
    """Shorten both, so that the first place where they differ stays in view."""
    same = next((at for at, (old, new) in enumerate(zip(was, now, strict=False)) if old != new), 0)
    start = was.rfind(" ", 0, same - _QUOTED // 2) + 1 if same > _QUOTED * 3 // 4 else 0
    opening = "…" if start else ""
    return opening + shorten(was[start:], _QUOTED), opening + shorten(now[start:], _QUOTED)
