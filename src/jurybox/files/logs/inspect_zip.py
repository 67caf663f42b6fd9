"""Unpack Inspect's `.eval` files: ZIPs of JSON, with a member for the header and one for each sample."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.files.decoding import MAX_FILE_BYTES, MEGABYTE
from jurybox.files.json_records import parse_json

if sys.version_info >= (3, 14):  # Inspect packs with Zstandard.
    from zipfile import BadZipFile, ZipFile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError
    from backports.zstd.zipfile import BadZipFile, ZipFile

__all__ = ["DAMAGED_ZIP", "ZipFile", "eval_parts", "is_eval"]

DAMAGED_ZIP = (BadZipFile, ZstdError, zlib.error, EOFError, OSError, RuntimeError)
_HEADERS = ("header.json", "_journal/start.json")
"""A log that was never finished has only the second."""


def is_eval(path: Path) -> bool:
    with suppress(BadZipFile, OSError), ZipFile(path) as archive:
        return not set(_HEADERS).isdisjoint(archive.namelist())
    return path.suffix.lower() == ".eval"


def eval_parts(path: Path) -> Iterator[tuple[str, Any]]:
    """Each sample's member, with the log as it would be in JSON if it had only that sample."""
    try:
        with ZipFile(path) as archive:
            members = {each.filename: each for each in archive.infolist()}  # A sample that was retried comes twice.

            def read(name: str) -> Any:
                if members[name].file_size > MAX_FILE_BYTES:
                    raise JuryboxError(f"{path.name}, {name} is over the limit of {MAX_FILE_BYTES // MEGABYTE} MB.")
                return parse_json(archive.read(members[name]).decode(), f"{path.name}, {name}", 0)

            header = {"status": "started"} | read(_HEADERS[0] if _HEADERS[0] in members else _HEADERS[1])
            samples = [name for name in members if name.startswith("samples/") and name.endswith(".json")]
            yield from ((name, header | {"samples": [read(name)]}) for name in samples)
            yield from [] if samples else [(_HEADERS[0], header)]
    except (*DAMAGED_ZIP, UnicodeDecodeError, KeyError, TypeError):
        raise JuryboxError(f"{path.name} is cut short or damaged, or is not a log of Inspect's.") from None
