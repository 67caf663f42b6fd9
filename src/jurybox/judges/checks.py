"""Decide `contains`, `tool_calls` and the other checks, with no model."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import regex

from jurybox.calls.usage import Usage
from jurybox.conversations import replies_text
from jurybox.errors import CallError, Cause, suggestion
from jurybox.files.layouts.cells import right_answers
from jurybox.files.layouts.columns import field_of
from jurybox.files.layouts.expected_calls import read_expected_calls
from jurybox.files.tables import column_key
from jurybox.judges.base import Subject
from jurybox.judges.match import folded, parse_json
from jurybox.judges.tool_calls import check_tools
from jurybox.records import Answer, Verdict
from jurybox.spec.checks import COLUMN, TOOL_CHECKS, schema_validator
from jurybox.spec.rubrics import Rubric
from jurybox.text import as_number, as_text, shorten

_SECONDS_A_PATTERN = 2
_TOOL_FAULTS_NAMED = 5
_NO_RECORD = (
    "This answer does not say which tools were called, so they cannot be checked. Record its `messages`, or have the "
    "target return its `tool_calls`: an empty list if it made none."
)
_CITATION = regex.compile(r"\[\d+\]")
_THOUSANDS = regex.compile(r"(?<=\d)[.,](?=\d{3}(?!\d))")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


def checks_for(checks: Mapping[str, Any], input: str, reference: str | None, tags: Mapping[str, str]) -> dict[str, Any]:
    """The checks, with a case's cells in place of their placeholders. Raises `ValueError` if a cell does not do."""
    cells = {column_key(name): text for name, text in tags.items()} | {"input": input, "reference": reference or ""}

    def cell(name: str) -> str:
        key = field if (field := field_of(name)) in ("input", "reference") else column_key(name)
        if not cells.get(str(key), "").strip():
            raise ValueError(f"has nothing under `{name}`. {suggestion(name, filter(cells.get, cells))}")
        return cells[str(key)]

    def filled(text: str, escape: Callable[[str], str] = str) -> str:
        """A cell that is the whole value is taken as it is. Within a pattern, it stands for its own text."""
        whole = COLUMN.fullmatch(text)
        return cell(whole[1]) if whole else COLUMN.sub(lambda found: escape(cell(found[1])), text)

    def texts(text: str) -> list[list[str]]:
        """Each text to look for, with its alternatives. A cell may hold a list, and any one reference is right."""
        if not (whole := COLUMN.fullmatch(text)):
            return [[filled(text)]]
        if _CITATION.fullmatch(cell(whole[1])) and field_of(whole[1]) != "reference":
            return [[cell(whole[1])]]
        listed = [] if cell(whole[1]) == "[]" else right_answers(cell(whole[1]))
        return [listed] if field_of(whole[1]) == "reference" else [[each] for each in listed]

    found = dict(checks)
    for name, value in checks.items():
        if isinstance(value, list):
            found[name] = [alternatives for each in value for alternatives in texts(each)]
        elif name == "regex":
            found[name] = _pattern(filled(value, regex.escape))
        elif name == "json_schema":
            found[name] = _validator(filled(value) if isinstance(value, str) else json.dumps(value))
        elif name == "tool_calls":
            written = cell(value)
            try:
                found[name] = read_expected_calls(written)
            except ValueError as error:
                raise ValueError(f"has “{shorten(written, 60)}” under `{value}`, which {error}.") from None
        elif isinstance(value, str) and name.startswith("max_"):
            # Words and steps are whole, so a mark before three digits separates thousands.
            plain = filled(value) if name == "max_latency" else _THOUSANDS.sub("", filled(value))
            if (number := as_number(plain)) is None:
                raise ValueError(f"has “{shorten(filled(value), 40)}” for `{name}`, which is not a number.")
            found[name] = number
    return found


