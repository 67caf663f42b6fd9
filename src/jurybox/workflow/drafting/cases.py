"""Plan a generation of cases, and have it written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from math import ceil
from typing import Any

from jurybox.calls.usage import Usage
from jurybox.calls.waiting import wait_for
from jurybox.errors import JuryboxError
from jurybox.generate.cases import Task, case_request, topic_request
from jurybox.generate.personas import describe
from jurybox.generate.planning import Brief, plan_briefs, wanted_shares
from jurybox.generate.setting import Setting
from jurybox.generate.writer import field, write_list
from jurybox.knowledge.index import Index
from jurybox.knowledge.passages import Passage
from jurybox.models.prices import likely_tokens
from jurybox.progress import Progress
from jurybox.spec.generation import Persona
from jurybox.spec.project import MAIN_SET
from jurybox.store.drafts import Generation
from jurybox.text import count, digest, shorten
from jurybox.workflow.application import surely_takes_history
from jurybox.workflow.drafting.approval import set_name
from jurybox.workflow.drafting.batches import BATCH, Batches
from jurybox.workflow.drafting.generations import Order, finish, new_status, note_leaving, unfinished
from jurybox.workflow.drafting.writing import Writer, check_described, load_setting, open_writer
from jurybox.workflow.holdings import approved_personas, file_sets
from jurybox.workflow.knowledge import open_index
from jurybox.workflow.project import Project

_FEWEST_TOPICS, _MOST_TOPICS = 5, 60
_TOKENS_A_CASE, _TOKENS_A_CHECK = 200, 700
_PASSAGES_AN_INPUT = 2
_LIKELY_TOP_UP = 1.2


def generate_cases(project: Project, order: Order, progress: Progress) -> dict[str, Any]:
    return wait_for(_generate(project, order, progress))


async def _generate(project: Project, order: Order, progress: Progress) -> dict[str, Any]:
    order.number("case")
    async with open_writer(project, order.max_cost) as writer:
        setting, documents = load_setting(project, progress)
        setting = _narrowed(setting, order) if order.like else setting
        in_files = [case for cases in file_sets(project, Progress()).values() for case in cases]
        plan = _plan(project, setting, order, writer.notes)
        generation = unfinished(project, "case", order, plan["asked"])
        if not generation:
            note_leaving(project, "case", progress, writer.notes)
            generation = await _start(project, setting, plan, writer)
        briefs = {place: Brief(**generation.plan["briefs"][place]) for place in generation.unfilled}
        searching = any(brief.scope == "out" or brief.edge == "two documents" for brief in briefs.values())
        if not setting.passages and (searching or not generation.plan["topics"]):
            raise JuryboxError("The unfinished generation needs `knowledge`. Put it back, or leave out --resume.")
        index = open_index(project, documents, progress) if searching else Index([])
        status = new_status(generation, order)
        batches = Batches(project.drafts, generation, status, setting, writer, index, in_files, progress)
        await batches.write(briefs)
        if project.spec.cases and generation.plan["set"] == MAIN_SET:
            writer.notes.append(
                f"Runs take their cases from {project.spec.cases}. To use these, remove `cases` from the spec."
            )
        return finish(project, "case", generation, order, batches.stops(), writer.notes)


def forecast_cases(project: Project, order: Order, progress: Progress) -> dict[str, Any]:
    """The plan and its likely cost, with the first prompt. Nothing is called."""

    async def work() -> dict[str, Any]:
        async with open_writer(project, None, dry=True) as writer:
            setting, _ = load_setting(project, progress)
            plan = _plan(project, setting, order, writer.notes)
            resumed = unfinished(project, "case", order, plan["asked"])
            if not resumed:
                note_leaving(project, "case", Progress(), writer.notes)
            plan, places = (resumed.plan, resumed.unfilled) if resumed else (plan, list(range(plan["count"])))
            briefs = [Brief(**plan["briefs"][place]) for place in places]
            passages = setting.passages or [Passage("(a situation that the writer thinks of first)", "")]
            tasks = [
                Task(
                    brief,
                    plan["people"][brief.persona],
                    [passages[n * len(passages) // BATCH]],
                    setting.locale.usage_of(brief.language),
                )
                for n, brief in enumerate(briefs[:BATCH])
            ]
            request, outside = case_request(setting, tasks), sum(brief.scope == "out" for brief in briefs)
            tries = _LIKELY_TOP_UP * len(briefs)
            calls = ceil(tries / BATCH)
            read = calls * likely_tokens(request.instructions + request.material) + outside * _TOKENS_A_CHECK
            wrote = round(tries * _TOKENS_A_CASE)
            usage = Usage(calls + min(calls, outside), read, wrote, writer.model.cost(read, wrote))
            shown = {"wanted": len(briefs), "plan": _counts(briefs), "usage": usage.to_json(), "notes": writer.notes}
            return {**shown, "prompt": f"{request.instructions}\n\n{request.material}"}

    return wait_for(work())


def _plan(project: Project, setting: Setting, order: Order, notes: list[str]) -> dict[str, Any]:
    check_described(setting)
    number, people = order.number("case"), {each.name: describe(each) for each in _personas(project, notes)}
    shares = wanted_shares(setting, list(people), surely_takes_history(project.spec.target))
    seed = digest(project.spec.seed, len(project.drafts.load("case")))
    briefs, into = plan_briefs(shares, number, seed), set_name(order.set_name)
    return {
        "count": number,
        "approve": order.approve,
        "set": into,
        "asked": digest(number, into, shares, people, bool(setting.passages)),
        "seed": seed,
        "briefs": list(map(asdict, briefs)),
        "people": {brief.persona: people[brief.persona] for brief in briefs},
        "topics": []
        if setting.passages
        else [shorten(f"A situation like this one: {each}", 600) for each in order.like],
    }


def _narrowed(setting: Setting, order: Order) -> Setting:
    """To the passages nearest the inputs, whose voice it takes."""
    index = Index(setting.passages)
    near = list(dict.fromkeys(each for text in order.like for each in index.search(text, _PASSAGES_AN_INPUT)))
    scopes = {order.scope: 1.0} if near and order.scope else {}
    generation = setting.spec.generation.model_copy(update={"scopes": scopes, "edges": {}, "types": {}})
    return replace(
        setting, spec=setting.spec.model_copy(update={"generation": generation}), passages=near, examples=order.like
    )


def _personas(project: Project, notes: list[str]) -> list[Persona]:
    if approved := approved_personas(project):
        return approved
    if waiting := sum(each.status == "draft" for each in project.drafts.load("persona")):
        raise JuryboxError(
            f"No persona is approved. Read the {count(waiting, 'draft')} with `jurybox personas`, then: "
            "jurybox personas approve --all"
        )
    notes.append("There are no personas, so every case has one voice. To vary it: jurybox generate personas")
    return [Persona(name="A typical user", background=shorten(project.spec.audience, 500) or "One of its usual users.")]


async def _start(project: Project, setting: Setting, plan: dict[str, Any], writer: Writer) -> Generation:
    """With no knowledge base, situations that the writer thinks of take the place of passages."""
    usage = Usage()
    if not (setting.passages or plan["topics"]):
        request = topic_request(setting, min(max(plan["count"] // 2, _FEWEST_TOPICS), _MOST_TOPICS))
        entries = await writer.must(write_list(writer.model, request, usage))
        plan["topics"] = list(dict.fromkeys(filter(None, (shorten(field(each, "topic"), 600) for each in entries))))
        if not plan["topics"]:
            raise JuryboxError(
                "The writer gave no situation to write about. Say more in `about`, or try another model."
            )
    generation = project.drafts.start_generation("case", plan)
    project.drafts.add_step(generation.id, {}, [], usage)
    return generation


def _counts(briefs: Sequence[Brief]) -> dict[str, dict[str, int]]:
    tags = ("persona", "type", "edge", "scope", "style", "language")
    return {tag: dict(Counter(filter(None, (getattr(each, tag) for each in briefs))).most_common()) for tag in tags}
