"""Read a user's file, within the size limits."""

import codecs
import io
import unicodedata
import zipfile
from pathlib import Path

from bs4 import UnicodeDammit

from jurybox.errors import JuryboxError

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 200 * MEGABYTE
MAX_UNPACKED_BYTES = 500 * MEGABYTE


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise JuryboxError(f"{path.name} is over the limit of {limit // MEGABYTE} MB. Split it into smaller files.")
        return path.read_bytes()
    except OSError as error:
        raise JuryboxError(f"Cannot read {path}: {error.strerror}.") from error


def decode(data: bytes, name: str) -> str:
    """The file's text, with plain line ends and composed accents."""
    # UnicodeDammit takes an empty text for a failure, and logs a warning.
    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\x00" in text:
        raise JuryboxError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def plain_spaces(text: str) -> str:
    """Text pasted from a web page has no-break spaces, which Markdown and YAML do not take for spaces."""
    return text.replace("\xa0", " ")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit), path.name)


def office_file(data: bytes, name: str) -> io.BytesIO:
    """A DOCX or XLSX file's content, once it is known to unpack to a bearable size."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile as error:
        raise JuryboxError(
            f"{name} is damaged, has a password, or is not a {Path(name).suffix} file. Open it and save it again."
        ) from error
    if size > MAX_UNPACKED_BYTES:
        raise JuryboxError(f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // MEGABYTE} MB.")
    return io.BytesIO(data)
