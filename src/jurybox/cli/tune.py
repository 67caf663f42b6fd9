"""The command that improves a judge against labels."""

import re
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jurybox.cli.align import refuse_options, threshold_options
from jurybox.cli.console import (
    FAILED_ROWS,
    AsJson,
    MaxCost,
    Texts,
    open_project,
    option,
    say,
    say_json,
    say_next_steps,
    say_table,
    showing_progress,
    warn,
)
from jurybox.errors import JuryboxError, suggestion
from jurybox.text import TextTable, count

if TYPE_CHECKING:
    from jurybox.tuning.report import TuningReport

commands = typer.Typer()


@commands.command()
def tune(
    rubric: Annotated[str, typer.Argument(help="A rubric of the spec. With --table, a name for what is rated.")],
    judge: Annotated[Texts, option("NAME", "The judge to tune. With --table: columns of recorded scores.")] = None,
    metric: Annotated[str | None, option("NAME", "mae, brier, kappa, auc, spearman or kendall.")] = None,
    candidate: Annotated[list[Path] | None, option("FILE", "A prompt of your own. Can be repeated.")] = None,
    model: Annotated[Texts, option("MODEL", "A model to compare. With --table, the first is the baseline.")] = None,
    drafts: Annotated[int | None, typer.Option(min=0, max=10, help="Default: 3, or 0 if you give candidates.")] = None,
    stage: Annotated[str | None, option("NAME", "Stop after split, diagnose, propose, select, freeze or test.")] = None,
    winner: Annotated[str | None, option("NAME", "Freeze this candidate, whatever validation says.")] = None,
    threshold: Annotated[list[float] | None, option("0-1", "Further thresholds for the confusion counts.")] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Leave an unfinished cycle, and begin anew.")] = False,
    show: Annotated[bool, typer.Option("--show", help="Show the last cycle, and call nothing.")] = False,
    adopt: Annotated[bool, typer.Option("--adopt", help="Put the last cycle's winner in the spec.")] = False,
    out: Annotated[Path | None, option("FOLDER", "Write the report, its frames and its figures here.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Predict calls and cost, and call nothing.")] = False,
    max_cost: MaxCost = None,
    table: Annotated[Path | None, option("FILE", "Tune on a table of inputs, outputs and ratings.")] = None,
    human: Annotated[str | None, option("COLUMN", "Table: the ratings.")] = None,
    prompt: Annotated[Path | None, option("FILE", "Table: the baseline's prompt.")] = None,
    criteria: Annotated[str | None, option("TEXT", "Table: the question that the judge is asked.")] = None,
    writer: Annotated[str | None, option("MODEL", "Table: the model that drafts. Default: the judge's.")] = None,
    scale: Annotated[str | None, option("WORST-BEST", "Table: such as 1-5, or bad,fair,good. Default: 0-1.")] = None,
    judge_scale: Annotated[Texts, option("SCALE", "Table: the judge's scale, if it differs.")] = None,
    human_scale: Annotated[str | None, option("SCALE", "Table: the ratings' scale, if it differs.")] = None,
    pass_mark: Annotated[str | None, option("LABEL", "Table: the lowest passing rating.")] = None,
    group: Annotated[str | None, option("COLUMN", "Table: rows that share a value stay in one split.")] = None,
    split: Annotated[str | None, option("COLUMN", "Table: splits that you have made yourself.")] = None,
    seed: Annotated[int | None, option("N", "Table: the seed of the splits. Default: 0.")] = None,
    as_json: AsJson = False,
) -> None:
    """Improve a judge against labels, and prove the gain on held-out rows."""
    from jurybox.alignment.from_table import Columns
    from jurybox.project.prompt_files import read_prompt_file
    from jurybox.stats.agreement import Metric
    from jurybox.store.tunings import Candidate
    from jurybox.tuning.adopt import adopt_winner
    from jurybox.tuning.cost import forecast_cycle
    from jurybox.tuning.cycles import STAGES, TuningOptions
    from jurybox.tuning.project_dataset import ProjectDataset
    from jurybox.tuning.report import TuningReport
    from jurybox.tuning.stages import tune_judge
    from jurybox.tuning.table_dataset import TableDataset, TableOptions, open_table

    if show + adopt + dry_run > 1 or ((show or adopt) and (candidate or stage or restart or winner or drafts)):
        raise JuryboxError("--show, --adopt and --dry-run are steps of their own. Give one, after or before tuning.")
    with ExitStack() as stack:
        dataset: ProjectDataset | TableDataset
        if table:
            if not human or adopt:
                raise JuryboxError(
                    "A table has no spec to adopt into." if adopt else "Name the ratings: --human COLUMN"
                )
            out = out or Path("tuning-" + re.sub(r"\W+", "-", rubric))
            columns = Columns(judge or [], human, group, scale, judge_scale or [], human_scale, pass_mark, split)
            text = read_prompt_file(prompt) if prompt else None
            source = TableOptions(table, rubric, columns, out, text or None, model or [], writer, criteria, seed or 0)
            dataset = stack.enter_context(open_table(source))
            models, notes = dataset.candidates, dataset.notes
        else:
            scales = {"scale": scale, "judge_scale": judge_scale, "human_scale": human_scale, "pass_mark": pass_mark}
            rest = {"human": human, "criteria": criteria, "writer": writer, "group": group, "split": split}
            refuse_options("--table FILE", prompt=prompt, **scales, **rest, seed=seed)
            if judge and len(judge) > 1:
                raise JuryboxError("Tune one --judge at a time. To compare it with another's model, give --model NAME.")
            dataset = ProjectDataset(stack.enter_context(open_project()), rubric, judge[0] if judge else None)
            models, notes = [Candidate(each, dataset.baseline.prompt, each) for each in model or []], []
        own = [*(Candidate(file.stem, read_prompt_file(file)) for file in candidate or []), *models]
        if dataset.baseline.column and (candidate or drafts):
            raise JuryboxError("Recorded scores cannot try a prompt. Give --model in place of --judge.")
        thresholds = threshold_options(threshold or [])
        chosen = _one_of(metric, list(Metric), "metric")
        options = TuningOptions(
            _one_of(stage, STAGES, "stage"), chosen, thresholds, own, drafts, winner, restart, max_cost
        )
        if dry_run:
            return (say_json if as_json else _show_forecast)(forecast_cycle(dataset, options))
        if adopt and isinstance(dataset, ProjectDataset):
            report = adopt_winner(dataset)
        elif show:
            report = TuningReport(dataset, dataset.last_cycle())
        else:
            with showing_progress() as progress:
                for note in notes:
                    progress.tell(note)
                report = tune_judge(dataset, options, progress)
        if out:
            from jurybox.tuning.export import export_report

            export_report(report, out)
        if as_json:
            say_json(report.as_json())
        elif adopt:
            say(f"{dataset.judge} now has {report.leader}. To judge the latest run with it: jurybox run --resume")
        else:
            _show(report, out, in_project=not table)
    raise typer.Exit(FAILED_ROWS if report.stopped or (report.errors and not (show or adopt)) else 0)


