"""Commands that get labels from reviewers."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from jurybox.cli.console import AsJson, RunOption, Texts, open_project, open_results, say, say_json, say_table, warn
from jurybox.errors import JuryboxError
from jurybox.text import count, shorten

commands = typer.Typer()
_Rubrics = Annotated[Texts, typer.Option("--rubric", metavar="NAME", help="Only this rubric. Can be repeated.")]
_Columns = Annotated[
    Texts,
    typer.Option("--column", metavar="RUBRIC=COLUMN", help="Read a rubric's labels from this column. Can be repeated."),
]
_DISAGREEMENTS_SHOWN = 20


@commands.command()
def sample(
    file: Annotated[Path, typer.Argument(help="The sheet to write, as .csv or .xlsx.")],
    size: Annotated[int | None, typer.Option(min=1, help="Cases in the sample. Default: as before, or 50.")] = None,
    missing: Annotated[bool, typer.Option("--missing", help="Only the rows that still need a label.")] = False,
    all_repeats: Annotated[bool, typer.Option("--all-repeats", help="Every repeat of the sample's cases.")] = False,
    rubrics: _Rubrics = None,
    which: RunOption = None,
    as_json: AsJson = False,
) -> None:
    """Write the random sample as a sheet for reviewers."""
    from jurybox.files.writing import check_sheet_name
    from jurybox.results.sample_order import USUAL_SIZE
    from jurybox.review.import_labels import check_may_overwrite
    from jurybox.review.sheets import write_sample

    check_sheet_name(file)
    with open_results(which) as results:
        check_may_overwrite(results.project, file)
        cases = len(results.run_index.ranked)
        written = write_sample(
            results, file, size or results.sample_size or USUAL_SIZE, results.chosen(rubrics), missing, all_repeats
        )
    if as_json:
        return say_json(written)
    if not written["rows"]:
        return say(f"All of the sample of {written['size']:,} is labelled. To grow it, give a larger --size.")
    say(f"Wrote {count(written['rows'], 'answer')} of run {written['run']} to {file}, in the sample's order.")
    if size and size > written["size"]:
        say(f"The run has only {count(written['size'], 'case')}, so the sample is all of them.")
    if not size and written["size"] < min(cases, USUAL_SIZE):
        say(f"The sample has {count(written['size'], 'case')}, as before. For a larger one, give --size {USUAL_SIZE}.")
    if written["unanswered"]:
        say(f"Left out, having no answer: {count(written['unanswered'], 'case')} of the sample.")
    if written["unsearched"]:
        lacking = count(written["unsearched"], "answer")
        say(f"The sheet has no sources for {lacking}, whose search failed or was not made.")
        say(f"Before you send it, run `jurybox run --resume {written['run']}`, and write it again.")
    say(f"Fill in {', '.join(written['rubrics'])} from the top, and skip no row: write `cannot judge` instead.")
    return say(f"Then: jurybox label {shlex.quote(str(file))}")


@commands.command()
def label(
    file: Annotated[Path, typer.Argument(help="A table with a `case` column, and a column for each rubric.")],
    random: Annotated[bool, typer.Option("--random", help="All rows, or your own random draw.")] = False,
    picked: Annotated[bool, typer.Option("--picked", help="These are overrides, which must not measure.")] = False,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take back labels that were read by mistake.")] = False,
    reviewer: Annotated[str | None, typer.Option(help="Who gave them. Default: whom the file names, or you.")] = None,
    columns: _Columns = None,
    which: RunOption = None,
    as_json: AsJson = False,
) -> None:
    """Read reviewers' labels, and show the corrected score."""
    from jurybox.analysis.summary import summarise
    from jurybox.cli.result_text import show_scores
    from jurybox.files.tables import NoHeader
    from jurybox.results.run_results import load_results
    from jurybox.review.import_labels import Declared, import_labels, withdraw_labels

    if random + picked + withdraw > 1:
        raise JuryboxError("Give only one of --random, --picked and --withdraw.")
    named = {rubric.strip(): column.strip() for rubric, _, column in (each.partition("=") for each in columns or [])}
    if not all([*named, *named.values()]) or len(named) < len(columns or []):
        raise JuryboxError("Give --column a rubric and its column, once for each rubric, as in solved=reward.")
    with open_project() as project:
        name = (reviewer or "").strip() or None
        if withdraw:
            read = withdraw_labels(project, file, which, name, named)
        else:
            declared: Declared = "random" if random else "picked" if picked else None
            try:
                read = import_labels(project, file, which, name, declared, columns=named)
            except NoHeader as error:
                raise JuryboxError(f"{error}\nFor labels under another name, give --column RUBRIC=COLUMN.") from None
        results = load_results(project, project.find_run(read["run"]))
        summary = summarise(results)
    if as_json:
        return say_json({**dict(summary), "labels": read})
    if withdraw:
        say(f"Took back that reviewer's labels on {count(read['withdrawn'], 'answer')}.", "bold")
    else:
        _show_import(read, columns or [])
    return show_scores(results, summary)


