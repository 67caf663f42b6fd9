"""Personas and cases out to a spreadsheet, and their edits back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.files.tables import Row, Table, column_key
from jurybox.files.writing import write_table
from jurybox.spec.cases import TAG_PREFIX, Case, case_columns, read_case_table, read_history, set_names
from jurybox.spec.generation import Persona, checked_persona, persona_cells, read_persona_table
from jurybox.spec.project import MAIN_SET
from jurybox.store.drafts import Draft, Kind, Status
from jurybox.text import as_text, fold, shorten
from jurybox.workflow.drafting.approval import STATUSES, edited, save_drafts, set_name
from jurybox.workflow.holdings import case_draft, persona_draft
from jurybox.workflow.label_files import as_number
from jurybox.workflow.project import Project
from jurybox.workflow.sheets import check_sheet_name

_STATUS_WORDS: dict[str, Status] = {"approve": "approved", "reject": "rejected", **{each: each for each in STATUSES}}
_ONLY_SHOWN = ("quote", "found in", "warning", "origin", "version")
Cells = dict[str, str]


def export_drafts(project: Project, kind: Kind, drafts: Sequence[Draft], path: Path) -> None:
    check_sheet_name(path)
    if not drafts:
        raise JuryboxError(f"There is no {kind} to write. Draft some with: jurybox generate {kind}s")
    if path.exists():
        stored = {each.key: each for each in project.drafts.load(kind)}
        try:
            is_unread = any(each != stored.get(each.key) for each in _read(project, kind, path, ""))
        except JuryboxError:
            is_unread = True
        if is_unread:
            raise JuryboxError(
                f"{path} holds something that would be lost. Choose another name, or read its edits first with: "
                f"jurybox {kind}s import {path}"
            )
    rows = [{"id": each.key, **_cells(each), **_shown(each)} for each in drafts]
    # Cases may spell a tag differently, and a sheet with a column for each spelling could not be read.
    spelt: dict[str, str] = {}
    rows = [{spelt.setdefault(column_key(name), name): text for name, text in row.items()} for row in rows]
    columns = [name for name in spelt.values() if name != "version"]
    used = [
        name for name in columns if name not in ("history", "group", *_ONLY_SHOWN) or any(row[name] for row in rows)
    ]
    write_table(path, [*used, "version"], rows, {"status": STATUSES})


def import_drafts(project: Project, kind: Kind, path: Path, author: str, approve: bool = False) -> dict[str, int]:
    """Store all of the file's edits and new rows, or none. A row that is left out stays as it is."""
    known, drafts = {each.key for each in project.drafts.load(kind)}, _read(project, kind, path, author, approve)
    saved = save_drafts(project, kind, drafts)
    new = sum(each.key not in known for each in saved)
    return {"new": new, "changed": len(saved) - new, "unchanged": len(drafts) - len(saved)}


def _cells(draft: Draft) -> Cells:
    """What can be edited."""
    content = draft.content
    if draft.kind == "persona":
        return {"status": draft.status, **{name: content[name] for name in Persona.model_fields}}
    texts = {name: as_text(content[name] or None) for name in ("history", "input", "reference", "group")}
    tags = {TAG_PREFIX + name: value for name, value in content["tags"].items()}
    return {"status": draft.status, **texts, "sets": ", ".join(content["sets"]), **tags}


def _shown(draft: Draft) -> Cells:
    content, version = draft.content, {"version": str(draft.version)}
    if draft.kind == "persona":
        return {"origin": content["origin"], **version}
    quote, place = ("\n".join(each[part] for each in content["quotes"]) for part in ("quote", "place"))
    return {"quote": quote, "found in": place, "warning": content["warning"], **version}


def _read(project: Project, kind: Kind, path: Path, author: str, approve: bool = False) -> list[Draft]:
    table = read_persona_table(path) if kind == "persona" else read_case_table(path)
    versions = {(fold(each.key), each.version): each for each in project.drafts.versions(kind)}
    latest = {key: each for (key, _), each in versions.items()}
    drafts: dict[str, tuple[Row, Draft]] = {}
    for row, id, cells in _rows(table, kind):
        place = f"{table.name}, {row.place}"
        draft = latest.get(fold(id)) or _new(kind, id, cells, author, place)
        if current := latest.get(fold(draft.key)):
            version = as_number(as_text(row.cells.get("version")))
            shown = versions.get((fold(draft.key), int(version or 0)), current)
            # A new row that is read again has no version, and must not undo what was decided since.
            shown = shown if id else versions[fold(draft.key), 1]
            cells = cells if version else {name: text for name, text in cells.items() if text}
            remedy = "clear the row's `version`" if id else f"give the row the `id` {current.key}"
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
    return [draft for _, draft in drafts.values()]


def _rows(table: Table, kind: Kind) -> Iterator[tuple[Row, str, Cells]]:
    """Each row's id, and its cells under the names that `_cells` gives them."""
    columns = case_columns(table) if kind == "case" else {"id": "id"}
    if not columns.keys().isdisjoint({"output", "context", "repeat"}):
        raise JuryboxError(f"{table.name} has recorded answers. To evaluate them, name the file in the spec's `cases`.")
    others = [key for key in table.columns if key not in (*columns.values(), *_ONLY_SHOWN)]
    for key in others:
        if key in ("status", "sets"):
            columns[key] = key
        elif kind == "case":
            columns[TAG_PREFIX + table.columns[key].removeprefix(TAG_PREFIX)] = key
    for row in table.rows:
        cells = {name: as_text(row.cells.get(key)) for name, key in columns.items()}
        id = cells.pop("id", "")
        yield row, id, cells | persona_cells(table, row) if kind == "persona" else cells


def _edits(cells: Cells, shown: Draft, current: Draft, place: str, remedy: str) -> Cells:
    """The cells that were edited in the sheet. What changed in the store since it was written stays."""
    before, now = ({column_key(name): (name, text) for name, text in _cells(each).items()} for each in (shown, current))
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
    """Without the spacing that a spreadsheet may change of its own accord."""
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
        changes["history"] = read_history(changes["history"] or None, place)
    if "sets" in changes:
        changes["sets"] = list(map(set_name, set_names(changes["sets"])))
    if "group" in changes:
        changes["group"] = changes["group"] or None
    return changes


def _new(kind: Kind, id: str, cells: Cells, author: str, place: str) -> Draft:
    changes = _changes({name: text for name, text in cells.items() if text}, place)
    if kind == "persona":
        status = changes.pop("status", "draft")
        return persona_draft(checked_persona(changes, place), status, author, "a file")
    case = Case(id, changes.get("input", ""), changes.get("history", []))
    return replace(edited(case_draft(case, "draft", author, [MAIN_SET]), author, changes, place), version=1)
