"""`jurybox run`."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jurybox.cli.console import (
    CHECK_FAILED,
    FAILED_ROWS,
    AsJson,
    MaxCost,
    Texts,
    complain,
    open_project,
    option,
    say,
    say_json,
    say_table,
    showing_progress,
    warn,
)
from jurybox.errors import JuryboxError
from jurybox.text import count

if TYPE_CHECKING:
    from jurybox.project.project import Project
    from jurybox.results.run_results import Results
    from jurybox.runner.run import Options

commands = typer.Typer()


# A shell turns a pattern into many arguments, and our message says how to avoid that.
@commands.command(context_settings={"allow_extra_args": True})
def run(
    context: typer.Context,
    which: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="The run to resume. Default: the latest.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Do only what is missing or failed.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Predict calls and cost, and call nothing.")] = False,
    compare: Annotated[bool, typer.Option("--compare", help="Then compare it with the run before.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Then hold it to the spec's `check` rules, and exit with 1 if one fails.")
    ] = False,
    queue: Annotated[bool, typer.Option("--queue", help="Hand it to the workers, and wait.")] = False,
    name: Annotated[str | None, typer.Option(help="A name for the run, which serves wherever its number does.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Take only this many cases, at random.")] = None,
    target: Annotated[Texts, option("NAME", "Only this one of the `targets` or variants. Can be repeated.")] = None,
    spec: Annotated[Path | None, option("FILE", "The spec to run. Default: jurybox.yaml.")] = None,
    cases: Annotated[
        Texts, option("FILE", "A file, folder or pattern to take the cases from. Can be repeated.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Draw about N rows of traffic at random, in whole sessions.")
    ] = None,
    since: Annotated[str | None, option("TIME", "Only rows from then on, such as 2027-01-31, yesterday or 7d.")] = None,
    until: Annotated[str | None, option("TIME", "Only rows from before then, such as 2027-02-01 or today.")] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Ask the target the traffic's requests, and leave its logged answers out.")
    ] = False,
    max_cost: MaxCost = None,
    as_json: AsJson = False,
) -> None:
    """Ask the target, and have the judges score its answers. Each of the spec's `targets` gets a run."""
    from jurybox.cli.result_text import show_ranking, show_run
    from jurybox.project.project import LATEST, run_name
    from jurybox.runner.run import Options
    from jurybox.runner.variants import variant_options

    if stray := next(iter(context.args), None) if resume else which:
        if cases:
            raise JuryboxError(f"`{stray}` is not expected here. Put a pattern in quotes: --cases 'logs/*.jsonl'")
        raise JuryboxError(f"`{stray}` is not expected here. To go on with a run: jurybox run --resume RUN")
    if resume and (name is not None or limit or target):
        raise JuryboxError("--name, --limit and --target are for a new run. To resume: jurybox run --resume RUN")
    files = [os.path.relpath(os.path.expanduser(each), _folder_of(spec)) for each in cases or []]  # noqa: PTH111
    flags = {"cases": files, "sample": sample, "since": since, "until": until}
    chosen = {flag: value for flag, value in flags.items() if value}
    if resume and chosen:
        raise JuryboxError(f"--{next(iter(chosen))} is for a new run. A run that is resumed keeps its cases.")
    named = None if name is None else run_name(name)
    options = Options(
        resume=(which or LATEST) if resume else None, max_cost=max_cost, name=named, limit=limit, replay=replay
    )
    with open_project(spec or Path()) as opened:
        project = opened.with_spec(opened.spec.model_copy(update=chosen))
        if replay and not (project.spec.target or project.spec.targets):
            raise JuryboxError("--replay needs an application to ask. Add a `target` to the spec.")
        runs = variant_options(project, options, target or [])
        if dry_run:
            _forecast(project, runs, as_json)
            return
        earlier = project.runs.before(project.find_run(options.resume).number) if resume else project.runs.numbers()
        if compare and len(runs) == 1 and not earlier:
            raise JuryboxError("There is no earlier run to compare with. Leave out --compare.")
        if check and (compare or len(runs) > 1):
            raise JuryboxError(
                "--check is for one run by itself. Leave out --compare, or choose a target with --target."
            )
        found = evaluate_with_progress(project, runs, queue)
        if check:
            raise typer.Exit(_show_checked(found[0], as_json))
        complete = all(each.complete for each in found)
        if len(found) > 1:
            show_ranking(found, as_json)
        elif compare:
            complete &= _show_change(found[0], as_json)
        else:
            show_run(found[0], as_json)
    raise typer.Exit(0 if complete else FAILED_ROWS)


def _folder_of(spec: Path | None) -> Path:
    """The spec's paths start there, and a path on the command line at the current folder."""
    return Path() if spec is None else spec if spec.is_dir() else spec.parent


