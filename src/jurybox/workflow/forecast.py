"""Predict a run's calls and cost, without making any."""

from collections.abc import Iterable
from typing import Any

from jurybox.calls.usage import Usage
from jurybox.judges.base import Subject
from jurybox.judges.chat import ChatJudge
from jurybox.judges.claims import Evidence
from jurybox.knowledge.index import Index
from jurybox.models.chat import ChatModel
from jurybox.models.prices import likely_tokens
from jurybox.spec.cases import Turn
from jurybox.store.records import Answer
from jurybox.store.rows import Rows, Slot
from jurybox.targets.base import Target
from jurybox.targets.chat import ChatApplication
from jurybox.targets.recorded import RecordedOutputs
from jurybox.workflow.engine import evidence_for
from jurybox.workflow.seats import Seat, open_seats

_LIKELY_ANSWER = Answer("This sentence stands for one of the six in an answer that the target is yet to give us. " * 6)
_LIKELY_EVIDENCE_TOKENS = 1_500
_TOKENS_A_REASON = 70


async def forecast(
    slots: Iterable[Slot], target: Target, seats: list[Seat], index: Index, rows: Rows
) -> dict[str, Any]:
    """Calls are exact for stored and recorded answers, apart from retries. Tokens are estimates."""
    total, by_judge = Usage(), {seat.name: Usage() for seat in seats}
    seen: set[str] = set()
    cases = asked = cached = 0
    for slot in slots:
        cases += slot.repeat == 1
        answer = slot.answer
        if answer is None and isinstance(target, RecordedOutputs):
            answer = await target.answer(slot.case, slot.repeat, Usage())
            if not answer.output:
                continue
        if answer is None:
            asked += 1
            if isinstance(target, ChatApplication):
                _add([total], target.model, _tokens(target.turns(slot.case)), likely_tokens(_LIKELY_ANSWER.output))
        owing = [seat for seat in open_seats(slot, seats) if isinstance(seat.judge, ChatJudge)]
        evidence = _evidence(slot, answer, index) if any(seat.rubric.checks_claims for seat in owing) else None
        for seat in owing:
            subject = seat.subject(slot.case, answer or _LIKELY_ANSWER, evidence)
            key = seat.key(subject)
            if answer and (key in seen or rows.cached_verdict(seat.version_id, key)):
                cached += 1
                continue
            seen.add(key)
            unseen = _LIKELY_EVIDENCE_TOKENS if answer is None and seat.rubric.checks_claims else 0
            add_verdict_cost([total, by_judge[seat.name]], seat, subject, unseen)
    return {
        "dry_run": True,
        "cases": cases,
        "target_calls": asked,
        "judges": {name: usage.to_json() for name, usage in by_judge.items()},
        "usage": {**total.to_json(), "cached": cached},
    }


def add_verdict_cost(usages: list[Usage], seat: Seat, subject: Subject, unseen_tokens: int = 0) -> None:
    assert isinstance(seat.judge, ChatJudge)
    read, written = _tokens(seat.judge.turns(subject)) + unseen_tokens, _TOKENS_A_REASON * seat.judge.reasons(subject)
    _add(usages, seat.judge.model, read, written)


def _evidence(slot: Slot, answer: Answer | None, index: Index) -> Evidence:
    if slot.evidence:
        return Evidence.from_json(slot.evidence)
    return evidence_for(slot.case, answer or _LIKELY_ANSWER, index if answer else Index([]))


def _tokens(turns: list[Turn]) -> int:
    return sum(likely_tokens(turn["content"]) for turn in turns)


def _add(usages: list[Usage], model: ChatModel, input_tokens: int, output_tokens: int) -> None:
    cost = model.cost(input_tokens, output_tokens)
    for usage in usages:
        usage.calls += 1
        usage.input_tokens += input_tokens
        usage.output_tokens += output_tokens
        usage.add_cost(cost)
