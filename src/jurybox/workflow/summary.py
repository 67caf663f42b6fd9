"""A run's figures, in the form that `--json` prints. The terminal and the report show these and no others."""

import re
from collections import Counter
from statistics import fmean, median
from typing import Any

from jurybox.spec.project import MAIN_SET
from jurybox.store.records import Failure
from jurybox.store.rows import Slot
from jurybox.text import count
from jurybox.workflow.results import Results, Row, RubricResults

_NO_ANSWER = re.compile(r"\s*((\[\]|\{\}|null)\s*$|<!doctype html|<html)", re.IGNORECASE)


def summarise(results: Results) -> dict[str, Any]:
    run, stored = results.run, results.stored
    other_sets = dict.fromkeys(slot.set_name for slot in stored.slots if slot.set_name != MAIN_SET)
    return {
        "run": str(run.number),
        "project": run.pins.spec.name,
        "started": run.created_at.isoformat(timespec="seconds"),
        "complete": results.complete,
        "repeats": run.pins.repeats,
        **_set(results, MAIN_SET),
        "sets": {name: _set(results, name) for name in other_sets},
        "usage": {**stored.usage.to_json(), "cached": stored.cached},
        "failures": _failures(results),
        "stopped": list(results.stops),
        "notes": [*run.notes, *_notes(results)],
    }


def _set(results: Results, name: str) -> dict[str, Any]:
    slots = [slot for slot in results.stored.slots if slot.set_name == name]
    latencies = [slot.answer.latency for slot in slots if slot.answer and slot.answer.latency is not None]
    return {
        "cases": len(slots) // results.run.pins.repeats,
        "answered": sum(slot.answer is not None for slot in slots),
        "target_errors": sum(slot.failure is not None for slot in slots),
        "median_latency": median(latencies) if latencies else None,
        "rubrics": {each.rubric.name: _rubric(each, each.of_set(name)) for each in results.rubrics},
    }


def _rubric(results: RubricResults, rows: list[Row]) -> dict[str, Any]:
    votes = [row.vote for row in rows if row.vote]
    total = sum(vote.score for vote in votes)
    unscored = [row for row in rows if row.slot.answer and not row.votes]
    errors = sum(any(isinstance(row.results[name], Failure) for name in row.voters) for row in unscored)
    return {
        "scored": len(votes),
        "errors": errors,
        "pending": len(unscored) - errors,
        "jury_score": total / len(votes) if votes else None,
        "worst_case": total / len(rows) if votes else None,
        "best_case": (total + len(rows) - len(votes)) / len(rows) if votes else None,
        "passed": sum(vote.passes is True for vote in votes),
        "ties": sum(vote.passes is None for vote in votes),
        "partial": sum(0 < len(row.votes) < len(row.voters) for row in rows),
        "no_claims": sum(row.has_no_claims for row in rows),
        "provisional": True,
        "estimate": None,
        "judges": {name: _judge(results, name, rows) for name in results.judges},
    }


def _judge(results: RubricResults, name: str, rows: list[Row]) -> dict[str, Any]:
    verdicts = [row.verdicts[name] for row in rows if name in row.verdicts]
    return {
        "status": "unproven",
        "f1": None,
        "precision": None,
        "recall": None,
        "labels": 0,
        "score": fmean(results.rubric.score(verdict.value) for verdict in verdicts) if verdicts else None,
        "scored": len(verdicts),
        "errors": sum(isinstance(row.results[name], Failure) for row in rows),
        "dropped_quotes": sum(claim.quote_dropped for verdict in verdicts for claim in verdict.claims),
    }


def _failures(results: Results) -> list[dict[str, Any]]:
    """Failed calls by who made them and why, each kind with one example. A null judge is the target."""
    failed: list[tuple[str | None, Slot, Failure]] = [(None, s, s.failure) for s in results.stored.slots if s.failure]
    failed += [
        (name, row.slot, result)
        for each in results.rubrics
        for row in each.rows
        for name, result in row.results.items()
        if isinstance(result, Failure)
    ]
    counts = Counter((judge, failure.cause) for judge, _, failure in failed)
    examples = {(judge, failure.cause): (slot.case.id, failure.message) for judge, slot, failure in reversed(failed)}
    return [
        {"judge": judge, "cause": cause.value, "count": number, "case": case, "message": message}
        for (judge, cause), number in counts.most_common()
        for case, message in [examples[judge, cause]]
    ]


def _notes(results: Results) -> list[str]:
    notes, slots = [], results.stored.slots
    if bare := sum(bool(slot.evidence and not slot.evidence["passages"]) for slot in slots):
        notes.append(f"{count(bare, 'answer')} had no source at all, so any fact in them counts as unsupported.")
    if odd := sum(bool(slot.answer and _NO_ANSWER.match(slot.answer.output)) for slot in slots):
        notes.append(
            f"{count(odd, 'answer')} held only an empty list, an empty object or a web page. Is the target working?"
        )
    path = getattr(results.run.pins.spec.target, "context", None)
    if path and {bool(slot.answer.context) for slot in slots if slot.answer} == {False}:
        notes.append(f"No reply had anything at `{path}`. Check the target's `context`.")
    return notes
