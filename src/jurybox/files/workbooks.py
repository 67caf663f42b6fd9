"""Read an XLSX workbook's cells as text."""

import re
import warnings
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from jurybox.errors import JuryboxError
from jurybox.files.decoding import office_file, read_bytes

_LITERAL = r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].'
_DIGITS = re.compile(r"[#0][#0,]*(?:\.([0#]+))?")
_DATE_PART = re.compile(r"y+|m+|d+", re.IGNORECASE)
_REGIONAL_DATE = "mm-dd-yy"  # Excel shows this built-in format in the reader's own order.


def read_sheets(path: Path, as_shown: bool) -> dict[str, list[list[str]]]:
    """Each visible sheet's rows. `as_shown` applies the cells' formats, so that 15% is not read as 0.15."""
    file = office_file(read_bytes(path), path.name)
    sheets = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # About features, such as drop-downs, that reading ignores.
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs write a wrong size.
                    sheets[sheet.title] = [[_text(cell, as_shown) for cell in row] for row in sheet.iter_rows()]
    except Exception as error:  # openpyxl passes on whatever its XML and ZIP readers raise.
        raise JuryboxError(f"{path.name} cannot be read as a workbook: {error}") from error
    return sheets


def _text(cell: Any, as_shown: bool) -> str:
    value = cell.value
    if value is None or isinstance(value, str | bool):
        return unescape(str("" if value is None else value))
    pattern = cell.number_format.partition(";")[0] if as_shown else ""
    pattern = re.sub(_LITERAL, lambda found: "".join(filter(None, found.groups())), pattern)
    if isinstance(value, int | float):
        return _number(value, pattern)
    if isinstance(value, datetime) and value.time() == datetime.min.time():
        worded = pattern != _REGIONAL_DATE and re.fullmatch(r"[ymd\W]+", pattern, re.IGNORECASE)
        return _DATE_PART.sub(lambda part: _date_part(value, part[0].lower()), pattern) if worded else f"{value:%F}"
    return str(value).removesuffix(":00")


def _number(value: float, pattern: str) -> str:
    """Percentages, currencies, fixed decimals and leading zeros. Any other format gives the plain number."""
    found = list(_DIGITS.finditer(pattern))
    if len(found) != 1 or "?/" in pattern:
        return f"{value:.15g}"
    (digits,) = found
    places = len(digits[1] or "")
    exact = Decimal(f"{abs(value):.15g}") * (100 if "%" in pattern else 1)
    rounded = exact.scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
    width = digits[0].partition(".")[0].count("0") + (places and places + 1)
    text = f"{rounded:0{width}{',' if ',' in digits[0] else ''}.{places}f}"
    return f"{'-' if value < 0 else ''}{pattern[: digits.start()]}{text}{pattern[digits.end() :]}"


def _date_part(date: datetime, code: str) -> str:
    plain = {"d": str(date.day), "m": str(date.month)}
    codes = {"dd": "%d", "ddd": "%a", "dddd": "%A", "mm": "%m", "mmm": "%b", "mmmm": "%B", "yy": "%y"}
    return plain.get(code) or date.strftime(codes.get(code, "%Y"))
