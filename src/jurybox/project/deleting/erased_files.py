"""Find an erased case in the project's files, and leave it out of the copies that the store and archives hold."""

import gzip
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from jurybox.errors import JuryboxError
from jurybox.files.cases import read_case_table, read_each_variant
from jurybox.files.decoding import MAX_FILE_BYTES, MEGABYTE
from jurybox.files.layouts.columns import case_columns
from jurybox.files.logs.detection import detect
from jurybox.files.logs.inspect_zip import DAMAGED_ZIP, ZipFile
from jurybox.files.logs.sources import container_of, files_of, records_of
from jurybox.files.reading import Reading
from jurybox.files.writing import write_json_lines, write_table
from jurybox.project.case_sets import input_files
from jurybox.project.documents import walk
from jurybox.project.project import Project
from jurybox.records import Case
from jurybox.spec.project import MAIN_SET
from jurybox.store.deletion import erasure_key
from jurybox.text import as_text

_CASE_FILES = (".jsonl", ".json", ".csv", ".tsv", ".xlsx")
_NOT_SEARCHED = {"node_modules", "site-packages"}
_SOUGHT_LENGTH, _TELLING_LENGTH, _CHUNK = 200, 15, 8 * MEGABYTE
_MASK = re.compile(r"\S*masked\.example|[+(X]*9[\d X().-]*\d\w?")
_ENCODINGS = ("utf-8", "utf-16-le", "cp1252")


def files_holding(project: Project, texts: Collection[str], erased: Collection[str]) -> list[str]:
    """The names of the files that hold any of these texts, and of the files of cases that have the case itself.

    `erased` has the `erasure_key` of each of its versions. A server's project has only its stored files.
    """
    if project.confined:
        current = project.snapshots.current()
        files = current.files.items() if current else ()
        return [name for name, digest in files if _holds(project.snapshots.content(digest), texts)]
    named = [file for path in input_files(project) for file in _files_of(path)]
    paths = dict.fromkeys(
        each.resolve() for each in (*walk(project.folder), *named) if _NOT_SEARCHED.isdisjoint(each.parts)
    )
    folder, listed, unmasked = project.folder.resolve(), set(map(Path.resolve, named)), _with_unmasked_parts(texts)

    def holds(path: Path) -> bool:
        is_small = path.stat().st_size <= MAX_FILE_BYTES
        if path in listed:
            return _file_holds(path, unmasked) or (is_small and _has(path, erased))
        return is_small and _file_holds(path, texts)

    found = (each for each in paths if (texts or erased) and each.is_file() and holds(each))
    return [str(each.relative_to(folder) if each.is_relative_to(folder) else each) for each in found]


def _files_of(path: Path) -> list[Path]:
    with suppress(JuryboxError):
        return files_of(path)
    return []


def _with_unmasked_parts(texts: Collection[str]) -> list[str]:
    """A log has a detail where the store has its mask, so the words around that are looked for too."""
    parts = (max(_MASK.split(text), key=len).strip() for text in texts)
    return [*texts, *(each for each in parts if len(each) >= _TELLING_LENGTH)]


def erase_from_stored_files(project: Project, texts: Collection[str]) -> None:
    """Rewrite each stored file of cases. An earlier version of any other file that holds the texts is dropped."""
    snapshots, erased = project.snapshots, project.deletions.erased()
    current, replaced = snapshots.current(), dict[str, str | None]()
    for digest, name in snapshots.names().items():
        data = before = snapshots.content(digest)
        with suppress(JuryboxError):  # Then it is named to the user, or dropped.
            data = without_erased(data, name, erased)
        if data != before:
            replaced[digest] = snapshots.add_content(data)
        elif _holds(data, texts) and not (current and digest in current.files.values()):
            replaced[digest] = None
    snapshots.replace_contents(replaced)


