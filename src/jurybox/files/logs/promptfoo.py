"""Read what `promptfoo eval --output` writes, as JSON or JSONL."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from jurybox.conversations import Turn
from jurybox.files.json_records import DECODER
from jurybox.files.layouts.columns import field_of
from jurybox.files.layouts.messages import Unclear, is_conversation, read_turns
from jurybox.files.layouts.promptfoo import REFERENCES
from jurybox.files.logs.results import ERROR, PART, SCORES, VARIANT, answer_cells, as_tags, variant_names, written_by
from jurybox.files.logs.sources import Record
from jurybox.text import as_text, digest

_TOOL = "promptfoo"
_ERRORED = 2
"""The `failureReason` of a test that could not be run or graded."""


@dataclass(frozen=True)
class _Result:
    variant: tuple[int, int]
    """Which evaluation it is from, and which of its prompts and providers."""
    position: int
    test: str
    row: Record


def recognises(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    whole = value.get("results")
    return value.keys() >= {"promptIdx", "testIdx", "success"} or (
        isinstance(whole, dict) and whole.keys() >= {"results", "stats", "version"}
    )


def rows(records: Iterator[Record]) -> Iterator[Record]:
    results, labels, evaluation = list[_Result](), dict[tuple[int, int], tuple[str, str]](), 0
    for record in records:
        with written_by(_TOOL, record):
            is_whole = "promptIdx" not in record.value
            evaluation += is_whole or record.place in ("line 1", "item 1")
            for number, each in enumerate(record.value["results"]["results"] if is_whole else [record.value], start=1):
                variant, provider = (evaluation, int(each["promptIdx"])), each["provider"]
                labels[variant] = as_text(each["prompt"].get("label")), as_text(provider.get("label") or provider["id"])
                test, cells = _read(each)
                row = Record(record.file, f"result {number}" if is_whole else record.place, cells)
                results.append(_Result(variant, int(each["testIdx"]), test, row))
    names = dict(zip(sorted(labels), variant_names([labels[each] for each in sorted(labels)]), strict=True))
    yield from _with_repeats(sorted(results, key=lambda each: (each.variant, each.position)), names)


def _with_repeats(results: list[_Result], names: dict[tuple[int, int], str]) -> Iterator[Record]:
    """`--repeat` just lists each test again. One that is listed more often than the rest is a group of cases."""
    counts, seen = Counter((each.variant, each.test) for each in results), Counter[object]()
    repeats = math.gcd(*counts.values())
    for each in results:
        key = each.variant, each.test
        copy, repeat = divmod(seen[key], repeats)
        seen[key] += 1
        cells = {"id": f"{each.test}-{copy + 1}" if copy else each.test, "repeat": repeat + 1}
        cells |= {"group": each.test if counts[key] > repeats else None, VARIANT: names[each.variant]}
        yield replace(
            each.row, value={name: cell for name, cell in (cells | each.row.value).items() if cell is not None}
        )


def _read(result: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The test's id, which is the same for every prompt and provider, and the result's cells."""
    test, output = result.get("testCase") or {}, (result.get("response") or {}).get("output")
    variables = {name: value for name, value in (test.get("vars") or {}).items() if not name.startswith("_")}
    prompt, assertions = _turns(as_text(result["prompt"]["raw"])), test.get("assert") or []
    question = _question(variables) or as_text(test.get("description")) or prompt[-1]["content"]
    references = {as_text(each.get("value")) for each in assertions if each.get("type") in REFERENCES}
    references = {each for each in references if "{{" not in each and not each.startswith("file://")}
    others = {name: value for name, value in variables.items() if as_text(value) != question}
    cells = {
        "input": question,
        "reference": references.pop() if len(references) == 1 else None,
        "context": next((value for name, value in others.items() if field_of(name) == "context"), None),
        "tags": as_tags({"description": test.get("description"), **(test.get("metadata") or {}), **others}),
    }
    is_error = result.get("failureReason") == _ERRORED or (result.get("error") and not result.get("gradingResult"))
    problem = as_text(result.get("error")) or "It gave no reason."
    if is_error and output is None:
        cells |= {"output": "", SCORES: {}, ERROR: problem}
    else:
        cells |= answer_cells(question, prompt, [Turn(role="assistant", content=as_text(output))])
        cells[SCORES] = {_TOOL: {"value": None, "reason": problem}} if is_error else _scores(result)
        cells["latency_ms"] = None if result["response"].get("cached") else result.get("latencyMs")
    return "t" + digest(variables, assertions, test.get("description"), test.get("metadata") or {})[:10], cells


def _question(variables: dict[str, Any]) -> str:
    """It leaves the prompt out, so that runs of two prompts have the same cases."""
    asked = [value for name, value in variables.items() if field_of(name) == "input" or len(variables) == 1]
    if len(asked) == 1:
        return as_text(asked[0])
    return "\n".join(f"{name}: {as_text(value)}" for name, value in variables.items())


def _turns(prompt: str) -> list[Turn]:
    with suppress(ValueError, RecursionError, Unclear):
        if isinstance(messages := DECODER.decode(prompt), list) and is_conversation(messages):
            return read_turns(messages)
    return [Turn(role="user", content=prompt)]


def _scores(result: dict[str, Any]) -> dict[str, Any]:
    """The overall pass, and then each kind of assertion, under its `metric` if it has one."""
    grading = result.get("gradingResult") or {}
    parts = [each for each in grading.get("componentResults") or [] if each.get("assertion")]
    kinds: dict[str, list[dict[str, Any]]] = {}
    for part in parts:
        name = as_text(part["assertion"].get("metric") or part["assertion"]["type"])
        kinds.setdefault(name.replace(PART, " "), []).append(part)
    scores = {_TOOL: _score(bool(result["success"]), as_text(grading.get("reason")), parts)}
    for name, own in kinds.items():
        failed = [each for each in own if not each["pass"]]
        reason = "\n".join(dict.fromkeys(as_text(each.get("reason")) for each in failed or own))
        scores[f"{name} assertion" if name == _TOOL else name] = _score(not failed, reason, own)
    return scores


def _score(passes: bool, reason: str, parts: list[dict[str, Any]]) -> dict[str, Any]:
    """promptfoo fails a test whose grader could not be called. That says nothing of the answer, so it is no score."""
    broken = [(each.get("metadata") or {}).get("graderError") for each in parts if not each["pass"]]
    return {"value": None if not passes and broken and all(broken) else passes, "reason": reason}
