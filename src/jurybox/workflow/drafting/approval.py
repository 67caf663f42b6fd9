"""Find, edit, approve and reject stored personas and cases."""

from collections.abc import Mapping, Sequence
from typing import Any

from jurybox.errors import JuryboxError, suggestion
from jurybox.files.tables import column_key
from jurybox.spec.cases import MAX_TEXT, set_names
from jurybox.spec.generation import Persona, checked_persona
from jurybox.store.drafts import Draft, Kind, Status
from jurybox.text import fold, shorten
from jurybox.workflow.project import Project

STATUSES: tuple[Status, ...] = ("draft", "approved", "rejected")
_PLANNED = ("persona", "type", "edge", "scope", "style", "language")
_LONGEST_NAME = 100


def describe_draft(draft: Draft) -> dict[str, Any]:
    """As `--json` prints it. A case that rests on two documents has both under `quotes`."""
    content, known = draft.content, {"id": draft.key, "status": draft.status, "version": draft.version}
    if draft.kind == "persona":
        return {**known, **content}
    first = content["quotes"][0] if content["quotes"] else {}
    return {
        **known,
        **{name: content[name] for name in ("input", "history", "reference")},
        **{name: content["tags"].get(name) for name in _PLANNED},
        **{name: first.get(name) for name in ("quote", "source")},
        **{name: content[name] for name in ("quotes", "sets", "tags")},
        "warning": content["warning"] or None,
    }


def set_name(written: str) -> str:
    names = set_names(written)
    if len(names) != 1 or len(names[0]) > _LONGEST_NAME:
        raise JuryboxError(f"A set's name has 1 to {_LONGEST_NAME} characters, and no comma or semicolon.")
    return names[0]


def find_drafts(project: Project, kind: Kind, ids: Sequence[str] = (), where: Mapping[str, str] = {}) -> list[Draft]:
    """Those with these ids, or else all, that fit every condition. A persona is also found by its name."""
    drafts = project.drafts.load(kind)
    known = {name for each in drafts for name in _facts(each)}
    for name in where if drafts else ():
        if fold(name) not in known:
            raise JuryboxError(f"No {kind} has `{name}`. {suggestion(name, sorted(known))}")
    # A rejected persona's name can be given to another, and then means that one.
    ordered = sorted(drafts, key=lambda each: each.status != "rejected")
    named = {fold(name): each for each in ordered for name in (each.content.get("name", each.key), each.key)}
    if (missing := next((id for id in ids if fold(id) not in named), None)) is not None:
        raise JuryboxError(f"The store has no {kind} `{shorten(missing, 60)}`. List them with: jurybox {kind}s")
    chosen = {named[fold(id)].key for id in ids}
    return [
        each
        for each in drafts
        if (not ids or each.key in chosen)
        and all(fold(value) in map(fold, _facts(each).get(fold(name), [])) for name, value in where.items())
    ]


def _facts(draft: Draft) -> dict[str, list[str]]:
    if draft.kind == "persona":
        return {"status": [draft.status], "origin": [draft.content["origin"]]}
    facts = {fold(name): [value, *value.split("; ")] for name, value in draft.content["tags"].items()}
    return {**facts, "status": [draft.status], "set": draft.content["sets"]}


def edited(draft: Draft, author: str, changes: Mapping[str, Any], place: str = "") -> Draft:
    """The next version, checked. `changes` may hold `status`, and only those `tags` that change."""
    content, place = dict(changes), place or draft.key
    status = content.pop("status", None)
    if draft.kind == "persona":
        fields = {name: content.get(name, draft.content[name]) for name in Persona.model_fields}
        return draft.changed(author, status, **checked_persona(fields, place).model_dump())
    for name in ("input", "reference"):
        if len(content.get(name) or "") > MAX_TEXT:
            raise JuryboxError(f"{place}: `{name}` is over the limit of {MAX_TEXT:,} characters.")
    if not fold(content.get("input", draft.content["input"])):
        raise JuryboxError(f"{place} has no input. Fill it in, or reject the case.")
    if "tags" in content:
        spelt = {column_key(name): name for name in draft.content["tags"]}
        tags = {spelt.setdefault(column_key(name), name): value for name, value in content["tags"].items()}
        content["tags"] = {name: value for name, value in (draft.content["tags"] | tags).items() if value}
    if "reference" in content and (content["reference"] or None) != draft.content["reference"]:
        content |= {"reference": content["reference"] or None, "warning": ""}
    else:
        content.pop("reference", None)
    return draft.changed(author, status, **content)


def in_sets(draft: Draft, added: Sequence[str], removed: Sequence[str]) -> list[str]:
    gone = set(map(set_name, removed))
    return [name for name in dict.fromkeys([*draft.content["sets"], *map(set_name, added)]) if name not in gone]


def save_drafts(project: Project, kind: Kind, drafts: Sequence[Draft]) -> list[Draft]:
    """Store those that are new or changed, all or none, and return them."""
    stored = {each.key: each for each in project.drafts.load(kind)}
    changed = [each for each in drafts if each != stored.get(each.key)]
    if kind == "persona":
        names: dict[str, str] = {}
        for each in (stored | {each.key: each for each in changed}).values():
            if each.status != "rejected" and names.setdefault(fold(each.content["name"]), each.key) != each.key:
                raise JuryboxError(f"Two personas would be named `{each.content['name']}`. Rename one.")
    project.drafts.add(changed)
    return changed
