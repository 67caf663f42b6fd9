"""Put each judge to each of its rubrics."""

import inspect
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.judges import matching
from jurybox.judges.base import Judge, Subject
from jurybox.judges.chat import ChatJudge
from jurybox.judges.claims import Evidence
from jurybox.judges.prompting import LAYOUT_VERSION, instructions
from jurybox.models.chat import ChatModel
from jurybox.spec.cases import Case
from jurybox.spec.models import JudgeSettings
from jurybox.spec.rubrics import Rubric
from jurybox.store.records import Answer, Verdict
from jurybox.store.rows import Slot
from jurybox.targets.function import import_function
from jurybox.text import digest
from jurybox.workflow.endpoints import Endpoints, judge_title
from jurybox.workflow.project import Project


@dataclass(frozen=True)
class Seat:
    """One judge on one rubric."""

    name: str
    rubric: Rubric
    judge: Judge
    version: str
    version_id: int

    def subject(self, case: Case, answer: Answer, evidence: Evidence | None) -> Subject:
        """Accuracy sees the evidence, the other presets the conversation, and a user's rubric all that there is."""
        if self.rubric.checks_claims and evidence:
            return Subject(case.input, answer.output, case.history, evidence=evidence)
        if self.rubric.preset:
            return Subject(case.input, answer.output, case.history)
        return Subject(case.input, answer.output, case.history, case.reference, answer.context)

    def key(self, subject: Subject) -> str:
        return digest(self.version, asdict(subject))


def open_seats(slot: Slot, seats: list[Seat]) -> list[Seat]:
    """The seats that still owe a verdict. One judge version on two like rubrics gives one."""
    owing = {seat.version: seat for seat in seats if not isinstance(slot.verdicts.get(seat.version), Verdict)}
    return list(owing.values())


def versions_of(seats: list[Seat]) -> dict[str, dict[str, str]]:
    """By rubric, and then by judge."""
    versions: dict[str, dict[str, str]] = {}
    for seat in seats:
        versions.setdefault(seat.rubric.name, {})[seat.name] = seat.version
    return versions


def open_judges(seats: list[Seat]) -> None:
    """Check every key and price, and only then fetch a built-in model. Nothing is sent."""
    for seat in seats:
        if isinstance(seat.judge, ChatJudge):
            seat.judge.model.open()
    for seat in seats:
        if prepare := getattr(seat.judge, "prepare", None):
            prepare()


def seat_judges(project: Project, endpoints: Endpoints) -> list[Seat]:
    spec = project.spec
    models = {name: endpoints.model(judge_title(name), each) for name, each in spec.judges.items() if not each.builtin}
    seats = []
    for rubric in spec.rubrics:
        twins: Counter[str] = Counter()
        for name, settings in spec.judges_of(rubric).items():
            if rubric.match:
                judge, content = _matcher(rubric.match, project)
            elif settings.builtin:
                judge, content = _builtin(settings)
            else:
                prompt = settings.prompt_for(rubric.name)
                text = instructions(rubric, spec.about, spec.audience, prompt)
                judge, content = _chat(models[name], rubric.with_prompt(prompt), text)
            # Two judges with the same settings are still asked apart.
            twins[digest(content)] += 1
            version = digest(content, twins[digest(content)])
            seats.append(Seat(name, rubric, judge, version, project.runs.judge_version_id(version, content)))
    return seats


def _matcher(match: str, project: Project) -> tuple[Judge, dict[str, Any]]:
    content = {"match": match, "version": matching.VERSION}
    if match in ("exact", "json"):
        return matching.ExactMatch() if match == "exact" else matching.JsonMatch(), content
    project.check_may_run_code(f"The rubric that matches with `{match}`")
    function = import_function(match, project.folder, "the rubric's function")
    try:
        source = inspect.getsource(function) if inspect.isfunction(function) else ""
        return matching.FunctionMatch(function), {**content, "source": digest(source)}
    except (TypeError, ValueError, OSError) as error:
        raise JuryboxError(f"`{match}` must be a function of the output and the reference: {error}.") from None


def _builtin(settings: JudgeSettings) -> tuple[Judge, dict[str, Any]]:
    if settings.model == "builtin:nli":
        from jurybox.judges.nli import NliJudge

        return NliJudge(), {"model": settings.model, "version": NliJudge.VERSION}
    from jurybox.judges.overlap import OverlapJudge

    return OverlapJudge(), {"model": settings.model, "version": OverlapJudge.VERSION}


def _chat(model: ChatModel, rubric: Rubric, text: str) -> tuple[Judge, dict[str, Any]]:
    content = model.settings.model_dump(include={"model", "base_url", "temperature", "seed", "max_tokens"})
    # The hash stands for what the variables hold, which is not stored.
    content |= {"address": digest(asdict(model.address)), "instructions": text, "version": LAYOUT_VERSION}
    content |= {"scale": rubric.scale} if rubric.components else {}  # The instructions leave it out.
    return ChatJudge(model, rubric, text), content
