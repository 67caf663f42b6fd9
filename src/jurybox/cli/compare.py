"""`jurybox compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jurybox.cli.console import (
    FAILED_ROWS,
    AsJson,
    MaxCost,
    Texts,
    open_project,
    option,
    say,
    say_json,
    say_table,
    showing_progress,
)
from jurybox.errors import JuryboxError
from jurybox.text import count, shorten, titled

if TYPE_CHECKING:
    from jurybox.analysis.compare import Comparison
    from jurybox.analysis.pair_runs import PairRun
    from jurybox.project.project import Project

commands = typer.Typer()

_SHOWN, _LISTED, _LONGEST = 3, 300, 400


@commands.command()
def compare(
    first: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run, or its exported .jsonl. Default: the one before.")
    ] = None,
    second: Annotated[str | None, typer.Argument(metavar="[RUN]", help="Likewise. Default: the latest.")] = None,
    more: Annotated[Texts, typer.Argument(metavar="[RUN...]", help="More runs, for one table of them all.")] = None,
    by: Annotated[list[str] | None, option("TAG", "Show the change in every slice of this tag.")] = None,
    case: Annotated[list[str] | None, option("ID", "Show this case's two answers in full.")] = None,
    again: Annotated[
        bool, typer.Option("--rejudge", help="First have the later run's judges judge the other's answers.")
    ] = False,
    max_cost: MaxCost = None,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two runs: the second less the first. Three or more are ranked in a table."""
    from jurybox.analysis.compare import Comparison
    from jurybox.analysis.compared_run import find_compared
    from jurybox.analysis.summary import failed_calls
    from jurybox.calls.budget import cap_left
    from jurybox.cli.result_text import show_ranking
    from jurybox.project.project import LATEST, is_file
    from jurybox.report.wording import failure_line
    from jurybox.results.run_results import load_results
    from jurybox.results.slices import find_tag
    from jurybox.runner.rejudge import Rejudging, rejudge

    with open_project() as project:
        if more:
            if by or case or again:
                raise JuryboxError("--by, --case and --rejudge are for two runs.")
            show_ranking([load_results(project, project.find_run(each)) for each in (first, second, *more)], as_json)
            return
        if first is None and len(project.runs.ordinary_numbers()) == 1:
            raise JuryboxError("There is only one run. Change something, and then: jurybox run --compare")
        names, rejudged = (first or str(project.run_before(project.find_run()).number), second or LATEST), Rejudging()
        if again and any(map(is_file, names)):
            raise JuryboxError("Only a stored run can be judged again. Leave out --rejudge, or name two runs.")
        if again:
            with showing_progress() as progress:
                rejudged = rejudge(project, project.find_run(names[0]), project.find_run(names[1]), max_cost, progress)
                for line in [*map(failure_line, failed_calls(rejudged.failures)), *rejudged.stops]:
                    progress.tell(line)
            max_cost = cap_left(project.cap(max_cost), rejudged.spent)
        found = Comparison(*(find_compared(project, name, Path(name)) for name in names))
        tags = [] if as_json else [find_tag(found.runs[1].run_index, tag) for tag in by or []]
        pair_run = judged_pairs(project, found, max_cost)
        if as_json:
            say_json(pair_run.summary)
        else:
            show_comparison(found, pair_run, tags, case or [])
    raise typer.Exit(FAILED_ROWS if rejudged.stops or rejudged.failures or not pair_run.complete else 0)


def judged_pairs(project: "Project", found: "Comparison", max_cost: float | None) -> "PairRun":
    from jurybox.analysis.pair_runs import PairRun

    with showing_progress() as progress:
        return PairRun(project, found).judge(max_cost, progress)


