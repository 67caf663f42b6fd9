"""The personas and cases that a project has, from its files and from its store."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.progress import Progress
from jurybox.spec.cases import Case, default_id, read_cases
from jurybox.spec.generation import Persona
from jurybox.spec.project import MAIN_SET
from jurybox.store.drafts import Draft, Status
from jurybox.text import count, digest, fold
from jurybox.workflow.project import Project

_CASE_FIELDS = [each.name for each in fields(Case) if each.name != "id"]


def persona_draft(persona: Persona, status: Status, author: str, origin: str) -> Draft:
    content = persona.model_dump()
    return Draft("persona", "p" + digest(content)[:7], status, {**content, "origin": origin}, author)


def persona_of(draft: Draft) -> Persona:
    return Persona(**{name: draft.content[name] for name in Persona.model_fields})


def case_draft(case: Case, status: Status, author: str, sets: list[str], **extra: Any) -> Draft:
    content = {name: getattr(case, name) for name in _CASE_FIELDS}
    blank = {"sets": sets, "quotes": [], "passages": [], "warning": ""}
    return Draft("case", case.id or default_id(case), status, content | blank | extra, author)


def case_of(draft: Draft) -> Case:
    return Case(draft.key, **{name: draft.content[name] for name in _CASE_FIELDS})


def approved_personas(project: Project) -> list[Persona]:
    """One in the spec takes the place of a stored one with its name."""
    stored = [persona_of(each) for each in project.drafts.load("persona") if each.status == "approved"]
    return list({fold(each.name): each for each in [*stored, *project.spec.personas]}.values())


def file_sets(project: Project, progress: Progress) -> dict[str, list[Case]]:
    files: Mapping[str, str | None] = {MAIN_SET: project.spec.cases, **project.spec.sets}
    return {name: read_cases(project.path(file), progress.tell, name) for name, file in files.items() if file}


def case_sets(project: Project, progress: Progress) -> tuple[dict[str, list[Case]], list[str]]:
    """What a new run takes, the main set first, and notes on what it leaves out. A set's file outranks the store."""
    from_files, drafts = file_sets(project, progress), project.drafts.load("case")
    stored = defaultdict(list)
    for draft in drafts:
        for name in draft.content["sets"] if draft.status == "approved" else []:
            stored[name].append(case_of(draft))
    notes = []
    for name, cases in from_files.items():
        ids = {case.id for case in cases}
        if unused := sum(case.id not in ids for case in stored.pop(fold(name), [])):
            setting = "cases" if name == MAIN_SET else f"sets.{name}"
            notes.append(f"Not used, since the spec's `{setting}` names a file: {count(unused, 'approved case')}.")
    sets = {MAIN_SET: [], **from_files, **stored}
    waiting = sum(each.status == "draft" for each in drafts)
    if not sets[MAIN_SET]:
        raise JuryboxError(
            "No case is approved for the main set. Review the drafts with: jurybox cases"
            if drafts
            else "There are no cases. Add `cases: cases.csv` to the spec, or draft some with: jurybox generate cases"
        )
    if waiting:
        notes.append(f"Not used, awaiting approval: {count(waiting, 'case')}.")
    return sets, notes
