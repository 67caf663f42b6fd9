"""A judge's prompt as a file: write one, try it on stored answers, and adopt it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from jurybox.calls.budget import Budget
from jurybox.calls.shared import Shared
from jurybox.calls.waiting import wait_for
from jurybox.errors import JuryboxError, suggestion
from jurybox.files.decoding import MEGABYTE, read_text
from jurybox.files.writing import write_text
from jurybox.knowledge.index import Index
from jurybox.progress import Progress
from jurybox.spec.editing import Settings, edit_spec, judge_settings, rubric_settings
from jurybox.spec.project import Spec
from jurybox.spec.rubrics import Rubric
from jurybox.store.records import Failure, Verdict
from jurybox.store.rows import Slot
from jurybox.store.runs import Run
from jurybox.targets.recorded import RecordedOutputs
from jurybox.text import fold
from jurybox.workflow.endpoints import Endpoints
from jurybox.workflow.engine import Engine
from jurybox.workflow.project import Project
from jurybox.workflow.results import Results
from jurybox.workflow.seats import open_judges, seat_judges


def write_prompt_file(project: Project, rubric: Rubric, text: str) -> str:
    """Returns its path from the project's folder. No earlier draft is written over."""
    stem = re.sub(r"\W+", "-", fold(rubric.name)).strip("-")[:50] or "rubric"
    name = next(name for n in count(1) if not project.path(name := f"prompts/{stem}-{n}.md").exists())
    write_text(project.path(name), [text])
    return name


def read_prompt_file(path: Path) -> str:
    if path.suffix not in (".md", ".txt"):
        raise JuryboxError(f"A prompt is a .md or .txt file, and {path.name} is not.")
    if not (text := read_text(path, MEGABYTE)).strip():
        raise JuryboxError(f"{path.name} is empty.")
    return text


def chat_judges(spec: Spec, rubric: Rubric, wanted: str | None = None) -> list[str]:
    names = [name for name, judge in spec.judges_of(rubric).items() if not judge.builtin]
    if not names:
        raise JuryboxError(f"Only a chat judge takes a prompt, and {rubric.name} has none. Add one under `judges`.")
    if wanted is not None and wanted not in names:
        raise JuryboxError(f"`{wanted}` is no chat judge of {rubric.name}. {suggestion(wanted, names)}")
    return [wanted] if wanted else names


@dataclass(frozen=True)
class Tried:
    verdicts: dict[str, list[Verdict | Failure | None]]
    """By judge, for each answer."""
    stops: list[str]


async def judge_with(
    project: Project,
    run: Run,
    rubric: Rubric,
    prompts: Mapping[str, str | None],
    slots: Sequence[Slot],
    shared: Shared,
    progress: Progress,
) -> Tried:
    """Each named judge gets its prompt, or keeps its own for None. Verdicts are stored, so none is paid for twice."""
    if rubric.checks_claims and not all(slot.evidence for slot in slots):
        raise JuryboxError(f"These answers have not been checked for {rubric.name}. First: jurybox run --resume")
    judges = {
        name: project.spec.judges[name].model_copy(update={"prompt": prompt} if prompt else {})
        for name, prompt in prompts.items()
    }
    trial = project.with_spec(project.spec.model_copy(update={"rubrics": [rubric], "judges": judges, "target": None}))
    endpoints = Endpoints(trial.spec, shared)
    seats = seat_judges(trial, endpoints)
    open_judges(seats)
    engine = Engine(project.rows, RecordedOutputs(), seats, Index([]), endpoints, progress)
    await engine.fill_slots(slots)
    now = {each.answer_id: each.verdicts for each in project.rows.load(run, {slot.run_case_id for slot in slots})}
    return Tried({seat.name: [now[slot.answer_id].get(seat.version) for slot in slots] for seat in seats}, engine.stops)


def try_prompt(
    results: Results, name: str, prompt: str | None, judge: str | None, number: int, progress: Progress
) -> dict[str, Any]:
    """On the last answers in rank order, so that the sample stays blind for as long as it can."""
    project, outline = results.project, results.outline
    rubric = project.spec.rubric(name)
    judges = chat_judges(project.spec, rubric, judge)
    positions = [at for at in reversed(outline.ranked) if outline.entries[at].answer][:number]
    if not positions:
        raise JuryboxError(f"Run {results.run.number} has no answers to try it on. First: jurybox run --resume")
    slots = [slot for _, slot in results.slots(positions)]

    async def work() -> Tried:
        shared = Shared(project.secrets(), budget=Budget(project.spec.max_cost))
        async with shared.closing:
            return await judge_with(
                project, results.run, rubric, dict.fromkeys(judges, prompt), slots, shared, progress
            )

    tried, pinned = wait_for(work()), results.run.pins.judges.get(rubric.name, {})
    answers = [
        {
            "case": slot.case.id,
            "input": slot.case.input,
            "output": slot.answer and slot.answer.output,
            "judges": {
                name: _opinion(tried.verdicts[name][at], slot.verdicts.get(pinned.get(name, ""))) for name in judges
            },
        }
        for at, slot in enumerate(slots)
    ]
    return {"run": str(results.run.number), "rubric": rubric.name, "answers": answers, "stopped": tried.stops}


def _opinion(result: Verdict | Failure | None, before: Verdict | Failure | None) -> dict[str, Any]:
    earlier = {"before": before.value if isinstance(before, Verdict) else None}
    if isinstance(result, Verdict):
        return {"label": result.value, "reason": result.reason, "error": None, **earlier}
    return {"label": None, "reason": None, "error": result.message if result else "Not asked.", **earlier}


def adopt_prompt(project: Project, name: str, path: Path, judge: str | None) -> list[str]:
    """Name the file in the spec, for one judge or for the rubric. Returns the judges that now use it."""
    spec, text = project.spec, read_prompt_file(path)
    rubric, file = spec.rubric(name), Path(os.path.relpath(path.absolute(), project.folder)).as_posix()
    judges = chat_judges(spec, rubric, judge)

    if judge is None and all(spec.judges[each].prompt_for(rubric.name) for each in judges):
        raise JuryboxError(f"Every judge of {rubric.name} has a prompt of its own. Name one with --judge.")
    saved = edit_spec(project.spec_file, lambda settings: name_prompt(settings, spec, rubric, judge, file))
    return [each for each in judges if saved.judges[each].prompt_for(rubric.name) in (None, text)]


def name_prompt(settings: Settings, spec: Spec, rubric: Rubric, judge: str | None, file: str | None) -> None:
    """With no file, the rubric or the judge goes back to having no prompt of its own."""
    prompt: str | dict[str, str] | None = file
    own = judge_settings(settings, spec, judge) if judge else rubric_settings(settings, spec.rubrics.index(rubric))
    if judge:
        old = own.get("prompt") or {}
        if isinstance(old, str):
            old = {each.name: old for each in spec.rubrics if judge in spec.judges_of(each)}
        prompt = {name: each for name, each in {**old, rubric.name: file}.items() if each}
    own["prompt"] = prompt
    if not prompt:
        del own["prompt"]
