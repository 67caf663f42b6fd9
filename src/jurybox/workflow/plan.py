"""Work out what a run has to do. All that can be wrong with the input shows here, before any call."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.judges.matching import parse_json
from jurybox.progress import Progress
from jurybox.spec.cases import Case
from jurybox.spec.rubrics import Rubric
from jurybox.store.rows import Slot
from jurybox.store.runs import Pins, Run
from jurybox.workflow.application import Source, may_return_context, target_version
from jurybox.workflow.backlog import backlog_of
from jurybox.workflow.holdings import case_sets
from jurybox.workflow.knowledge import pin_documents
from jurybox.workflow.project import Project
from jurybox.workflow.seats import Seat, versions_of


@dataclass(frozen=True)
class Plan:
    pins: Pins
    slots: Callable[[], Iterator[Slot]]
    """All of them, which are never in memory at once."""
    asks_target: bool
    owing: set[str]
    """The judge versions that have verdicts to give."""
    notes: list[str]
    sets: dict[str, list[Case]]
    """A new run's cases."""
    spent: float = 0
    warnings: Sequence[str] = ()
    """For whoever is about to start it."""


def plan_new(project: Project, source: Source, seats: list[Seat], progress: Progress) -> Plan:
    spec = project.spec
    sets, unused = case_sets(project, progress)
    cases = [case for listed in sets.values() for case in listed]
    repeats = spec.repeats if source else max(1, *(len(case.recorded) for case in cases))
    if repeats < spec.repeats:
        raise JuryboxError(
            "`repeats` needs a target to ask again. Remove it, or number the outputs in a `repeat` column."
        )
    if short := next((case for case in cases if not source and 0 < len(case.recorded) < repeats), None):
        raise JuryboxError(
            f"Case {short.id} has {len(short.recorded)} of {repeats} repeats. Give every case the same number."
        )
    documents, notes = _documents(project, progress)
    notes += unused
    if source and any(recorded["output"] for case in cases for recorded in case.recorded):
        notes.append(
            "The target was asked, so the cases' outputs were not used. For right answers, use a `reference` column."
        )

    def slots() -> Iterator[Slot]:
        return (Slot(case, repeat, name) for name in sets for case in sets[name] for repeat in range(1, repeats + 1))

    _check_sources(project, documents, slots, source)
    pins = Pins(spec, target_version(source, project.secrets()), repeats, documents, versions_of(seats), spec.max_cost)
    return Plan(pins, slots, True, {seat.version for seat in seats}, notes, sets)


def plan_resume(project: Project, run: Run, source: Source, seats: list[Seat], progress: Progress) -> Plan:
    """The cases and documents stay as they were pinned. The judges and rubrics are the spec's of today."""
    outline, old = project.outlines.load(run), run.pins
    backlog = backlog_of(outline, {seat.version for seat in seats})
    slots = partial(project.rows.stream, run, list(dict.fromkeys(entry.run_case_id for entry in outline.entries)))
    target, documents, notes = old.target, old.documents, []
    answered = len(outline.entries) - backlog.answers
    if backlog.answers:
        target = target_version(source, project.secrets())
        if answered and target != old.target:
            raise JuryboxError(
                f"The target has changed since run {run.number}, whose answers would then come from two applications. "
                "Put it back, or start a new run with: jurybox run"
            )
        if answered and _address(project.spec.target) != _address(old.spec.target):
            notes.append("The target's address changed in the middle of this run.")
    if not any(entry.evidence for entry in outline.entries):
        documents, found = _documents(project, progress)
        notes += found
    elif _documents_changed(project, documents):
        notes.append(
            "The documents have changed since this run began. It keeps its own, and a new run will use today's."
        )
    versions, warnings = versions_of(seats), _rewordings(project, run)
    if gone := [name for name in old.judges if name not in versions]:
        notes.append(f"This run had verdicts on {', '.join(gone)}. To see them again, put that rubric back and resume.")
    _check_sources(project, documents, slots, source if backlog.answers else None)
    # A cap given as a flag lasts until the spec's own changes.
    cap = old.max_cost if project.spec.max_cost == old.spec.max_cost else project.spec.max_cost
    pins = Pins(project.spec, target, old.repeats, documents, versions, cap)
    spent = project.outlines.spending(run).toward_cap
    return Plan(pins, slots, bool(backlog.answers), backlog.versions, notes, {}, spent, warnings)


def _rewordings(project: Project, run: Run) -> list[str]:
    then = {each.name: each.version for each in run.pins.spec.rubrics}
    labelled = {(each.rubric, each.rubric_version) for each in project.labels.load().labels}
    return [
        f"The criteria of {each.name} have changed since run {run.number}. Resuming judges every answer again, and "
        "the run's labels and corrected score for it stop counting. To keep them, start a new run instead."
        for each in project.spec.rubrics
        if then.get(each.name, each.version) != each.version and (each.name, then[each.name]) in labelled
    ]


def _documents(project: Project, progress: Progress) -> tuple[list[int], list[str]]:
    if any(rubric.checks_claims for rubric in project.spec.rubrics):
        return pin_documents(project, progress)
    return [], [
        "`knowledge` was not used in judging: only a rubric with `preset: accuracy` reads it."
    ] if project.spec.knowledge else []


def _documents_changed(project: Project, pinned: list[int]) -> bool:
    try:
        return set(pin_documents(project, Progress())[0]) != set(pinned)
    except JuryboxError:
        return True


def _check_sources(project: Project, documents: list[int], slots: Callable[[], Iterator[Slot]], source: Source) -> None:
    def has_source(slot: Slot) -> bool:
        recorded = any(each["context"] for each in slot.case.recorded)
        return bool(slot.case.reference or recorded or (slot.answer and slot.answer.context))

    for rubric in (each for each in project.spec.rubrics if each.match in ("exact", "json")):
        for case in (slot.case for slot in slots() if slot.repeat == 1):
            _check_reference(rubric, case)
    needed = any(rubric.checks_claims for rubric in project.spec.rubrics)
    if needed and not (documents or may_return_context(source) or any(map(has_source, slots()))):
        raise JuryboxError(
            "Accuracy has no sources to check the answers against. Add `knowledge` to the spec, a `reference` or "
            "`context` column to the cases, or `context` to the target."
        )


def _check_reference(rubric: Rubric, case: Case) -> None:
    if not case.reference:
        raise JuryboxError(f"Case {case.id} has no `reference`, which {rubric.name} is matched against.")
    try:
        if rubric.match == "json":
            parse_json(case.reference)
    except ValueError as error:
        raise JuryboxError(
            f"Case {case.id}: its `reference` is not the JSON that {rubric.name} needs. {error}."
        ) from None


def _address(target: Any) -> object:
    return getattr(target, "url", None), getattr(target, "base_url", None)