def _show_import(read: dict[str, Any], columns: list[str]) -> None:
    kinds = ", ".join(f"{read[kind]:,} {kind}" for kind in ("new", "changed", "unchanged") if read[kind])
    who = f", from {', '.join(read['reviewers'])}" if read["reviewers"] else ""
    say(
        f"Read {count(read['sample'] + read['picked'], 'label')} for run {read['run']}{who}: {kinds or 'none new'}.",
        "bold",
    )
    if read["changed"]:
        warn("A changed label replaces that reviewer's earlier one. For another person's, give --reviewer NAME.")
    if read["declared"] == "random":
        undo = shlex.join(["jurybox", "label", read["file"], *(f"--column={each}" for each in columns), "--withdraw"])
        warn(f"They count as random on your word. If somebody chose these rows, take them back with: {undo}")
    if read["picked"] and read["could_be_random"]:
        warn(
            f"{read['picked']:,} were not taken as part of the random sample, so they do not change the score. "
            "To correct the sample, edit its whole sheet. If you drew these rows at random yourself, add --random."
        )
    if read["blanks_skipped"]:
        warn(
            f"Taken as skipped: {count(read['blanks_skipped'], 'blank cell')}. Fill them in, or write `cannot judge`. "
            "If those rows were never part of the set, delete them and read the file again."
        )
    if read["blanks_outside"]:
        warn(
            f"Taken as outside the set: {count(read['blanks_outside'], 'blank cell')}. "
            "If any was skipped for being hard, the score is biased: write `cannot judge` there."
        )
    if read["unanswered"]:
        warn(f"Left out: {count(read['unanswered'], 'label')} for cases with no answer in this run.")
    for column in read["unread_columns"]:
        warn(f"The column `{column}` was not read. If it holds labels, name it as its rubric is named.")


@commands.command()
def disagreements(
    file: Annotated[Path | None, typer.Argument(help="Write them as a sheet, .csv or .xlsx.")] = None,
    rubrics: _Rubrics = None,
    which: RunOption = None,
    as_json: AsJson = False,
) -> None:
    """List the answers on which judges differ from each other, or from a reviewer."""
    from jurybox.files.writing import check_sheet_name
    from jurybox.review.disagreements import describe_disagreement, disputed_rows
    from jurybox.review.import_labels import check_may_overwrite
    from jurybox.review.sheets import write_disagreements

    with open_results(which) as results:
        rows = list(disputed_rows(results, results.chosen(rubrics)))
        if file:
            check_sheet_name(file)
            check_may_overwrite(results.project, file)
            write_disagreements(results, file, rows)
    described = list(map(describe_disagreement, rows))
    if as_json:
        return say_json({"run": str(results.run.number), "disagreements": described})
    say(f"Run {results.run.number} has {count(len(rows), 'disagreement')}.", "bold")
    if file:
        return say(f"Wrote {file}. To settle rows, fill in `human`, then: jurybox label {shlex.quote(str(file))}")
    return _show_disagreements(described, results.run.number)


def _show_disagreements(described: list[dict[str, Any]], run: int) -> None:
    from jurybox.spec.rubrics import outcome_text

    def cell(outcome: Any, turn: int | None = None) -> str:
        return "–" if outcome is None else outcome_text(outcome) + f" (turn {turn})" * bool(turn)

    def opinion(given: dict[str, Any]) -> str:
        return cell(given.get("label"), given.get("turn"))

    for rubric in dict.fromkeys(each["rubric"] for each in described):
        found = [each for each in described if each["rubric"] == rubric]
        judges = list(dict.fromkeys(name for each in found for name in each["judges"]))
        rows = []
        for each in found[:_DISAGREEMENTS_SHOWN]:
            verdicts = [opinion(each["judges"].get(name, {})) for name in judges]
            labels = ", ".join(map(opinion, each["reviewers"].values())) or "–"
            rows.append([each["case"], shorten(each["input"], 50), *verdicts, cell(each["verdict"]), labels])
        say(f"\n{rubric}" + (f": the first {len(rows)}" if len(found) > len(rows) else ""), "bold cyan")
        say_table(["Case", "Input", *judges, "Jury", "Reviewers"], rows)
    if described:
        say(f"\nFor a sheet with the answers and reasons: jurybox disagreements disagreements.xlsx --run {run}")
