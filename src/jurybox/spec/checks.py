"""The checks that a rubric can make with no judge, such as `contains` and `tool_calls`."""

import re
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, field_validator, model_validator

from jurybox.spec.base import Settings, setting_error

COLUMN = re.compile(r"\{\{\s*(?:tags\.)?([^\W\d][^{}]*?)\s*\}\}")
"""A placeholder for a case's cell."""


def _not_blank(text: str) -> str:
    if not text.strip():
        raise setting_error("This cannot be blank.")
    return text


_Column = Annotated[str, StringConstraints(pattern=r"^\{\{[^{}]+\}\}$")]
_Texts = Annotated[
    list[Annotated[str, AfterValidator(_not_blank)]],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1),
]
_QUESTIONS = {
    "contains": "contain {}",
    "not_contains": "leave out {}",
    "regex": "match the pattern {}",
    "json_schema": "fit its JSON schema",
    "max_words": "have at most {} words",
    "max_latency": "come within {} seconds",
    "tool_calls": "make the tool calls that the column {} lists",
    "forbidden_tools": "avoid calling {}",
    "max_steps": "make at most {} tool calls",
}
CHECKS = tuple(_QUESTIONS)
TOOL_CHECKS = ("tool_calls", "forbidden_tools", "max_steps")
_TOOL_DEFAULTS = {"order": "any", "arguments": "exact"}
_TOOL_RULES = {
    ("order", "in_order"): ", in that order",
    ("order", "exact"): ", in that order and with no others",
    ("arguments", "partial"): ", with at least those arguments",
    ("arguments", "ignore"): ", with any arguments",
}


def checks_in(settings: dict[str, Any]) -> dict[str, Any]:
    """The checks among some settings. With `tool_calls` come its two rules."""
    checks = {name: settings[name] for name in CHECKS if settings.get(name) is not None}
    rules = {name: settings.get(name) or usual for name, usual in _TOOL_DEFAULTS.items()}
    return checks | rules if "tool_calls" in checks else checks


def criteria_of(checks: dict[str, Any]) -> str:
    shown = {
        name: " and ".join(f"“{each}”" for each in value) if isinstance(value, list) else value
        for name, value in checks.items()
        if name in CHECKS
    }
    questions = {name: _QUESTIONS[name].format(value) for name, value in shown.items()}
    if "tool_calls" in questions:
        questions["tool_calls"] += "".join(_TOOL_RULES.get((name, str(checks[name])), "") for name in _TOOL_DEFAULTS)
    return f"Does the answer {', and '.join(questions.values())}?"


def schema_validator(schema: Any) -> Any:
    """Raises `ValueError` for a schema that is not valid. It never fetches one that `$ref` points to."""
    from jsonschema import SchemaError, validators
    from referencing import Registry

    kind = validators.validator_for(schema) if isinstance(schema, dict) else validators.Draft202012Validator
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise ValueError(error.message) from None
    return kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)


class Checks(Settings):
    """An answer passes if all that are given hold."""

    contains: _Texts | None = None
    not_contains: _Texts | None = None
    regex: str | None = Field(None, min_length=1)
    json_schema: dict[str, Any] | _Column | None = None
    max_words: Annotated[int, Field(ge=1)] | _Column | None = Field(None, union_mode="left_to_right")
    max_latency: Annotated[float, Field(gt=0)] | _Column | None = Field(None, union_mode="left_to_right")
    tool_calls: str | None = None
    """The column that holds each case's expected calls."""
    order: Literal["any", "in_order", "exact"] | None = None
    arguments: Literal["exact", "partial", "ignore"] | None = None
    forbidden_tools: _Texts | None = None
    max_steps: Annotated[int, Field(ge=0)] | _Column | None = Field(None, union_mode="left_to_right")
    """A step is one tool call."""

    @property
    def checks(self) -> dict[str, Any]:
        return checks_in(vars(self))

    @property
    def checks_tools(self) -> bool:
        return any(getattr(self, name) is not None for name in TOOL_CHECKS)

    @model_validator(mode="after")
    def _rules_have_calls(self) -> Self:
        for name in _TOOL_DEFAULTS:
            if getattr(self, name) and not self.tool_calls:
                raise setting_error("This goes with `tool_calls`, which names the column of expected calls.", name)
        return self

    @field_validator("tool_calls", mode="before")
    @classmethod
    def _names_a_column(cls, column: Any) -> str:
        """It may be in double braces, as other checks' columns are."""
        found = COLUMN.fullmatch(column.strip()) if isinstance(column, str) else None
        if not (found or (isinstance(column, str) and column.strip() and not re.search(r"[{}]", column))):
            raise setting_error("Name the column that holds each case's expected calls, such as `expected_tools`.")
        return found[1] if found else str(column).strip()

    @field_validator("regex")
    @classmethod
    def _is_pattern(cls, pattern: str) -> str:
        try:
            regex.compile(COLUMN.sub("x", pattern))
        except regex.error as error:
            raise setting_error(f"This is not a regular expression: {error}.") from None
        return pattern

    @field_validator("json_schema")
    @classmethod
    def _is_schema(cls, schema: Any) -> Any:
        try:
            schema_validator({} if isinstance(schema, str) else schema)
        except ValueError as error:
            raise setting_error(f"This is not a JSON schema: {error}.") from None
        return schema
