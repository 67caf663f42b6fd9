"""Results in the terminal."""

from typing import Any

from jurybox.cli.console import say, say_table
from jurybox.spec.project import MAIN_SET
from jurybox.text import count, shorten
from jurybox.workflow import wording
from jurybox.workflow.results import Results, Row, RubricResults
from jurybox.workflow.summary import summarise

_WORST_SHOWN = 3


def show_results(results: Results, steps: list[str] | None = None) -> None:
    summary = summarise(results)
    say(f"{summary['project']}, run {summary['run']}: {wording.coverage(summary, summary['repeats'])}", "bold")
    for each in results.rubrics:
        _show_rubric(results, each, summary)
    say()
    for line in [*map(wording.failure_line, summary["failures"]), *summary["stopped"], *summary["notes"]]:
        say(line, "yellow")
    say(f"{wording.usage_line(summary['usage'])}.", "dim")
    say("\nNext", "bold")
    if not results.complete:
        cap = " --max-cost DOLLARS" if any("--max-cost" in stop for stop in summary["stopped"]) else ""
        say(f"Try the missing and failed rows again: jurybox run --resume {summary['run']}{cap}", indent=2)
    for step in steps or [f"Read every answer with its sources: jurybox export report.html --run {summary['run']}"]:
        say(step, indent=2)


def _show_rubric(results: Results, each: RubricResults, summary: dict[str, Any]) -> None:
    rubric, figures = each.rubric, summary["rubrics"][each.rubric.name]
    say(f"\n{rubric.name[:1].upper()}{rubric.name[1:]}: {wording.headline(rubric, figures)}", "bold cyan")
    for line in wording.caveats(rubric, figures, summary["cases"] * summary["repeats"]):
        say(line, indent=2)
    for name, other in summary["sets"].items():
        covered = wording.coverage(other, summary["repeats"])
        say(
            f"Set {name}, scored apart ({covered}): {wording.headline(rubric, other['rubrics'][rubric.name])}", indent=2
        )
    if warning := wording.builtin_warning(results.run.pins.spec, rubric):
        say(warning, "dim", 2)
    say()
    say_table(
        ["Judge", "Own score", "Verdicts", "Errors"],
        [
            [
                name,
                "-" if judge["score"] is None else wording.shown(rubric, judge["score"]),
                str(judge["scored"]),
                str(judge["errors"]),
            ]
            for name, judge in figures["judges"].items()
        ],
    )
    worst = each.worst()
    # Of a case's repeats, only the worst is shown.
    cases = {(row.slot.set_name, row.slot.case.id): row for row in reversed(worst)}
    shown = [row for row in worst if cases[row.slot.set_name, row.slot.case.id] is row][:_WORST_SHOWN]
    if worst:
        say()
        say(f"The worst {len(shown)} of {count(len(worst), 'answer')} that did not pass", "bold", 2)
    for row in shown:
        _show_answer(row)


def _show_answer(row: Row) -> None:
    assert row.slot.answer
    within = "" if row.slot.set_name == MAIN_SET else f" (set {row.slot.set_name})"
    say(f"{row.slot.case.id}{within}  {shorten(row.slot.case.input, 150)}", indent=2)
    claim, output = row.worst_claim(), row.slot.answer.output
    if claim is None:
        verdict = min(row.votes, key=lambda verdict: row.rubric.score(verdict.value))
        say(f"answer: {shorten(output, 200)}", indent=6)
        say(f"{wording.outcome_text(verdict.value)}: {shorten(verdict.reason, 200)}", "red", 6)
        return
    say(f"{claim.label}: {shorten(output[claim.start : claim.end], 200)}", "red", 6)
    if row.evidence and claim.passage is not None and claim.quote and claim.label == "contradicted":
        say(f"{row.evidence.passages[claim.passage].source}: {shorten(claim.quote, 200)}", "green", 6)


def show_forecast(forecast: dict[str, Any]) -> None:
    say(
        f"Dry run: {count(forecast['cases'], 'case')} would take {count(forecast['target_calls'], 'target call')}.",
        "bold",
    )
    say_table(
        ["Judge", "Calls", "Tokens in", "Tokens out", "Cost"],
        [
            [
                name,
                *(f"{usage[part]:,}" for part in ("calls", "input_tokens", "output_tokens")),
                wording.dollars(usage["cost"]),
            ]
            for name, usage in forecast["judges"].items()
        ],
    )
    say(f"Expect {wording.usage_line(forecast['usage'])}.")
    if forecast["usage"]["calls"]:
        unseen = " Each answer is taken to be new, and six sentences long." if forecast["target_calls"] else ""
        say(f"Tokens and cost are estimates, without retries or a reasoning model's thinking.{unseen}", "dim")
    if forecast["usage"]["cost"] is None:
        say(
            "To know the cost, give each model's dollars for a million tokens: `price: {input: 0.25, output: 2}`.",
            "dim",
        )
    for note in forecast["notes"]:
        say(note, "yellow")
