"""Read the tables in a reference or a retrieved text, so that each row names its columns, as a document's rows do."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby

from jurybox.files.blocks import Block
from jurybox.files.documents import text_blocks

_HTML_TABLE = re.compile(r"(<table\b(?:(?!<table\b).)*?</table>)", re.DOTALL | re.IGNORECASE)
_RULE = re.compile(r"\|?(?: *:?-+:? *\|)+(?: *:?-+:? *)?")
_LONGEST_NAME_WORDS = 4
_LEAST_DELIMITED_ROWS = 3


def blocks_with_tables(text: str) -> list[Block]:
    """Paragraphs, and a block for each row of a Markdown, HTML or delimited table."""
    blocks = []
    for at, part in enumerate(_HTML_TABLE.split(text)):
        rows = _html_rows(part) if at % 2 else []
        blocks += rows or [Block(each) for paragraph in text_blocks(part) for each in _texts(paragraph.text)]
    return blocks


def _html_rows(table: str) -> list[Block]:
    from jurybox.files.html import html_blocks

    try:
        return html_blocks(table)
    except RecursionError:
        return []


def _texts(paragraph: str) -> Iterator[str]:
    for has_bars, group in groupby(paragraph.split("\n"), key=lambda line: "|" in line):
        lines = list(group)
        rows = _markdown_rows(lines) if has_bars else _delimited_rows(lines)
        if not rows:
            yield "\n".join(lines)
        for row in rows[1:]:
            yield " | ".join(
                f"{name}: {cell}" if name else cell for name, cell in zip(rows[0], row, strict=True) if cell
            )


def _markdown_rows(lines: list[str]) -> list[list[str]]:
    """markdown-it would cut or pad a ragged row to the header's width, and so lose or mislabel a cell."""
    if len(lines) < 3 or not _RULE.fullmatch(lines[1].strip()):
        return []
    bare = (line.strip().removeprefix("|").removesuffix("|") for line in [lines[0], *lines[2:]])
    return _if_even([re.split(r"(?<!\\)\|", line) for line in bare])


def _delimited_rows(lines: list[str]) -> list[list[str]]:
    """Prose has commas too, so the first line must be short names with no space after a separator."""
    separator = max("\t,;", key=lines[0].count)
    names = lines[0].split(separator)
    is_header = all(
        re.fullmatch(r'"?[^\W\d][^.:!?]*', name) and len(name.split()) <= _LONGEST_NAME_WORDS for name in names
    )
    if len(lines) < _LEAST_DELIMITED_ROWS or len(names) < 2 or not is_header:
        return []
    try:
        return _if_even(list(csv.reader(lines, delimiter=separator, strict=True)))
    except csv.Error:
        return []


def _if_even(rows: list[list[str]]) -> list[list[str]]:
    """A ragged table stays as it is written, since a cell could get the wrong column's name."""
    return [[cell.strip() for cell in row] for row in rows] if len(set(map(len, rows))) == 1 else []
