"""A run's summary: every figure that the terminal, the JSON, the pages and the report show."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import get_args

from jurybox.analysis.rubric_summary import rubric_scores, set_scores
from jurybox.analysis.target import describe_target
from jurybox.caching import cached_on_owner
from jurybox.conversations import Ending
from jurybox.errors import Cause
from jurybox.records import Failure
from jurybox.results.run_results import Results
from jurybox.results.schema import AnswerCounts, FailedCalls, RunSummary, SetSummary, UsageTotals
from jurybox.results.verdict_table import VerdictTable
from jurybox.spec.project import MAIN_SET
from jurybox.store.drafts import Drafts
from jurybox.store.rows.run_index import RunIndex
from jurybox.text import count, texts_digest

_NO_ANSWER = re.compile(r"\s*((\[\]|\{\}|null)\s*$|<!doctype html|<html)", re.IGNORECASE)
_NO_TEXTS = texts_digest([])


@cached_on_owner
def summarise(results: Results) -> RunSummary:
    run, run_index = results.run, results.run_index
    spending = run_index.spending
    return RunSummary(
        run=str(run.number),
        name=run.name,
        target=describe_target(run),
        traffic=run.traffic,
        masked=bool(run.pins.spec.redact),
        project=run.pins.spec.name,
        started=run.created_at.isoformat(timespec="seconds"),
        complete=results.complete,
        repeats=run.pins.repeats,
        **dict(_answer_counts(run_index, MAIN_SET)),
        rubrics={each.rubric.name: rubric_scores(results, each) for each in results.rubrics},
        generated=_generated(run_index, results.project.drafts),
        sets={name: _set(results, name) for name in run_index.sets if name != MAIN_SET},
        usage=UsageTotals.model_validate({**spending.usage.to_json(), "cached": spending.cached}),
        failures=_failures(run_index, tuple(each.verdict_table for each in results.rubrics)),
        stopped=list(results.stops),
        notes=[*run.notes, *_notes(run_index)],
    )


@cached_on_owner
def _generated(run_index: RunIndex, drafts: Drafts) -> int:
    """Main cases that the writer wrote: here, or elsewhere, as their tags show."""
    keys, entries = drafts.generated_keys("case"), map(run_index.entries.__getitem__, run_index.sets[MAIN_SET])
    return sum(each.key in keys or each.tags.get("origin") == "generated" for each in entries if each.repeat == 1)


def _set(results: Results, name: str) -> SetSummary:
    rubrics = {each.rubric.name: set_scores(each, name) for each in results.rubrics}
    return SetSummary(**dict(_answer_counts(results.run_index, name)), rubrics=rubrics)


@cached_on_owner
def _answer_counts(run_index: RunIndex, set_name: str) -> AnswerCounts:
    entries = [run_index.entries[position] for position in run_index.sets[set_name]]
    by_simulator = [entry.failure.cause == Cause.SIMULATOR for entry in entries if entry.failure]
    endings = Counter(entry.ending for entry in entries if entry.ending)
    return AnswerCounts(
        cases=len(entries) // run_index.run.pins.repeats,
        answered=sum(entry.answer is not None for entry in entries),
        target_errors=by_simulator.count(False),
        simulator_errors=by_simulator.count(True),
        endings={each: endings[each] for each in get_args(Ending) if endings},
        median_latency=run_index.median_latency(set_name),
    )


@cached_on_owner
def _failures(run_index: RunIndex, verdict_tables: tuple[VerdictTable, ...]) -> list[FailedCalls]:
    entries = run_index.entries
    failed: list[tuple[str | None, str, Failure]] = [(None, each.key, each.failure) for each in entries if each.failure]
    failed += [
        (name, entry.key, result)
        for verdict_table in verdict_tables
        for name, column in verdict_table.results.items()
        if Failure in map(type, column.values)
        for entry, result in zip(entries, column, strict=True)
        if isinstance(result, Failure)
    ]
    return failed_calls(failed)


def failed_calls(failed: Sequence[tuple[str | None, str, Failure]]) -> list[FailedCalls]:
    """Group failures by judge and cause, each group with its first case as the example. A null judge is the target."""
    counts = Counter((judge, failure.cause) for judge, _, failure in failed)
    examples = {(judge, failure.cause): (case, failure.message) for judge, case, failure in reversed(failed)}
    return [
        FailedCalls(judge=judge, cause=cause.value, count=number, case=case, message=message)
        for (judge, cause), number in counts.most_common()
        for case, message in [examples[judge, cause]]
    ]


@cached_on_owner
def _notes(run_index: RunIndex) -> list[str]:
    notes, answered = [], [entry for entry in run_index.entries if entry.answer]
    checks_claims = any(each.checks_claims for each in run_index.run.pins.spec.rubrics)
    if checks_claims and (bare := sum(entry.evidence == _NO_TEXTS for entry in answered)):
        notes.append(f"{count(bare, 'answer')} had no source at all, so any fact in them counts as unsupported.")
    if odd := sum(1 for _ in filter(_NO_ANSWER.match, [entry.opening for entry in answered])):
        notes.append(
            f"{count(odd, 'answer')} held only an empty list, an empty object or a web page. Is the target working?"
        )
    path = getattr(run_index.run.pins.spec.target, "context", None)
    if path and {entry.context for entry in answered} == {_NO_TEXTS}:
        notes.append(f"No reply had anything at `{path}`. Check the target's `context`.")
    return notes
