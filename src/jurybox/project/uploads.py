"""Save uploaded files. A file that is replaced or removed is moved to `.jurybox/removed`, never deleted."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jurybox.errors import JuryboxError, NotFound
from jurybox.files.cases import read_case_files, read_case_table, read_each_variant, traffic_of
from jurybox.files.documents import SUFFIXES, is_own_report, read_document
from jurybox.files.layouts.columns import case_columns
from jurybox.files.logs.sources import SUFFIXES as LOG_SUFFIXES
from jurybox.files.writing import replacing
from jurybox.progress import Progress
from jurybox.project.case_sets import case_of, note_on, set_paths
from jurybox.project.documents import KINDS, KnowledgeDocument, find_files, load_documents, pin_documents
from jurybox.project.drafts.edits import store_cases
from jurybox.project.drafts.sheets import has_statuses, import_drafts
from jurybox.project.logs.uploads import (
    adopt_recorded_jury,
    are_logs,
    can_join,
    to_keep,
    whole_reading,
)
from jurybox.project.masking import masked
from jurybox.project.project import Project
from jurybox.project.spec_edits import name_case_files, revise
from jurybox.records import Case
from jurybox.spec.editing import SpecEdit
from jurybox.spec.loading import load_spec
from jurybox.spec.project import MAIN_SET
from jurybox.store.database import FOLDER
from jurybox.store.drafts import Kind
from jurybox.targets.recorded import has_answer
from jurybox.text import count, storable

_USUAL_FOLDER = "documents/"
_LONGEST_STEM = 150


def file_name(sent: str) -> str:
    """Return the last part of the name that a browser sent, made valid for any file system."""
    name = Path(
        re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", storable(sent))[-1]).strip().lstrip(".~") or "file"
    )
    return name.stem.encode()[:_LONGEST_STEM].decode(errors="ignore") + name.suffix[:10]


def read_documents(project: Project) -> tuple[list[KnowledgeDocument], list[str]]:
    """Return the current documents, with notes on what could not be read."""
    ids, notes = pin_documents(project, Progress())
    return load_documents(project, ids), notes


def add_documents(project: Project, files: Mapping[str, bytes]) -> int:
    """Add all of the files, or none. Return how many replaced a different file with the same name."""
    if problems := list(filter(None, (_problem_with(name, data) for name, data in files.items()))):
        raise JuryboxError("\n".join([*problems, "Nothing was added."]))
    own = (each for each in project.spec.document_paths if project.path(each).is_dir() and _is_own(project, each))
    entry = next(own, _USUAL_FOLDER)
    replaced = sum(_store(project, project.path(entry) / name, data) for name, data in files.items())
    if entry not in project.spec.document_paths:
        with revise(project) as edit:
            edit.settings["knowledge"] = [*_knowledge_as_written(edit), entry]
    return replaced


def remove_document(project: Project, name: str) -> None:
    files, _ = find_files(project)
    if name not in files:
        raise NotFound(f"There is no document `{name}`.")
    if not _is_own(project, str(files[name])):
        raise JuryboxError(f"{name} is outside the project's folder. Take it out of `knowledge` in the settings file.")
    set_aside(project, files.pop(name))
    if not files or not all(project.path(each).exists() for each in project.spec.document_paths):
        with revise(project) as edit:
            gone = [each for each in edit.spec.document_paths if not (files and project.path(each).exists())]
            edit.settings["knowledge"] = [each for each in _knowledge_as_written(edit) if each not in gone]


def _knowledge_as_written(edit: SpecEdit) -> list[Any]:
    written = edit.settings.get("knowledge") or []
    return written if isinstance(written, list) else [written]


@contextmanager
def as_file(name: str, data: bytes) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        yield Path(folder, name)


def add_drafts(project: Project, kind: Kind, sent: Mapping[str, bytes], author: str, approve: bool) -> dict[str, Any]:
    """Import the files into the store. Logs, and cases with recorded answers, join the spec's `cases` instead."""
    with ExitStack() as stack:
        files = [stack.enter_context(as_file(name, data)) for name, data in sent.items()]
        if kind == "persona" and len(files) > 1:
            raise JuryboxError("Upload one file of personas at a time.")
        if kind == "case" and are_logs(project, files):
            return _add_files(project, files, is_log=True)
        if kind == "persona" or (len(files) == 1 and not _has_recorded_columns(files[0])):
            return import_drafts(project, kind, files[0], author, approve)
        cases = read_case_files(files, Progress().tell, MAIN_SET, whole_reading(project))
        # Once earlier answers have been copied into the store, further ones join them there.
        joins_store = not (project.spec.cases or project.spec.every_target) and _has_answers(_approved_cases(project))
        if joins_store or not _has_answers(cases):
            return store_cases(project, masked(project, cases), author, approve)
        return _add_files(project, files, is_log=False)