def evaluate_with_progress(project: "Project", runs: Sequence["Options"], queue: bool = False) -> list["Results"]:
    if queue:
        from jurybox.jobs.queued_runs import evaluate_on_workers as evaluate
    else:
        from jurybox.runner.run import evaluate

    from jurybox.results.run_results import load_results
    from jurybox.runner.variants import evaluate_variants

    before, resumed = project.runs.numbers(), runs[0].resume
    try:
        with showing_progress() as progress:
            return [load_results(project, *each) for each in evaluate_variants(project, runs, progress, evaluate)]
    except KeyboardInterrupt:
        if resumed or project.runs.numbers() != before:
            number, begun = project.find_run(resumed).number, len(project.runs.numbers()) - len(before)
            rest = "".join(f" --target {shlex.quote(str(each.variant))}" for each in runs[max(begun, 1) :])
            complain(
                f"Interrupted. What arrived is stored. Go on with: jurybox run {'--queue ' * queue}--resume {number}"
                + f", and then: jurybox run{rest}" * bool(rest)
            )
        raise


def _forecast(project: "Project", runs: Sequence["Options"], as_json: bool) -> None:
    from jurybox.runner.run import predict

    with showing_progress() as progress:
        forecasts = [predict(project, each, progress) for each in runs]
    by_variant = dict(zip((each.variant for each in runs), forecasts, strict=True))
    if as_json:
        return say_json(forecasts[0] if len(runs) == 1 else {"dry_run": True, "variants": by_variant})
    for variant, forecast in by_variant.items():
        if variant:
            say(f"\n{variant}", "bold cyan")
        _show_forecast(forecast)
    return None


def _show_change(found: "Results", as_json: bool) -> bool:
    """Return whether every pair, if there are any, has been judged."""
    from jurybox.analysis.compare import Comparison
    from jurybox.analysis.summary import summarise
    from jurybox.calls.budget import cap_left
    from jurybox.cli.compare import judged_pairs, show_comparison
    from jurybox.report.wording import failure_line

    project, summary = found.project, summarise(found)
    comparison = Comparison.of_runs(project, project.run_before(found.run), found.run)
    spent = project.run_indexes.spending(found.run).toward_cap  # One cap covers the run and its pairs.
    pair_run = judged_pairs(project, comparison, cap_left(found.run.pins.max_cost, spent))
    if as_json:
        say_json(summary.model_dump(mode="json") | {"comparison": pair_run.summary})
    else:
        show_comparison(comparison, pair_run, [], [])
        warn(*map(failure_line, summary.failures), *summary.stopped, *summary.notes)
    return pair_run.complete


def _show_checked(found: "Results", as_json: bool) -> int:
    """Return the exit status. The rules may allow for failed rows, but never for a run that was stopped."""
    from jurybox.analysis.summary import summarise
    from jurybox.cli.check import show_check
    from jurybox.cli.result_text import show_run
    from jurybox.gate.rules import check

    if not as_json:
        show_run(found, as_json)
        say()
    checked = None if found.stops else check(found, found.project.spec.check)
    if as_json:
        say_json(summarise(found).model_dump(mode="json") | {"check": checked})
    elif checked:
        show_check(found, checked)
    if not checked:
        number = found.run.number
        complain(f"Run {number} was stopped, so it was not checked. Go on with: jurybox run --resume {number} --check")
        return FAILED_ROWS
    return 0 if checked.passed else CHECK_FAILED


def _show_forecast(forecast: dict[str, Any]) -> None:
    from jurybox.report import wording

    say(
        f"Dry run: {count(forecast['cases'], 'case')} would take {count(forecast['target_calls'], 'target call')}.",
        "bold",
    )
    rows = [
        [name, *(f"{use[part]:,}" for part in ("calls", "input_tokens", "output_tokens")), wording.dollars(use["cost"])]
        for name, use in forecast["judges"].items()
    ]
    say_table(["Judge", "Calls", "Tokens in", "Tokens out", "Cost"], rows)
    if simulated := forecast["simulated_user"]:
        say(wording.simulation_forecast(simulated))
    say(f"Expect {wording.usage_line(forecast['usage'])}.")
    if forecast["usage"]["calls"]:
        unseen = " Each answer is taken to be new, and six sentences long." if forecast["target_calls"] else ""
        say(f"Tokens and cost are estimates, without retries or a reasoning model's thinking.{unseen}", "dim")
    if forecast["usage"]["cost"] is None:
        say(
            "To know the cost, give each model's dollars for a million tokens: `price: {input: 0.25, output: 2}`.",
            "dim",
        )
    warn(*forecast["notes"])
