"""Plan a generation of cases, and have it written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from math import ceil
from typing import Any

from jurybox.calls.concurrency import wait_for
from jurybox.calls.usage import Usage
from jurybox.errors import JuryboxError
from jurybox.generate.background import Background, check_described, load_background
from jurybox.generate.cases.batches import BATCH_SIZE, BatchWriter
from jurybox.generate.cases.passage_picker import PassagePicker
from jurybox.generate.cases.people import persona_text
from jurybox.generate.cases.plan import CasePlan, plan_cases, wanted_shares
from jurybox.generate.cases.requests import CaseTask, case_request, topic_request
from jurybox.generate.generations import GenerationOptions, find_unfinished, finish_generation, new_status
from jurybox.generate.requests import field
from jurybox.generate.writer import Writer, open_writer
from jurybox.knowledge.index import Index
from jurybox.knowledge.passages import Passage
from jurybox.models.prices import likely_tokens
from jurybox.progress import Progress
from jurybox.project.case_sets import approved_personas
from jurybox.project.documents import open_index
from jurybox.project.drafts.approval import PLANNED_TAGS, set_name
from jurybox.project.logs.previews import previewed_sets
from jurybox.project.project import Project
from jurybox.remedies import Remedy
from jurybox.spec.generation import Persona
from jurybox.spec.project import MAIN_SET
from jurybox.store.drafts import Generation
from jurybox.targets.registry import surely_takes_history
from jurybox.text import count, digest, shorten

_FEWEST_TOPICS, _MOST_TOPICS = 5, 60
_TOKENS_A_CASE, _TOKENS_A_GOAL, _TOKENS_A_CHECK = 200, 300, 700
_PASSAGES_AN_INPUT = 2
_LIKELY_TOP_UP = 1.2


def generate_cases(project: Project, options: GenerationOptions, progress: Progress) -> dict[str, Any]:
    return wait_for(_generate(project, options, progress))


async def _generate(project: Project, options: GenerationOptions, progress: Progress) -> dict[str, Any]:
    options.number("case")
    async with open_writer(project, options.max_cost) as writer:
        background = load_background(project, progress)
        background = _narrowed(background, options) if options.like else background
        in_files = [case for cases in previewed_sets(project).values() for case in cases]
        plan = _plan(project, background, options, writer.notes)
        generation = find_unfinished(project, "case", options, plan["asked"], writer.notes, progress)
        generation = generation or await _start(project, background, plan, writer)
        case_plans = {at: CasePlan(**generation.plan["briefs"][at]) for at in generation.unfilled}
        searching = any(each.scope == "out" or each.edge == "two documents" for each in case_plans.values())
        if not background.passages and (searching or not generation.plan["topics"]):
            raise JuryboxError("The unfinished generation needs `knowledge`. Put it back, or leave out --resume.")
        index = open_index(project, background.document_ids, progress) if background.passages else Index([])
        status = new_status(generation, options)
        batches = BatchWriter(project.drafts, generation, status, background, writer, index, in_files, progress)
        await batches.write(case_plans)
        if project.spec.cases and generation.plan["set"] == MAIN_SET:
            writer.notes.append("Runs take their cases from a file. To use these, stop using that file.")
        if generation.plan.get("conversations") and not project.spec.simulation:
            writer.notes.append("These cases are goals. To run them, turn `simulation` on in the settings.")
        return finish_generation(project, "case", generation, options, batches.stops(), writer.notes)


def forecast_cases(project: Project, options: GenerationOptions, progress: Progress) -> dict[str, Any]:
    """Return the plan, its likely cost and the first prompt, without calling a model."""
    writer, background = Writer(project.spec, project.session()), load_background(project, progress)
    plan = _plan(project, background, options, writer.notes)
    resumed = find_unfinished(project, "case", options, plan["asked"], writer.notes, Progress())
    plan, unfilled = (resumed.plan, resumed.unfilled) if resumed else (plan, list(range(plan["count"])))
    case_plans = [CasePlan(**plan["briefs"][at]) for at in unfilled]
    passages = background.passages or [Passage("(a situation that the writer thinks of first)", "")]
    # By words alone, since embedding the documents would keep the user waiting.
    picker = PassagePicker(passages, Index(passages), plan["people"], [], plan["seed"])
    first = case_plans[:BATCH_SIZE]
    tasks = [
        CaseTask(each, plan["people"][each.persona], own) for each, own in zip(first, picker.pick(first), strict=True)
    ]
    conversations = plan.get("conversations", False)
    request = case_request(background, tasks, conversations)
    outside = sum(case_plan.scope == "out" for case_plan in case_plans)
    tries = _LIKELY_TOP_UP * len(case_plans)
    calls = ceil(tries / BATCH_SIZE)
    tokens_in = calls * likely_tokens(request.instructions + request.material) + outside * _TOKENS_A_CHECK
    tokens_out = round(tries * (_TOKENS_A_GOAL if conversations else _TOKENS_A_CASE))
    usage = Usage(calls + min(calls, outside), tokens_in, tokens_out, writer.model.cost(tokens_in, tokens_out))
    shown = {"wanted": len(case_plans), "plan": _counts(case_plans), "usage": usage.to_json(), "notes": writer.notes}
    return {**shown, "prompt": f"{request.instructions}\n\n{request.material}"}


def _plan(project: Project, background: Background, options: GenerationOptions, notes: list[str]) -> dict[str, Any]:
    check_described(background)
    number, people = options.number("case"), {each.name: persona_text(each) for each in _personas(project, notes)}
    shares = wanted_shares(background, list(people), surely_takes_history(project.spec.target), options.conversations)
    seed = digest(project.spec.seed, len(project.drafts.load("case")))
    case_plans, into = plan_cases(shares, number, seed), set_name(options.set_name)
    if project.spec.search and not background.passages:
        notes.append("The writer cannot read a search service, so these cases rest on `about`, and on no document.")
    topics = [shorten(f"A situation like this one: {each}", 600) for each in options.like]
    return {
        "count": number,
        "approve": options.approve,
        "set": into,
        "asked": digest(number, into, shares, people, bool(background.passages), *["goals"] * options.conversations),
        "conversations": options.conversations,
        "seed": seed,
        "briefs": list(map(asdict, case_plans)),
        "people": {case_plan.persona: people[case_plan.persona] for case_plan in case_plans},
        "topics": [] if background.passages else topics,
    }


def _narrowed(background: Background, options: GenerationOptions) -> Background:
    """Keep only the passages nearest to the inputs in `like`, and use those inputs as the examples of style."""
    index = Index(background.passages)
    near = list(dict.fromkeys(each for text in options.like for each in index.search(text, _PASSAGES_AN_INPUT)))
    scopes = {options.scope: 1.0} if near and options.scope else {}
    generation = background.spec.generation.model_copy(update={"scopes": scopes, "edges": {}, "types": {}})
    spec = background.spec.model_copy(update={"generation": generation})
    return replace(background, spec=spec, passages=near, examples=options.like)


def _personas(project: Project, notes: list[str]) -> list[Persona]:
    if approved := approved_personas(project):
        return approved
    if waiting := sum(each.status == "draft" for each in project.drafts.load("persona")):
        raise JuryboxError(
            f"No persona is approved. There {'is' if waiting == 1 else 'are'} {count(waiting, 'draft')}.",
            Remedy.APPROVE_PERSONAS,
        )
    notes.append("There are no personas, so every case has one voice. To vary it, generate some personas first.")
    return [Persona(name="A typical user", background=shorten(project.spec.audience, 500) or "One of its usual users.")]


async def _start(project: Project, background: Background, plan: dict[str, Any], writer: Writer) -> Generation:
    """Store a new generation. With no knowledge base, the writer first invents topics to use instead of passages."""
    usage = Usage()
    if not (background.passages or plan["topics"]):
        request = topic_request(background, min(max(plan["count"] // 2, _FEWEST_TOPICS), _MOST_TOPICS))
        entries = await writer.required(writer.ask_for_list(request, usage))
        plan["topics"] = list(dict.fromkeys(filter(None, (shorten(field(each, "topic"), 600) for each in entries))))
        if not plan["topics"]:
            raise JuryboxError(
                "The writer gave no situation to write about. Say more in `about`, or try another model."
            )
    generation = project.drafts.start_generation("case", plan)
    project.drafts.add_step(generation.id, {}, [], usage)
    return generation


def _counts(case_plans: Sequence[CasePlan]) -> dict[str, dict[str, int]]:
    return {
        tag: dict(Counter(filter(None, (getattr(each, tag) for each in case_plans))).most_common())
        for tag in PLANNED_TAGS
    }