def _add_files(project: Project, sent: Sequence[Path], is_log: bool) -> dict[str, Any]:
    """Have runs use the files, beside earlier ones of their kind. The notes say what they no longer use."""
    if other := next((each for each in sent if set(LOG_SUFFIXES).isdisjoint(map(str.lower, each.suffixes[-1:]))), None):
        raise JuryboxError(f"Give {other.name} a name that ends in one of: {', '.join(LOG_SUFFIXES)}.")
    reading, files, before = whole_reading(project), to_keep(project, sent), project.spec.case_files
    names, named = [each.name for each in files], ", ".join(each.name for each in sent)
    _, cases = next(read_each_variant(files, MAIN_SET, reading))
    traffic = traffic_of(cases)
    if project.spec.every_target and not traffic and _has_answers(cases):
        raise JuryboxError(
            f"{named} has answers, which runs would ignore, since they ask your application. If they are the right "
            "answers, name the column `reference`. To have them judged, first disconnect the application."
        )

    def stays(path: Path) -> bool:
        return can_join(path, files[0]) if is_log else _has_recorded_columns(path) and not are_logs(project, [path])

    kept = [each for each in before if each not in names and stays(project.path(each))]
    if kept and not traffic:  # It refuses an id that two have.
        read_case_files([*map(project.path, kept), *files], Progress().tell, MAIN_SET, reading)
    replaced = sum(_store(project, project.folder / each.name, each.read_bytes()) for each in files)
    name_case_files(project, [*kept, *names])
    notes = [f"Personal details were masked. Only the masked copy is kept, as {names[0]}."] * (files != list(sent))
    notes += [f"Left out: {count(traffic.unusable, 'row')}.", *traffic.problems] if traffic and traffic.unusable else []
    notes += ["It takes the place of the earlier file with that name."] * bool(replaced)
    notes += note_on("Runs also go on using", kept)
    why = "being of another kind" if is_log else "having no answers"
    notes += note_on(f"No longer used, {why}", [each for each in before if each not in (*kept, *names)])
    if not before and (approved := _approved_cases(project)):
        notes.append(f"Runs leave out the {count(len(approved), 'approved case')} here, for lack of answers.")
    notes += adopt_recorded_jury(project.with_spec(load_spec(project.spec_file))) if is_log else []
    return {"file": named, "cases": len(cases), "notes": notes}


def _has_answers(cases: Iterable[Case]) -> bool:
    return any(map(has_answer, cases))


def _approved_cases(project: Project) -> list[Case]:
    drafts = project.drafts.load("case")
    return [case_of(each) for each in drafts if each.status == "approved" and MAIN_SET in each.content["sets"]]


def copy_file_cases(project: Project, author: str) -> list[str]:
    """Copy the spec's files of cases into the store, where they can be edited. Returns notes."""
    files, notes = set_paths(project, MAIN_SET), list[str]()
    if files and are_logs(project, files):
        raise JuryboxError(
            "Logs and other tools' results are not copied row by row. Save a run's failures as cases instead."
        )
    without_file = project.with_spec(project.spec.model_copy(update={"cases": None}))
    if any(map(_has_recorded_columns, files)):
        cases = read_case_files(files, Progress().tell, MAIN_SET, project.spec.reading())
        return list(store_cases(without_file, masked(project, cases), author, approve=True)["notes"])
    for file in files:
        # Approving the drafts in an exported sheet would change which cases are run.
        approve = not has_statuses(read_case_table(file))
        notes += import_drafts(without_file, "case", file, author, approve)["notes"]
    return notes


def _has_recorded_columns(file: Path) -> bool:
    try:
        return not case_columns(read_case_table(file)).keys().isdisjoint({"output", "context", "repeat", "messages"})
    except JuryboxError:  # It may be a sheet of edits, with no inputs. If it is not, that reader says what is wrong.
        return False


def _problem_with(name: str, data: bytes) -> str | None:
    if Path(name).suffix.lower() not in SUFFIXES:
        return f"{name} cannot be read. Save it as {KINDS}."
    if is_own_report(data):
        return f"{name} is a report of Jurybox's, whose answers would then support themselves."
    try:
        document = read_document(data, name)
    except JuryboxError as error:
        return str(error)
    return None if document.blocks else f"{name} {document.problem}"


def _is_own(project: Project, written: str) -> bool:
    return project.path(written).resolve().is_relative_to(project.folder.resolve())


def _store(project: Project, path: Path, data: bytes) -> bool:
    differs = path.is_file() and path.read_bytes() != data
    with replacing(path) as partial:
        partial.write_bytes(data)
        if differs:
            set_aside(project, path)
    return differs


def set_aside(project: Project, path: Path) -> None:
    kept = project.folder / FOLDER / "removed" / f"{datetime.now(UTC):%Y-%m-%d-%H%M%S.%f}" / path.name
    kept.parent.mkdir(parents=True, exist_ok=True)
    path.replace(kept)
