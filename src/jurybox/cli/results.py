"""`jurybox results` and `jurybox runs`: scores in the terminal."""

from typing import Annotated

import typer

from jurybox.cli.console import AsJson, RunArgument, Texts, open_project, say, say_json, say_table
from jurybox.errors import JuryboxError

commands = typer.Typer()


@commands.command()
def results(
    which: RunArgument = None,
    by: Annotated[Texts, typer.Option(metavar="TAG", help="Show the scores by this tag too.")] = None,
    margin: Annotated[
        float | None, typer.Option(help="Say how many labels this margin needs. 0.05 is ±5 points.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show a run's scores and its worst answers."""
    from jurybox.cli.result_text import show_run
    from jurybox.results.run_results import load_results
    from jurybox.results.slices import find_tag

    if margin is not None and not 0 < margin < 0.5:
        raise JuryboxError("--margin is a share between 0 and 0.5. For ±5 points, give 0.05.")
    with open_project() as project:
        spec = project.spec.model_copy(update={"margin": margin or project.spec.margin})
        found = load_results(project.with_spec(spec), project.find_run(which))
        show_run(found, as_json, by=[find_tag(found.run_index, tag) for tag in by or []])


@commands.command()
def runs(as_json: AsJson = False) -> None:
    """List the runs, with what each one tested and its scores."""
    from jurybox.analysis.summary import summarise
    from jurybox.report import wording
    from jurybox.results.run_results import load_results

    listed, rows = [], []
    with open_project() as project:
        for number in project.runs.every_number():
            results = load_results(project, project.runs.get(number))
            summary, scores = summarise(results), {each.rubric.name: each.score() for each in results.rubrics}
            about = summary.model_dump(mode="json", include={"run", "name", "started", "target", "cases", "complete"})
            listed.append(about | {"scores": scores})
            said = (f"{name} {wording.shown_score(results.of(name).rubric, score)}" for name, score in scores.items())
            status = ", not finished" if results.run_index.state.waiting else ", with errors"
            cases = f"{summary.cases:,}" + status * (not summary.complete)
            rows.append(
                [
                    summary.run,
                    summary.name or "",
                    summary.started[:10],
                    summary.target.description,
                    cases,
                    "\n".join(said),
                ]
            )
    if as_json:
        say_json({"runs": listed})
    elif rows:
        say_table(["Run", "Name", "Date", "Target", "Cases", "Scores"], rows)
    else:
        say("There are no runs yet. Start one with: jurybox run")
