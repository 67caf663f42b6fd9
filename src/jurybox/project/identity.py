"""Which stored project a folder's spec stands for.

The spec's `id` decides. With none, the name does, but that is safe only in the folder's own store: in a shared one,
another team may have chosen the same name.
"""

import json
import logging
from collections.abc import Callable
from pathlib import Path

from jurybox.errors import JuryboxError
from jurybox.files.writing import write_text
from jurybox.spec.editing import edit_spec, set_id
from jurybox.spec.loading import GIVEN_SPEC, spec_text
from jurybox.spec.project import Spec
from jurybox.store.database import Database
from jurybox.store.runs import Runs
from jurybox.store.server.projects import (
    KnownProject,
    find_or_add_project,
    known_projects,
    new_identity,
    set_identity,
    set_title,
)
from jurybox.store.server.snapshots import Snapshots

warn = logging.getLogger(__name__).warning


def identify(file: Path, spec: Spec, database: Database, tell: Callable[[str], None] = warn) -> tuple[Spec, int]:
    """Return the spec, which may have been given an `id`, and the project's id in the store."""
    known = known_projects(database)
    spec, id = _find_or_add(file, spec, database, known, tell)
    others = [] if database.is_shared else [each for each in known if each.id != id]
    if others and not Runs(database, id).numbers():
        for each in others:
            if Runs(database, each.id).numbers() and _came_from_a_folder(database, each):
                tell(
                    f"`{spec.name}` has no runs, but this folder has runs of `{each.name}`. If that is the same "
                    f"project, set {_id_line(each)} in {file.name} to get them back."
                )
    return spec, id


def _find_or_add(
    file: Path, spec: Spec, database: Database, known: list[KnownProject], tell: Callable[[str], None]
) -> tuple[Spec, int]:
    if database.is_shared and not spec.id:
        if namesakes := [each for each in known if spec.name in (each.identity, each.name)]:
            return spec, _known_by_name(file, spec, database, namesakes)
        spec = spec.model_copy(update={"id": _add_id(file)})
        tell("Added an `id` to the spec. Keep it there, so that every copy of this folder finds the same runs.")
    found = next((each for each in known if each.identity == spec.identity), None)
    if found is None:
        # A folder keeps the runs in its own store when its spec gains or loses an `id`.
        for each in [] if database.is_shared else known:
            if each.name == spec.name and _came_from_a_folder(database, each):
                set_identity(database, each.id, spec.identity, spec.id and spec.name)
                return spec, each.id
        return spec, find_or_add_project(database, spec.identity, spec.id and spec.name)
    if spec.id and found.title != spec.name:
        if database.is_shared and found.title:  # People start a project by copying another's folder.
            raise JuryboxError(
                f"The `id` in {file.name} belongs to the project `{found.name}`. If this is that project, give it that "
                f"name, which you can change under Settings in the web app. "
                f"If it is another, write `id: {new_identity()}`."
            )
        set_title(database, found.id, spec.name)
    return spec, found.id


def _known_by_name(file: Path, spec: Spec, database: Database, namesakes: list[KnownProject]) -> int:
    """Only a project that came from a folder, and has never had an `id`, can be opened by its name."""
    for each in namesakes:
        if each.title is None and _came_from_a_folder(database, each):
            return each.id
    theirs = " or ".join(map(_id_line, namesakes))
    raise JuryboxError(
        f"The store already has a project called `{spec.name}`, which may be another team's. If yours is a different "
        f"project, add `id: {new_identity()}` to {file.name}. If this folder is a copy of that one, add {theirs}."
    )


def _id_line(project: KnownProject) -> str:
    return f"`id: {json.dumps(project.identity, ensure_ascii=False)}`"


def _came_from_a_folder(database: Database, project: KnownProject) -> bool:
    return Snapshots(database, project.id).first_origin() != "browser"


def _add_id(file: Path) -> str:
    id = new_identity()
    try:
        if not file.exists():  # The settings were given to `jurybox.evaluate`.
            write_text(file.parent / GIVEN_SPEC, [json.dumps({"id": id} | json.loads(spec_text(file)), indent=2)])
            return id
        with edit_spec(file) as edit:
            set_id(edit.settings, edit.spec.id or id)  # Another command may have just added one.
    except JuryboxError as error:
        raise JuryboxError(f"{error} A shared store needs this line in the spec: `id: {id}`") from error
    return edit.spec.identity
