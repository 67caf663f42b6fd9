"""The command that improves the application's prompt."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from jurybox.cli.console import (
    FAILED_ROWS,
    AsJson,
    MaxCost,
    open_project,
    say,
    say_json,
    say_next_steps,
    say_table,
    showing_progress,
    warn,
)
from jurybox.errors import JuryboxError

if TYPE_CHECKING:
    from jurybox.improving.report import ImprovementReport

commands = typer.Typer()


@commands.command()
def improve(
    rubric: Annotated[str, typer.Argument(help="The rubric to raise. The others must not fall.")],
    rounds: Annotated[int | None, typer.Option(min=1, max=100, help="Drafts to try, at most. Default: 8.")] = None,
    no_test: Annotated[bool, typer.Option("--no-test", help="Stop before the final test uses up its cases.")] = False,
    restart: Annotated[bool, typer.Option("--restart", help="Leave the last search, and begin anew.")] = False,
    show: Annotated[bool, typer.Option("--show", help="Show the last result, and call nothing.")] = False,
    adopt: Annotated[bool, typer.Option("--adopt", help="Make the tested winner the application's prompt.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="State the budget, and call nothing.")] = False,
    max_cost: MaxCost = None,
    as_json: AsJson = False,
) -> None:
    """Search for a better prompt for your application, and prove the gain on held-out cases."""
    from jurybox.improving import stages
    from jurybox.improving.adopt import adopt_winner
    from jurybox.improving.application import Application
    from jurybox.improving.cost import forecast_improvement
    from jurybox.improving.cycles import USUAL_ROUNDS, ImprovementOptions, last_cycle
    from jurybox.improving.report import ImprovementReport
    from jurybox.improving.wording import budget_line

    if show + adopt + dry_run > 1 or ((show or adopt) and (rounds or restart or no_test)):
        raise JuryboxError("--show, --adopt and --dry-run are steps of their own. Give one, after or before a search.")
    options, said = ImprovementOptions(rounds or USUAL_ROUNDS, not no_test, restart, max_cost), list[str]()
    with open_project() as project:
        application = Application(project, rubric)
        if adopt:
            report, said = adopt_winner(application)
        elif show:
            report = ImprovementReport(application, last_cycle(application))
        elif dry_run:
            budget = forecast_improvement(application, options)
            return say_json(budget) if as_json else say(" ".join([budget_line(budget), *budget.notes]))
        else:
            with showing_progress() as progress:
                report = stages.improve(application, options, progress)
        if as_json:
            say_json(report.summary)
        elif adopt:
            say(" ".join([*said, "To score it on all of your cases: jurybox run"]))
        else:
            _show(report)
        failed = report.summary.stopped or (report.change and report.change.unpaired)
    raise typer.Exit(FAILED_ROWS if failed and not (show or adopt) else 0)


def _show(report: "ImprovementReport") -> None:
    from jurybox.improving import wording
    from jurybox.report.wording import difference

    say(f"Improving the application's prompt for {report.rubric.name}. {wording.sizes_line(report)}", "bold")
    if drafts := report.summary.candidates:
        say("\nDrafts, with the judges' gain on the cases for choosing one", "bold")
        gains = ("–" if each.gain is None else difference(report.rubric, each.gain) for each in drafts)
        rows = [
            [each.name, gain, wording.draft_outcome(report, each)] for each, gain in zip(drafts, gains, strict=True)
        ]
        say_table(["Draft", "Gain", "Outcome"], rows)
        for each in drafts:
            say(f"{each.name}: {each.idea}", "dim", 2)
    if report.diff:
        say("\nThe new prompt", "bold")
        for line in report.diff:
            say(f"{line[0]} {line[1:]}", {"+": "green", "-": "red"}.get(line[0], ""), 2)
    say(f"\n{wording.headline(report)}", "bold cyan")
    for line in filter(None, [wording.change_line(report), *wording.findings(report)]):
        say(line, indent=2)
    for line in wording.cost_lines(report):
        say(line, "dim", 2)
    warn(*report.summary.stopped, *wording.caveats(report))
    say_next_steps(_next_steps(report))


def _next_steps(report: "ImprovementReport") -> list[str]:
    from jurybox.improving import wording
    from jurybox.improving.adopt import why_not_adopt

    command, runs = f"jurybox improve {shlex.quote(report.rubric.name)}", report.summary.runs
    if report.has_no_winner:
        return [f"Search for longer: {command} --rounds N", "See whether the fault lies elsewhere: jurybox diagnose"]
    if not report.change:
        return [] if any(run.deleted for run in report.runs) else [f"To go on: {command}"]
    steps = []
    if wording.needs_labels(report):
        steps += [wording.labels_line(report), *(f"  jurybox sample run-{run}.xlsx --run {run}" for run in runs)]
        steps.append(f"Read each sheet back with `jurybox label`, and then: {command} --show")
    steps.append(f"See the cases that were fixed and broken: jurybox compare {' '.join(runs)}")
    if report.summary.adopted:
        steps.append("The new prompt has been adopted.")
    elif not why_not_adopt(report):
        steps.append(f"{'Adopt it' if wording.is_proven(report) else 'To adopt it all the same'}: {command} --adopt")
    return steps
