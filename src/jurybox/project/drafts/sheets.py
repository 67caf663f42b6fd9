"""Export personas and cases to a spreadsheet, and import the edits made there."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.files.cases import TAG_PREFIX, read_case_table, set_names
from jurybox.files.layouts.columns import case_columns
from jurybox.files.layouts.conversations import read_messages
from jurybox.files.tables import FileRow, NoHeader, Table, column_key, read_table
from jurybox.files.writing import check_sheet_name, write_table
from jurybox.project.case_sets import note_on
from jurybox.project.drafts.approval import (
    PLANNED_TAGS,
    STATUSES,
    edit_notes,
    edited,
    save_drafts,
    set_name,
    spec_notes,
)
from jurybox.project.drafts.duplicates import DuplicateFinder, is_rewording, whole_text
from jurybox.project.drafts.edits import new_draft
from jurybox.project.masking import masker_of
from jurybox.project.project import Project
from jurybox.remedies import Remedy
from jurybox.spec.generation import Persona, persona_cells, read_persona_table
from jurybox.store.drafts import Draft, DraftStatus, Kind
from jurybox.text import as_number, as_text, fold, shorten

_STATUS_WORDS: dict[str, DraftStatus] = {
    "approve": "approved",
    "reject": "rejected",
    **{each: each for each in STATUSES},
}
_READ_ONLY = ("quote", "found in", "warning", "origin", "version")
_EDITABLE = {"status", "set", "sets", "reference", "history", "group", *Persona.model_fields}
_TAG = re.compile(r"^tag\s*:\s*(?=\S)", re.IGNORECASE)
_MOST_COMPARISONS = 2_000_000
Cells = dict[str, str]


def export_drafts(project: Project, kind: Kind, drafts: Sequence[Draft], path: Path) -> None:
    check_sheet_name(path)
    if not drafts:
        problem = " ".join([f"The project has no {kind} to write.", *spec_notes(project, kind)])
        raise JuryboxError(problem, Remedy.ADD_CASES if kind == "case" else Remedy.ADD_PERSONAS)
    if path.exists():
        stored = {each.key: each for each in project.drafts.load(kind)}
        try:
            is_unread = any(each != stored.get(each.key) for each in _read(project, kind, path, "")[0])
        except JuryboxError:
            is_unread = True
        if is_unread:
            raise JuryboxError(
                f"{path} holds something that would be lost. Choose another name, or read its edits first with: "
                f"jurybox {kind}s import {path}"
            )
    rows = [{"id": each.key, **_editable_cells(each), **_read_only_cells(each)} for each in drafts]
    # Cases may spell a tag differently, and a sheet with a column for each spelling could not be read.
    spelt: dict[str, str] = {}
    rows = [{spelt.setdefault(column_key(name), name): text for name, text in row.items()} for row in rows]
    columns = [name for name in spelt.values() if name != "version"]
    optional = ("history", "goal", "group", *_READ_ONLY)
    used = [name for name in columns if name not in optional or any(row[name] for row in rows)]
    write_table(path, [*used, "version"], rows, {"status": STATUSES})


def import_drafts(project: Project, kind: Kind, path: Path, author: str, approve: bool = False) -> dict[str, Any]:
    """Store all of the file's edits and new rows, or none. A row that is left out stays as it is."""
    stored = {each.key: each for each in project.drafts.load(kind)}
    drafts, notes = _read(project, kind, path, author, approve)
    saved = save_drafts(project, kind, drafts)
    new = [each for each in saved if each.key not in stored]
    if kind == "case":
        if new:
            notes += _note_repeats(new, [each for each in project.drafts.load(kind) if each.key in stored])
        known = {column_key(name) for each in stored.values() for name in each.content["tags"]}
        tags = dict.fromkeys(name for each in saved for name in each.content["tags"] if column_key(name) not in known)
        notes += note_on("Columns that became new tags", list(tags))
    notes += edit_notes(project, kind, saved)
    return {"new": len(new), "changed": len(saved) - len(new), "unchanged": len(drafts) - len(saved), "notes": notes}