def _one_of(written: str | None, choices: Any, what: str) -> Any:
    found = next((each for each in choices if each == (written or "").strip().lower()), None)
    if written is not None and found is None:
        raise JuryboxError(f"There is no {what} `{written}`. {suggestion(written, choices)}")
    return found


def _show_forecast(found: dict[str, Any]) -> None:
    from jurybox.report.wording import usage_line

    sizes = ", ".join(f"{number:,} {split.replace('_', '-')}" for split, number in found["rows"].items())
    say(f"Dry run: {count(found['candidates'], 'candidate')}, on {sizes} rows.", "bold")
    say(" ".join([f"Expect about {usage_line(found['usage'])}.", *found["notes"]]))


def _show(report: "TuningReport", out: Path | None, in_project: bool) -> None:
    from jurybox.alignment.wording import differences_table, judge_headline
    from jurybox.report.wording import usage_line

    def show_table(table: TextTable) -> None:
        say(f"\n{table.title}", "bold")
        say_table(table.columns, table.rows)

    cycle, name = report.cycle, shlex.quote(report.cycle.rubric)
    say(f"Tuning {cycle.plan.judge if in_project else 'a judge'} on {cycle.rubric}. {report.sizes}.", "bold")
    if report.development:
        say("\nThe original judge (baseline), on the answers for writing prompts", "bold")
        found = [f"{each.finding} {each.evidence}" for each in report.development.findings]
        faults = [f"The writer: {each['fault']}" for each in report.faults]
        for line in [judge_headline(report.development), *found, *faults]:
            say(line, indent=2)
    if cycle.candidates:
        show_table(report.candidate_table)
        for each in (each for each in report.candidates if each["idea"]):
            say(f"{each['name']}: {each['idea']}", "dim", 2)
    if report.pair:
        show_table(differences_table(report.pair)._replace(title="The final test"))
    say(f"\n{report.headline}", "bold cyan")
    for line in report.statistics:
        say(line, "dim", 2)
    for line in report.trade_offs:
        say(f"Trade-off: {line}", indent=2)
    warn(*report.stopped, *report.caveats)
    say(f"{usage_line(report.usage)}.", "dim")
    command = f"jurybox tune {name} --show --out tuning"
    steps = [f"Read the report: {out / 'report.html'}" if out else f"For the full report: {command}"]
    if cycle.all("adopted"):
        steps.append(f"{report.leader} has been adopted.")
    elif report.stopped or report.verdict is None:
        steps.append("To go on, give the same command, with no --stage.")
    elif not cycle.winner:
        is_recorded = cycle.plan.baseline.column
        steps.append(
            "Try another --judge column." if is_recorded else "Add a --candidate, or get new drafts with --restart."
        )
    elif report.verdict != "worse":
        steps += [f"The winning prompt is in {report.prompt_file}"] if report.prompt_file else []
        adopt = "Adopt it" if report.verdict == "better" else "Keep the original judge. To adopt this one anyway"
        steps += [f"{adopt}: jurybox tune {name} --adopt"] if in_project else []
    say_next_steps(steps)
