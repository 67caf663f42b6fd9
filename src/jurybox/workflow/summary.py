"""A run's figures, in the form that `--json` prints. The terminal and the report show these and no others."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Any

from jurybox.spec.project import MAIN_SET
from jurybox.store.outlines import Entry
from jurybox.store.records import Failure
from jurybox.text import count, texts_digest
from jurybox.workflow.figures import jury_figures, labelled_figures
from jurybox.workflow.results import Results
from jurybox.workflow.slices import slice_figures, slices

_NO_ANSWER = re.compile(r"\s*((\[\]|\{\}|null)\s*$|<!doctype html|<html)", re.IGNORECASE)
_NO_TEXTS = texts_digest([])


def summarise(results: Results, margin: float | None = None) -> dict[str, Any]:
    run, sets = results.run, {name: _set(results, positions) for name, positions in results.outline.sets.items()}
    main, spending, tags = sets.pop(MAIN_SET), results.project.outlines.spending(run), slices(results.outline)
    for each in results.rubrics:
        figures = main["rubrics"][each.rubric.name]
        figures |= labelled_figures(each, margin or results.project.spec.margin)
        figures["tags"] = {
            tag: {value: slice_figures(each, positions) for value, positions in values.items()}
            for tag, values in tags.items()
        }
    return {
        "run": str(run.number),
        "project": run.pins.spec.name,
        "started": run.created_at.isoformat(timespec="seconds"),
        "complete": results.complete,
        "repeats": run.pins.repeats,
        **main,
        "sets": sets,
        "usage": {**spending.usage.to_json(), "cached": spending.cached},
        "failures": _failures(results),
        "stopped": list(results.stops),
        "notes": [*run.notes, *_notes(results)],
    }


def _set(results: Results, positions: Sequence[int]) -> dict[str, Any]:
    entries = [results.outline.entries[position] for position in positions]
    latencies = [entry.latency for entry in entries if entry.latency is not None]
    return {
        "cases": len(entries) // results.run.pins.repeats,
        "answered": sum(entry.answer is not None for entry in entries),
        "target_errors": sum(entry.failure is not None for entry in entries),
        "median_latency": median(latencies) if latencies else None,
        "rubrics": {each.rubric.name: jury_figures(each, positions) for each in results.rubrics},
    }


def _failures(results: Results) -> list[dict[str, Any]]:
    """Failed calls by who made them and why, each kind with one example. A null judge is the target."""
    entries = results.outline.entries
    failed: list[tuple[str | None, Entry, Failure]] = [(None, each, each.failure) for each in entries if each.failure]
    failed += [
        (name, entry, result)
        for each in results.rubrics
        for name, column in each.tally.results.items()
        for entry, result in zip(entries, column, strict=True)
        if isinstance(result, Failure)
    ]
    counts = Counter((judge, failure.cause) for judge, _, failure in failed)
    examples = {(judge, failure.cause): (entry.key, failure.message) for judge, entry, failure in reversed(failed)}
    return [
        {"judge": judge, "cause": cause.value, "count": number, "case": case, "message": message}
        for (judge, cause), number in counts.most_common()
        for case, message in [examples[judge, cause]]
    ]


def _notes(results: Results) -> list[str]:
    notes, answered = [], [entry for entry in results.outline.entries if entry.answer]
    if bare := sum(entry.evidence == _NO_TEXTS for entry in answered):
        notes.append(f"{count(bare, 'answer')} had no source at all, so any fact in them counts as unsupported.")
    if odd := sum(bool(_NO_ANSWER.match(entry.opening)) for entry in answered):
        notes.append(
            f"{count(odd, 'answer')} held only an empty list, an empty object or a web page. Is the target working?"
        )
    path = getattr(results.run.pins.spec.target, "context", None)
    if path and {entry.context for entry in answered} == {_NO_TEXTS}:
        notes.append(f"No reply had anything at `{path}`. Check the target's `context`.")
    return notes