def _note_repeats(new: Sequence[Draft], stored: Sequence[Draft]) -> list[str]:
    seen, repeats = DuplicateFinder(), []
    # Finding near repeats compares every pair.
    thorough = len(new) * (len(stored) + len(new) // 2) <= _MOST_COMPARISONS
    for at, each in enumerate([*stored, *new]):
        text = whole_text(each.content["input"], each.content["history"], each.content.get("goal"))
        if at >= len(stored) and (other := seen.same(text) or (thorough and seen.near(text))):
            repeats.append(f"{each.key} (like {other})")
        seen.add(text, each.key)
    notes = note_on("Added, though they repeat or nearly repeat another case", repeats)
    return notes if thorough else [*notes, "With so many cases, only exact repeats were looked for."]


def _editable_cells(draft: Draft) -> Cells:
    content = draft.content
    if draft.kind == "persona":
        return {"status": draft.status, **{name: content[name] for name in Persona.model_fields}}
    texts = {name: as_text(content.get(name) or None) for name in ("history", "input", "goal", "reference", "group")}
    tags = {TAG_PREFIX + name: value for name, value in content["tags"].items()}
    return {"status": draft.status, **texts, "sets": ", ".join(content["sets"]), **tags}


def _read_only_cells(draft: Draft) -> Cells:
    content, version = draft.content, {"version": str(draft.version)}
    if draft.kind == "persona":
        return {"origin": content["origin"], **version}
    quote, place = ("\n".join(each[part] for each in content["quotes"]) for part in ("quote", "place"))
    return {"quote": quote, "found in": place, "warning": content["warning"], **version}


def _table(kind: Kind, path: Path) -> Table:
    def only_edits(keys: set[str]) -> bool:
        return "id" in keys and any(key in _EDITABLE or _TAG.match(key) for key in keys)

    try:
        return read_persona_table(path) if kind == "persona" else read_case_table(path)
    except NoHeader:
        whole = "the columns `name` and `background`" if kind == "persona" else "a column named `input` or `question`"
        return read_table(path, only_edits, f"{whole}, or else `id` and one to change, such as `status`", as_shown=True)


def _read(
    project: Project, kind: Kind, path: Path, author: str, approve: bool = False
) -> tuple[list[Draft], list[str]]:
    """Return the drafts that the sheet describes, and notes on how its rows were understood."""
    table = _table(kind, path)
    versions = {(fold(each.key), each.version): each for each in project.drafts.versions(kind)}
    latest = {key: each for (key, _), each in versions.items()}
    drafts: dict[str, tuple[FileRow, Draft]] = {}
    columns, repeats, renumbered = _columns(table, kind, latest.values(), bool(project.spec.simulation)), [], []
    masker = masker_of(project) if kind == "case" and project.spec.redact else None
    for row in table.rows:
        cells = {name: as_text(row.cells.get(key)) for name, key in columns.items()}
        if masker:  # Now, so that a sheet that is read again matches what was stored from it.
            names = {name: masker.name(text) for name in ("id", "group") if (text := cells.get(name))}
            cells = masker.value(cells) | names | ({"id": cells["id"]} if fold(cells.get("id", "")) in latest else {})
        cells |= persona_cells(table, row) if kind == "persona" else {}
        id, place = cells.pop("id", ""), f"{table.name}, {row.place}"
        if id and fold(id) not in latest and cells.keys().isdisjoint({"input", "goal", "name"}):
            raise JuryboxError(
                f"{place}: the project has no {kind} `{shorten(id, 60)}`. Correct the id, or delete the row."
            )
        version = as_number(as_text(row.cells.get("version")))
        if (fold(id), int(version or 0)) not in versions and _is_other_case(cells, latest.get(fold(id))):
            # Teams number their rows from 1, so an id alone does not show that a case is the same.
            renumbered.append(id)
            id = ""
        draft = latest.get(fold(id)) or _new(kind, id, cells, author, place)
        if current := latest.get(fold(draft.key)):
            shown = versions.get((fold(draft.key), int(version or 0)), current)
            # A new row that is read again has no version, and must not undo what was decided since.
            shown = shown if id else versions[fold(draft.key), 1]
            cells = cells if version else {name: text for name, text in cells.items() if text}
            remedy = "clear the row's `version`" if id else f"give the row the `id` {current.key}"
            if not id:
                repeats.append(f"{row.place} ({current.key})")
            elif _is_other_case(cells, current):
                remedy = f"give the row the `version` {current.version}"
            draft = edited(current, author, _changes(_edits(cells, shown, current, place, remedy), place), place)
        if approve and draft.status == "draft":
            draft = (
                current.changed(author, "approved", **draft.content) if current else replace(draft, status="approved")
            )
        earlier, first = drafts.setdefault(fold(draft.key), (row, draft))
        if first != draft:
            raise JuryboxError(
                f"{place} and {earlier.place} are the same {kind}, and differ. For a new one, clear its id."
            )
    notes = note_on(f"Not added again, since they repeat a stored {kind}", repeats)
    notes += note_on("Given new ids, since other cases have these", renumbered)
    return [draft for _, draft in drafts.values()], notes


def _is_other_case(cells: Cells, stored: Draft | None) -> bool:
    name = "goal" if stored and stored.content.get("goal") and cells.get("goal") else "input"
    return bool(stored and cells.get(name) and not is_rewording(cells[name], stored.content[name]))


def has_statuses(table: Table) -> bool:
    """Whether the table's Status column approves and rejects. A team's own, with words such as Open, does not."""
    words = {fold(as_text(row.cells.get("status"))) for row in table.rows} - {""}
    is_own = "version" in table.columns or not ("name" in table.columns or "input" in case_columns(table))
    return "status" in table.columns and (is_own or words <= _STATUS_WORDS.keys())


def _columns(table: Table, kind: Kind, stored: Iterable[Draft], simulates: bool) -> dict[str, str]:
    """Return each column's key, by the name that `_editable_cells` gives it."""
    columns = case_columns(table) if kind == "case" else {"id": "id"}
    if kind == "case" and "goal" in table.columns and (simulates or "version" in table.columns):
        columns["goal"] = "goal"
    if not columns.keys().isdisjoint({"output", "context", "repeat"}):
        raise JuryboxError(
            f"{table.name} has recorded answers. To evaluate them, make it the project's file of `cases`."
        )
    others = [key for key in table.columns if key not in (*columns.values(), *_READ_ONLY)]
    if kind == "persona":
        return {**columns, "status": "status"} if has_statuses(table) else columns
    spelt = {
        column_key(name): name for name in (*(tag for each in stored for tag in each.content["tags"]), *PLANNED_TAGS)
    }
    for key in others:
        tag = _TAG.sub("", table.columns[key])
        name = {"status": "status" if has_statuses(table) else "", "set": "sets", "sets": "sets"}.get(key)
        name = name or TAG_PREFIX + spelt.setdefault(column_key(tag), tag)
        if (first := columns.setdefault(name, key)) != key:
            both = f"`{table.columns[first]}` and `{table.columns[key]}`"
            raise JuryboxError(f"{table.name} has the columns {both}, which mean the same. Rename or remove one.")
    return columns


def _edits(cells: Cells, shown: Draft, current: Draft, place: str, remedy: str) -> Cells:
    """Return the cells that were edited in the sheet. Changes made in the store since the export are kept."""
    before, now = (
        {column_key(name): (name, text) for name, text in _editable_cells(each).items()} for each in (shown, current)
    )
    edits = {}
    for name, text in cells.items():
        (_, old), (spelt, new) = (each.get(column_key(name), (name, "")) for each in (before, now))
        if name == "status":
            text = _STATUS_WORDS.get(fold(text), text) or old
        if _lines(text) in (_lines(old), _lines(new)):
            continue
        if old != new:
            raise JuryboxError(
                f"{place}: `{name}` was edited here, and has also been changed since, to `{shorten(new, 60)}`. "
                f"To keep this sheet's, {remedy}."
            )
        edits[spelt] = text
    return edits


def _lines(text: str) -> list[list[str]]:
    """Split into lines and words, to ignore the spacing that a spreadsheet may change."""
    return [line.split() for line in text.splitlines() if line.strip()]


def _changes(cells: Cells, place: str) -> dict[str, Any]:
    changes: dict[str, Any] = {name: text for name, text in cells.items() if not name.startswith(TAG_PREFIX)}
    if tags := {name.removeprefix(TAG_PREFIX): text for name, text in cells.items() if name not in changes}:
        changes["tags"] = tags
    if word := changes.pop("status", ""):
        if fold(word) not in _STATUS_WORDS:
            raise JuryboxError(f"{place}: `{shorten(word, 40)}` is no status. Write {', '.join(STATUSES)}.")
        changes["status"] = _STATUS_WORDS[fold(word)]
    if "history" in changes:
        changes["history"] = read_messages(changes["history"] or None, place, "history")
    if "sets" in changes:
        changes["sets"] = list(map(set_name, set_names(changes["sets"])))
    if "group" in changes:
        changes["group"] = changes["group"] or None
    return changes


def _new(kind: Kind, id: str, cells: Cells, author: str, place: str) -> Draft:
    fields = _changes({name: text for name, text in cells.items() if text}, place)
    return new_draft(kind, {**fields, "id": id} if kind == "case" else fields, author, "a file", place)
