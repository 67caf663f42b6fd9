"""`jurybox check`, the gate for CI."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jurybox.cli.console import CHECK_FAILED, AsJson, RunArgument, Texts, open_results, option, pairs, say, say_json
from jurybox.errors import JuryboxError

if TYPE_CHECKING:
    from jurybox.gate.rules import CheckResult
    from jurybox.results.run_results import Results

commands = typer.Typer()


@commands.command()
def check(
    which: RunArgument = None,
    least: Annotated[Texts, typer.Option("--min", metavar="RUBRIC=0.8", help="A minimum for the jury's score.")] = None,
    min_corrected: Annotated[Texts, option("RUBRIC=0.8", "A minimum for the corrected score.")] = None,
    baseline: Annotated[
        str | None, option("RUN|FILE|8w", "Fail on a significant drop from this. A period is for traffic.")
    ] = None,
    trust: Annotated[str | None, option("FILE", "An export to take the judges' trust from.")] = None,
    max_failed: Annotated[str | None, option("SHARE", "Of the rows, how many may lack a verdict. Default: 0.")] = None,
    always: Annotated[Texts, option("CASE|SET", "What must always pass. Can be repeated.")] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Make this run the baseline, and check nothing.")] = False,
    junit: Annotated[Path | None, option("FILE", "Write JUnit XML.")] = None,
    markdown: Annotated[Path | None, option("FILE", "Write a summary for a pull request.")] = None,
    as_json: AsJson = False,
) -> None:
    """Hold a run to the spec's rules and these, as a gate for CI."""
    from jurybox.files.writing import write_text
    from jurybox.gate import output, rules

    with open_results(which) as results:
        project, gate = results.project, results.project.spec.check
        for path in filter(None, (junit, markdown)):
            project.check_not_input(path)
        if accept and baseline and not baseline.lower().endswith(".jsonl"):
            raise JuryboxError("To accept a run, name it first, as in: jurybox check 3 --accept")
        if accept:
            file = rules.accept(results, baseline or gate.baseline)
            if as_json:
                return say_json({"run": str(results.run.number), "baseline": str(file)})
            return say(f"Run {results.run.number} is now the baseline. Commit {file.name} and the spec.")
        given = {
            "min": gate.min | {name: _share(value, "--min") for name, value in pairs(least)},
            "min_corrected": gate.min_corrected
            | {name: _share(value, "--min-corrected") for name, value in pairs(min_corrected)},
            "baseline": baseline or gate.baseline,
            "trust": trust or gate.trust,
            "max_failed": gate.max_failed if max_failed is None else _share(max_failed, "--max-failed"),
            "always": [*gate.always, *(always or [])],
        }

        def write_files(found: rules.CheckResult) -> None:
            for path, write in ((junit, output.as_junit), (markdown, output.as_markdown)):
                if path:
                    write_text(path, [write(found, project.spec.name)])

        try:
            checked = rules.check(results, gate.model_copy(update=given))
        except JuryboxError as error:  # An earlier check's files must not stand for this one.
            untested = rules.RuleResult(rubric="all", rule="testable", passed=False, message=str(error))
            write_files(rules.CheckResult(run=str(results.run.number), findings=[untested]))
            raise
        write_files(checked)
        if as_json:
            say_json(checked)
        else:
            show_check(results, checked)
    raise typer.Exit(0 if checked.passed else CHECK_FAILED)


def show_check(results: "Results", checked: "CheckResult") -> None:
    from jurybox.gate.output import failed_answers

    for each in checked.findings:
        say(
            f"{'pass' if each.passed else 'FAIL'}  {each.rubric}, {each.rule}: {each.message}",
            "" if each.passed else "red",
        )
    for line in failed_answers(results, checked):
        say(line.strip(), indent=2 + 2 * line.startswith(" "))
    for note in checked.notes:
        say(note, "yellow")
    say(f"Run {checked.run} {'passed' if checked.passed else 'failed'}.", "bold")


def _share(written: str, flag: str) -> float:
    from jurybox.text import as_number

    number = as_number(written.removesuffix("%"))
    share = number / 100 if number is not None and written.endswith("%") else number
    if share is None or not 0 <= share <= 1:
        raise JuryboxError(
            f"{flag} takes a share from 0 to 1, such as 0.8 or 80%, also for a scale. `{written}` is not."
        )
    return share