def show_comparison(found: "Comparison", pair_run: "PairRun", tags: list[str], cases: list[str]) -> None:
    from jurybox.analysis.compare import run_title
    from jurybox.report import wording

    summary = found.summary
    title = f"{'Run ' * summary.second.isdecimal()}{summary.second} against {run_title(summary.first)}"
    say(f"{title}, on {count(summary.cases.shared, 'shared case') if summary.paired else 'different cases'}", "bold")
    for name, target in ((summary.first, summary.targets[0]), (summary.second, summary.targets[1])):
        if summary.targets[0] != summary.targets[1] and target:
            say(f"{titled(run_title(name))}: {target}", "dim")
    for name, change in summary.rubrics.items():
        rubric = found.pairs[name].rubric
        say(f"\n{titled(name)}. {wording.change_headline(rubric, change, summary.first, summary.second)}", "bold cyan")
        for line in wording.change_details(rubric, change):
            say(line, indent=2)
        for tag in tags:
            rows = [
                [value, f"{each.paired:,}", wording.difference(rubric, each.difference), each.verdict]
                for value, each in change.tags[tag].items()
            ]
            say()
            say_table([tag, "Cases", "Change", "Allowing for chance"], rows)
        unstable = "Unstable in either run"
        for kind, keys in (("Regressed", change.regressed), ("Fixed", change.fixed), (unstable, change.unstable)):
            if keys:
                say(f"\n{kind} ({len(keys):,}): {shorten(', '.join(keys), _LISTED)}", "bold", 2)
            for key in keys[:_SHOWN] if kind != unstable and not cases else []:
                _show_answers(found, key, name, _LONGEST)
    _show_preferences(pair_run)
    for key in cases:
        say()
        _show_answers(found, key, next(iter(found.pairs)), None)
    say()
    for line in wording.cost_lines(summary):
        say(line, "dim")
    for line in pair_run.summary.notes:
        say(line, "yellow")
    if summary.can_rejudge:
        say(f"To judge the old answers again: jurybox compare {summary.first} {summary.second} --rejudge")


def _show_preferences(pair_run: "PairRun") -> None:
    from jurybox.analysis.summary import summarise
    from jurybox.report import wording

    if not (results := pair_run.results):
        return
    for name, found in pair_run.preferences.items():
        rubric = results.of(name).rubric
        say(f"\n{titled(name)}. {wording.win_rate(rubric, found.score, found.pairs)}", "bold cyan")
        for line in wording.preference_lines(rubric, found):
            say(line, indent=2)
        if not found.score.corrected:
            say(f"For a corrected win rate, label a sample: jurybox sample pairs.xlsx --run {found.run}", indent=2)
    summary = summarise(results)
    for line in [*map(wording.failure_line, summary.failures), *summary.stopped]:
        say(line, "yellow")
    say(f"The pairs took {wording.usage_line(summary.usage)}.", "dim", 2)


def _show_answers(found: "Comparison", key: str, rubric: str, longest: int | None) -> None:
    """With no `longest`, they are shown whole."""
    from jurybox.conversations import prompt_and_transcript
    from jurybox.report.text_diff import marked_differences

    answers, texts = found.answers(key, rubric), []
    for each, other in zip(answers, reversed(answers), strict=True):
        text, tools = each.excerpt(rubric) or "(no answer)", ", ".join(each.tools_beyond(other))
        transcript = prompt_and_transcript(each.answer.messages)[1] if each.answer else ""
        extra = f" (Extra calls: {tools})" if tools else ""
        texts.append(shorten(text, longest) + extra if longest else transcript or text)
    # Two conversations are not versions of one text, so no word is marked.
    is_marked = not any(each.is_conversation for each in answers)
    old, new = marked_differences(*texts) if is_marked else ([(text, False)] for text in texts)
    say(f"{key}  {shorten(answers[1].request, 150)}", indent=2)
    say("- " + "".join(f"[-{text}-]" if differs else text for text, differs in old), "red", 6)
    say("+ " + "".join(f"{{+{text}+}}" if differs else text for text, differs in new), "green", 6)