def _pattern(text: str) -> regex.Pattern[str]:
    try:
        return regex.compile(text)
    except regex.error as error:
        raise ValueError(f"has a `regex` that is not valid: {error}.") from None


@lru_cache(maxsize=256)
def _validator(schema: str) -> Any:
    try:
        return schema_validator(parse_json(schema))
    except ValueError as error:
        raise ValueError(f"has a `json_schema` that is not valid: {error}.") from None


class CheckJudge:
    def __init__(self, checks: Mapping[str, Any], rubric: Rubric) -> None:
        self._checks, self._rubric = checks, rubric
        self.checks_tools = not checks.keys().isdisjoint(TOOL_CHECKS)

    async def judge(self, subject: Subject, usage: Usage) -> Verdict:
        turns = subject.messages or []
        if Answer(subject.output, messages=turns).is_empty:  # It would pass `not_contains` and `max_words`.
            return self._verdict(["The output is empty."])
        try:
            checks = checks_for(self._checks, subject.input, subject.reference, subject.tags or {})
        except ValueError as error:
            raise CallError(Cause.UNREADABLE, f"The case {error}") from None
        faults = list(_faults(checks, subject))
        if not self.checks_tools:
            return self._verdict(faults)
        if not turns:  # Taking that for no calls would pass `forbidden_tools`, whatever the application did.
            raise CallError(Cause.UNREADABLE, _NO_RECORD)
        found = check_tools(checks, turns)
        named, rest = found.faults[:_TOOL_FAULTS_NAMED], len(found.faults) - _TOOL_FAULTS_NAMED
        faults = [*(each.reason for each in named), *[f"And {rest:,} more."] * (rest > 0), *faults]
        verdict = replace(self._verdict(faults), detail=json.dumps(found.detail))
        return replace(verdict, turn=named[0].turn, mistake=named[0].mistake) if named else verdict

    def _verdict(self, faults: list[str]) -> Verdict:
        return Verdict(self._rubric.outcome_for(not faults), " ".join(faults) or "Every check holds.")


def _faults(checks: Mapping[str, Any], subject: Subject) -> Iterator[str]:
    output = subject.output
    for alternatives in checks.get("contains", []):
        if not any(folded(each) in folded(output) for each in alternatives):
            yield f"It lacks “{'” or “'.join(alternatives)}”."
    for alternatives in checks.get("not_contains", []):
        said = replies_text(subject.messages) if subject.messages else output
        yield from (f"It has “{each}”." for each in alternatives if folded(each) in folded(said))
    if pattern := checks.get("regex"):
        try:
            if not pattern.search(output, timeout=_SECONDS_A_PATTERN):
                yield f"Nothing in it matches {pattern.pattern}"
        except TimeoutError:
            raise CallError(
                Cause.TIMEOUT, f"The pattern took over {_SECONDS_A_PATTERN} seconds. Simplify it."
            ) from None
    if "json_schema" in checks:
        yield from _schema_faults(checks["json_schema"], output)
    if "max_words" in checks:
        words = sum(any(map(str.isalnum, each)) for each in _WORD.findall(output))
        if words > checks["max_words"]:
            yield f"It has {words:,} words, and the most allowed is {checks['max_words']:g}."
    if "max_latency" in checks:
        if subject.latency is None:
            raise CallError(Cause.UNREADABLE, "This answer has no latency. Fill in its `latency` cell.")
        if subject.latency > checks["max_latency"]:
            yield f"It took {subject.latency:.3g} s, and the most allowed is {checks['max_latency']:g}."


def _schema_faults(validator: Any, output: str) -> Iterator[str]:
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    try:
        if fault := best_match(validator.iter_errors(parse_json(output))):
            yield f"At {fault.json_path}, {shorten(as_text(fault.message), 200)}."
    except ValueError as error:
        yield f"It is not valid JSON: {error}."
    except Unresolvable as error:
        raise CallError(Cause.UNREADABLE, f"The schema refers to `{error.ref}`, which is not part of it.") from None