def without_erased(data: bytes, name: str, erased: Collection[str]) -> bytes:
    """A file of cases, without the rows of those that were erased. Any other file is returned as it is."""
    if not (erased and name.lower().endswith(_CASE_FILES)):
        return data
    with TemporaryDirectory() as folder:
        (path := Path(folder, Path(name).name)).write_bytes(data)
        is_copy = bool(detect(path).copy_header)
        if detect(path).format and not is_copy:  # Another tool's file cannot be rewritten, so it is named to the user.
            return data
        for goals in (False, True):  # A case with a goal and an input has another version where users are simulated.
            cases = _cases_in(path, goals)
            if gone := [each for each in cases if erasure_key(each.id, each.version) in erased]:
                (_remove_lines if is_copy else _remove_rows)(path, gone)
                kept = [each for each in cases if each not in gone]
                if kept and not is_copy and _cases_in(path, goals) != kept:
                    problem = f"{name} still has the erased case {gone[0].id}. Delete its rows from that file."
                    raise JuryboxError(problem)
        return path.read_bytes()


def _cases_in(path: Path, goals: bool) -> list[Case]:
    """Those of every variant, since a log that was cut short lacks some of the others' cases."""
    try:
        variants = dict(read_each_variant([path], MAIN_SET, Reading(goals=goals)))
    except JuryboxError:
        return []
    return [case for name in sorted(variants) for case in variants[name]]


def _remove_lines(path: Path, cases: list[Case]) -> None:
    ids, rows = {each.id for each in cases}, map(json.loads, filter(bytes.strip, path.read_bytes().splitlines()))
    write_json_lines(path, [row for row in rows if row.get("id") not in ids])


def _remove_rows(path: Path, cases: list[Case]) -> None:
    table = read_case_table(path)
    rows = [{table.columns[key]: cell for key, cell in row.cells.items()} for row in table.rows]
    id_column = table.columns.get(case_columns(table).get("id", ""))
    for case in cases:
        same_input = [row for row in rows if json.dumps(case.input)[1:-1] in json.dumps(row)]
        # Repeats of a conversation share only their id, and a case with a goal may have no input at all.
        named = [row for row in rows if id_column and as_text(row.get(id_column)) == case.id]
        own = named or [row for row in same_input if not case.goal or case.goal in row.values()]
        rows = [row for row in rows if row not in own]
    if path.suffix.lower() in (".json", ".jsonl"):
        write_json_lines(path, rows)
    else:
        columns = list(table.columns.values())
        write_table(path, columns, ({name: as_text(cell) for name, cell in row.items()} for row in rows))


def _has(path: Path, erased: Collection[str]) -> bool:
    """A case whose texts are gone, or too short to be searched for, is still known by its hash."""
    return any(
        erasure_key(each.id, each.version) in erased for goals in (False, True) for each in _cases_in(path, goals)
    )


def _holds(data: bytes, texts: Collection[str]) -> bool:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "stored")).write_bytes(data)
        return _file_holds(path, texts)


def _file_holds(path: Path, texts: Collection[str]) -> bool:
    """It looks for each text's longest stretch without a character that CSV, JSON or HTML would escape."""
    stretches = [max(re.split(r"""["'<>&\\\x00-\x1f]""", text), key=len)[:_SOUGHT_LENGTH] for text in texts]
    forms = {
        form
        for each in stretches
        for form in (json.dumps(each)[1:-1].encode(), *(each.encode(code, "replace") for code in _ENCODINGS))
        if form.strip(b"? \0")
    }
    with suppress(JuryboxError, *DAMAGED_ZIP):
        return any(form in data for data in _contents(path) for form in forms)
    return False


def _contents(path: Path) -> Iterator[bytes]:
    """The file's bytes, unpacked, in pieces that overlap."""
    container = container_of(path)
    if container == "parquet":
        yield from (json.dumps(each.value).encode() for each in records_of(path, bool, "", bool))
    elif container in ("zip", "eval"):  # Also a workbook, a Word file or an archive.
        with ZipFile(path) as archive:
            yield from (archive.read(each) for each in archive.infolist() if each.file_size <= 10 * MAX_FILE_BYTES)
    else:
        with gzip.open(path) if container == "gzip" else path.open("rb") as file:
            data = b""
            while more := file.read(_CHUNK):
                yield (data := data[-12 * _SOUGHT_LENGTH :] + more)
