"""Commands for a judge's prompt."""

from pathlib import Path
from typing import Annotated

import typer

from jurybox.cli.console import FAILED_ROWS, AsJson, RunOption, open_project, say, say_json, showing_progress, warn
from jurybox.text import shorten

commands = typer.Typer()
_Judge = Annotated[str | None, typer.Option(metavar="NAME", help="Only this judge. Default: every chat judge.")]


@commands.command("try")
def try_it(
    rubric: str,
    file: Annotated[Path | None, typer.Argument(help="The prompt. Default: the one in use.")] = None,
    number: Annotated[int, typer.Option("--count", min=1, max=100, help="Answers to try it on.")] = 5,
    judge: _Judge = None,
    which: RunOption = None,
    as_json: AsJson = False,
) -> None:
    """Try a rubric or a prompt on a few of a run's answers. No score changes."""
    from jurybox.project.prompt_files import read_prompt_file
    from jurybox.runner.preview import try_prompt
    from jurybox.spec.rubrics import outcome_text

    with open_project() as project, showing_progress() as progress:
        prompt = read_prompt_file(file) if file else None
        tried = try_prompt(project, project.find_run(which), rubric, prompt, judge, number, progress)
    if as_json:
        say_json(tried)
    for answer in [] if as_json else tried["answers"]:
        say(f"\n{answer['case']}  {shorten(answer['input'], 200)}", "bold")
        say(shorten(answer["output"], 500), indent=2)
        for name, each in answer["judges"].items():
            if each["error"]:
                say(f"{name} failed: {each['error']}", "red", 4)
                continue
            before = "" if each["before"] in (None, each["label"]) else f" (was {outcome_text(each['before'])})"
            say(f"{name}: {outcome_text(each['label'])}{before}. {shorten(each['reason'], 400)}", "cyan", 4)
    if not as_json:
        warn(*tried["stopped"])
    failed = any(each["error"] for answer in tried["answers"] for each in answer["judges"].values())
    raise typer.Exit(FAILED_ROWS if failed else 0)


@commands.command()
def adopt(rubric: str, file: Path, judge: _Judge = None, as_json: AsJson = False) -> None:
    """Name a prompt file in the spec. It makes a new version of each judge that uses it."""
    from jurybox.project.prompt_files import adopt_prompt

    with open_project() as project:
        judges = adopt_prompt(project, rubric, file, judge)
    if as_json:
        return say_json({"rubric": rubric, "file": str(file), "judges": judges})
    say(f"{file} is now the prompt for {rubric}, for: {', '.join(judges)}. Earlier verdicts stay in the store.")
    return say("To judge the latest run's answers with it: jurybox run --resume")
