"""Add and edit personas and cases from the web app and the API, refusing edits that were made on a stale page."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from jurybox.errors import EditConflict, JuryboxError, NotFound
from jurybox.project.case_sets import case_draft, case_of, persona_draft
from jurybox.project.drafts.approval import STATUSES, edit_notes, edited, in_sets, save_drafts, set_name
from jurybox.project.project import Project
from jurybox.records import Case
from jurybox.spec.editing import check_unchanged
from jurybox.spec.generation import Persona, checked_persona
from jurybox.spec.project import MAIN_SET
from jurybox.store.drafts import Draft, DraftStatus, Kind
from jurybox.text import as_text, digest, fold, shorten

_CHANGED = "Some of these have changed since the page was loaded, so nothing was saved. Reload it."


def get_draft(project: Project, kind: Kind, id: str) -> Draft:
    found = next((each for each in project.drafts.load(kind) if each.key == id), None)
    if found is None:
        raise NotFound(f"There is no {kind} `{shorten(id, 60)}`.")
    return found


def filter_drafts(drafts: Sequence[Draft], status: str, words: str) -> list[Draft]:
    """Filter drafts by status and search words. With no status, only the rejected ones are left out."""

    def text(draft: Draft) -> str:
        # A persona's fields include `goal`, which a case has too.
        shown = [draft.content.get(name) for name in ("input", "reference", *Persona.model_fields)]
        return fold(" ".join(map(as_text, [draft.key, *shown, *draft.content.get("tags", {}).values()])))

    wanted = fold(words).split()
    listed = [each for each in drafts if (each.status == status if status else each.status != "rejected")]
    return [each for each in listed if not wanted or all(map(text(each).__contains__, wanted))]


def listing_version(drafts: Sequence[Draft]) -> str:
    return digest([(each.key, each.version) for each in drafts])


def unchanged_listing(drafts: Sequence[Draft], seen: str) -> Sequence[Draft]:
    """Refuse a list that has changed since it was shown, so that "approve all" approves nothing unseen."""
    if listing_version(drafts) != seen:
        raise EditConflict(_CHANGED)
    return drafts


def ticked_drafts(project: Project, kind: Kind, chosen: Sequence[str]) -> list[Draft]:
    """Return the drafts that were ticked, each given as VERSION:ID."""
    stored = {f"{each.version}:{each.key}": each for each in project.drafts.load(kind)}
    if not chosen:
        raise JuryboxError(f"Tick at least one {kind} first.")
    if not stored.keys() >= set(chosen):
        raise EditConflict(_CHANGED)
    return [stored[each] for each in dict.fromkeys(chosen)]


def change_status(
    project: Project, kind: Kind, drafts: Sequence[Draft], status: DraftStatus, author: str
) -> list[Draft]:
    return save_drafts(project, kind, [each.changed(author, status) for each in drafts])


def save_edit(
    project: Project, kind: Kind, id: str, changes: Mapping[str, Any], author: str, seen: str | None
) -> Draft:
    """Save changes to a draft, or add a new one if `id` is empty."""
    if not id:
        return create_drafts(project, kind, [changes], author)[0]
    current = get_draft(project, kind, id)
    check_unchanged(f"This {kind}", seen, str(current.version))
    draft = edited(current, author, _checked(changes), f"This {kind}")
    save_drafts(project, kind, [draft])
    return draft


def create_drafts(project: Project, kind: Kind, rows: Sequence[Mapping[str, Any]], author: str) -> list[Draft]:
    """Add all of the rows as new drafts, or none of them."""
    where = "The new persona" if kind == "persona" else "A new case"
    drafts = [new_draft(kind, _checked(row), author, author, where) for row in rows]
    taken = {fold(each.key) for each in project.drafts.load(kind)}
    for draft in drafts:
        if fold(draft.key) in taken:
            raise JuryboxError(f"There is already such a {kind}, with the id `{draft.key}`. Nothing was added.")
        taken.add(fold(draft.key))
    return save_drafts(project, kind, drafts)


def store_cases(project: Project, cases: Sequence[Case], author: str, approve: bool) -> dict[str, Any]:
    """Add all of the cases to the main set, with their recorded answers and context, or none. Return the counts."""
    stored, drafts = {fold(each.key): each for each in project.drafts.load("case")}, []
    for case in cases:
        known = stored.get(fold(case.id))
        if known is None:
            drafts.append(case_draft(case, "approved" if approve else "draft", author, [MAIN_SET]))
        elif case_of(known).version == case.version:
            sets = in_sets(known, [MAIN_SET], [])
            drafts.append(known.changed(author, "approved" if approve else None, sets=sets, recorded=case.recorded))
        else:
            raise JuryboxError(
                f"The id `{case.id}` already belongs to a different case, so nothing was added. "
                "Change the ids in the file, or remove that column."
            )
    saved = save_drafts(project, "case", drafts)
    new, notes = sum(fold(each.key) not in stored for each in saved), edit_notes(project, "case", saved)
    return {"new": new, "changed": len(saved) - new, "unchanged": len(drafts) - len(saved), "notes": notes}


def new_draft(kind: Kind, fields: Mapping[str, Any], author: str, origin: str, where: str) -> Draft:
    """Check the fields and return the draft's first version. `where` names it in any error."""
    fields = dict(fields)
    if kind == "persona":
        status = fields.pop("status", "draft")
        return persona_draft(checked_persona(fields, where), status, author, origin)
    id, goal = fields.pop("id", None) or "", fields.get("goal") or None
    case = Case(id, fields.get("input", ""), fields.get("history", []), goal=goal)
    return replace(edited(case_draft(case, "draft", author, [MAIN_SET]), author, fields, where), version=1)


def _checked(changes: Mapping[str, Any]) -> dict[str, Any]:
    if changes.get("status", "draft") not in STATUSES:
        raise JuryboxError(f"A status is one of: {', '.join(STATUSES)}.")
    return {**changes, "sets": list(map(set_name, changes["sets"]))} if "sets" in changes else dict(changes)
