"""The command that says why answers fail."""

import getpass
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from jurybox.cli.console import (
    AsJson,
    MaxCost,
    RunArgument,
    Texts,
    open_results,
    option,
    say,
    say_json,
    say_next_steps,
    say_table,
)
from jurybox.cli.setup.generate import write_cases
from jurybox.errors import JuryboxError
from jurybox.text import count, percent, shorten, titled

if TYPE_CHECKING:
    from jurybox.analysis.schema import RubricDiagnosis
    from jurybox.spec.rubrics import Rubric

commands = typer.Typer()
_EXAMPLES = 2


@commands.command()
def diagnose(
    which: RunArgument = None,
    rubrics: Annotated[Texts, typer.Option("--rubric", metavar="NAME", help="Only this rubric.")] = None,
    advice: Annotated[bool, typer.Option(help="Have the writer, if there is one, suggest changes.")] = True,
    save: Annotated[str | None, option("GROUP", "Save a group's cases, or `all`, as a regression set.")] = None,
    like: Annotated[str | None, option("GROUP", "Have the writer draft more cases like a group's.")] = None,
    number: Annotated[int, typer.Option("--count", help="How many to draft.")] = 10,
    set_name: Annotated[str, typer.Option("--set", metavar="NAME", help="The set that they go in.")] = "regressions",
    max_cost: MaxCost = None,
    as_json: AsJson = False,
) -> None:
    """Sort a run's failures by cause, tool, document and theme."""
    from jurybox.analysis.diagnose import actions, groups
    from jurybox.calls.usage import Usage
    from jurybox.project.case_sets import draws_traffic

    with open_results(which) as results:
        project = results.project
        found = {each.rubric.name: groups.diagnose(results, each) for each in results.chosen(rubrics)}
        if save and like:
            raise JuryboxError("Give --save or --like, not both.")
        if wanted := save or like:
            having = [each for each in found.values() if actions.groups_named(each, wanted)]
            if len(having) > 1:
                raise JuryboxError("Say whose group it is: --rubric NAME")
            failing = having or [each for each in found.values() if each.failures] or list(found.values())
            group = actions.find_group(failing[0], wanted)
            if like:
                return write_cases(actions.order_like(results, group, set_name, number, max_cost), as_json)
            saved = actions.save_group(results, group, set_name, getpass.getuser())
            if as_json:
                return say_json({"run": str(results.run.number), "set": set_name, "saved": saved})
            step = "Make your change, then: jurybox run --compare"
            if draws_traffic(project):
                step = "Runs of logged answers leave it out. To put it to the spec's target: jurybox run --replay"
            return say(f"Saved {count(saved, 'case')} in the set {set_name}. {step}")
        usage = actions.add_advice(results, found, max_cost) if advice and project.spec.writing_model else Usage()
        if as_json:
            return say_json({"run": str(results.run.number), "rubrics": found, "usage": usage.to_json()})
        for name, each in found.items():
            _show(results.of(name).rubric, each)
    first = next(((name, each.causes[0].id) for name, each in found.items() if each.causes), None)
    if first:
        arguments = shlex.join([str(results.run.number), "--rubric", first[0], "--save", first[1]])
        keep = f"Keep a group as a regression set: jurybox diagnose {arguments}"
        say_next_steps([keep, "After your change, rerun and compare: jurybox run --compare"])
    return None


def _show(rubric: "Rubric", found: "RubricDiagnosis") -> None:
    from jurybox.report.wording import cost_text

    failed = f"{found.failures:,} of {count(found.scored, 'answer')}"
    say(f"\n{titled(rubric.name)}: {failed} did not pass", "bold cyan")
    for group in found.causes:
        say(f"\n{group.title}.", "bold", 2)
        say(f"{count(group.answers, 'answer')}, costing {cost_text(rubric, group.cost)} ({group.id})", indent=2)
        for example in group.examples[:_EXAMPLES]:
            say(f"{example.case}  {shorten(example.input, 150)}", indent=4)
            said = f"turn {example.turn}" if example.turn else "said"
            say(f"{said}: {shorten(example.claim or example.output, 200)}", "red", 8)
            if example.retrieved:
                say(f"retrieved: {shorten(example.retrieved, 200)}", "yellow", 8)
            if example.says:
                say(f"{example.document or 'the conversation'}: {shorten(example.says, 200)}", "green", 8)
            elif not example.claim and example.reason:
                say(shorten(example.reason, 200), indent=8)
    subject = "By document and theme" if found.documents else "By theme"
    for heading, others in (("By tool", found.tools), (subject, [*found.documents, *found.themes])):
        if not others:
            continue
        say()
        rows = [
            [each.id, f"{each.answers:,}", cost_text(rubric, each.cost), shorten(", ".join(each.cases), 50)]
            for each in others
        ]
        say_table([heading, "Answers", "Cost", "Cases"], rows)
    for each in found.slices:
        rates = f"{percent(each.pass_rate)} of {count(each.answers, 'answer')} pass, against {percent(each.rest)}"
        say(f"Clearly worse where {each.tag} is {each.value}: {rates}.", indent=2)
    for group, advice in ((each, each.advice) for each in found.groups if each.advice):
        say(f"\n{advice['name']} ({group.id}). A model suggests changing the {advice['where']}:", "bold", 2)
        say(f"{advice['suggestion']} (Cases {', '.join(advice['cases'])}.)", indent=4)
    for note in found.notes:
        say(note, "yellow", 2)
