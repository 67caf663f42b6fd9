"""Predict what the rest of a cycle would cost, without making a call."""

from dataclasses import replace
from typing import Any

from jurybox.calls.usage import Usage
from jurybox.calls.waiting import wait_for
from jurybox.store.tunings import SPLITS, Split
from jurybox.tuning.bench import Bench
from jurybox.tuning.cycles import Order, find_cycle, new_candidates
from jurybox.workflow.drafting.writing import open_writer

_LIKELY_ADDITION = " A rule that the writer is yet to draft." * 30
_TOKENS_A_BRIEF, _TOKENS_A_DRAFT = 8_000, 500


def forecast(bench: Bench, order: Order) -> dict[str, Any]:
    cycle, notes = find_cycle(bench, order)
    baseline, number, usage = cycle.plan.baseline, order.drafts_for(cycle), Usage()
    drafts = [replace(baseline, prompt=f"{baseline.prompt}{_LIKELY_ADDITION}{n}") for n in range(number)]
    candidates = [*cycle.candidates.values(), *new_candidates(bench, cycle, order.candidates), *drafts]
    choosing: tuple[Split, ...] = () if cycle.winner else ("development", "validation")
    if order.reaches("select"):
        for candidate in (baseline, *candidates):
            usage.add(bench.cost(candidate, [row for split in choosing for row in cycle.rows(split)]))
    elif order.reaches("diagnose"):
        usage.add(bench.cost(baseline, cycle.rows("development")))
    if number and order.reaches("propose"):
        usage.add(wait_for(_drafting(bench, number)))
    if order.reaches("test"):
        finalists = (
            bench.cost(each, cycle.rows("held_out")) for each in ([cycle.winner] if cycle.winner else candidates)
        )
        usage.add(max(finalists, key=lambda each: (each.cost is None, each.cost, each.calls), default=Usage()))
        usage.add(bench.cost(baseline, cycle.rows("held_out")))
    sizes = {split: len(cycle.rows(split)) for split in SPLITS}
    return {"dry_run": True, "rows": sizes, "candidates": len(candidates), "usage": usage.to_json(), "notes": notes}


async def _drafting(bench: Bench, number: int) -> Usage:
    async with open_writer(bench.project, None, dry=True) as writer:
        written = _TOKENS_A_DRAFT * (number + 1)
        return Usage(1, _TOKENS_A_BRIEF, written, writer.model.cost(_TOKENS_A_BRIEF, written))
