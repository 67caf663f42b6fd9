"""Ask the target and the judges, and store each result as it arrives."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from jurybox.calls.usage import Usage
from jurybox.calls.waiting import together
from jurybox.errors import CallError, Cause, Stopped
from jurybox.judges.base import Subject
from jurybox.judges.chat import ChatJudge
from jurybox.judges.claims import Evidence, gather_evidence
from jurybox.knowledge.index import Index
from jurybox.progress import Progress
from jurybox.spec.cases import MAX_TEXT, Case
from jurybox.spec.templates import variables
from jurybox.store.records import Answer, Failure, Verdict
from jurybox.store.rows import Rows, Slot
from jurybox.targets.base import Target
from jurybox.targets.recorded import RecordedOutputs
from jurybox.text import fold, storable
from jurybox.workflow.endpoints import Endpoints, judge_title
from jurybox.workflow.plan import open_seats
from jurybox.workflow.seats import Seat

_ASKING, _JUDGING = "Answers", "Verdicts"
_MAX_RAW = 20_000
_CORES = os.cpu_count() or 1


def evidence_for(case: Case, answer: Answer, index: Index) -> Evidence:
    return gather_evidence(case.input, answer.output, answer.context, case.reference, index)


@dataclass
class Engine:
    rows: Rows
    target: Target
    seats: list[Seat]
    index: Index
    endpoints: Endpoints
    progress: Progress
    stops: list[str] = field(default_factory=list)
    """Why work was left undone."""
    _cores: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_CORES))
    _in_flight: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def fill(self, slots: list[Slot]) -> None:
        if unanswered := sum(slot.answer is None for slot in slots):
            self.progress.start(_ASKING, unanswered)
        if owed := sum(len(open_seats(slot, self.seats)) for slot in slots):
            self.progress.start(_JUDGING, owed)
        # In random order, so that a run which stops early has judged a fair sample.
        waiting = iter(sorted(slots, key=lambda slot: slot.rank))
        # Enough rows are under way to keep every endpoint and core busy, and no more.
        await together(*(self._work(waiting) for _ in range(2 * (self.endpoints.concurrency + _CORES))))

    async def _work(self, waiting: Iterator[Slot]) -> None:
        for slot in waiting:
            if self._nothing_can_go_on():
                return
            seats = open_seats(slot, self.seats)
            if slot.answer is None:
                await self._ask(slot)
            if slot.answer is None:
                self.progress.advance(_JUDGING, len(seats) if slot.failure else 0)
                continue
            evidence = await self._evidence(slot, slot.answer) if any(s.rubric.checks_claims for s in seats) else None
            await asyncio.gather(*(self._judge(slot, s, s.subject(slot.case, slot.answer, evidence)) for s in seats))

    def _nothing_can_go_on(self) -> bool:
        halted = {title for title, caller in self.endpoints.callers.items() if caller.halted}
        return self.endpoints.shared.budget.reached or all(judge_title(seat.name) in halted for seat in self.seats)

    async def _ask(self, slot: Slot) -> None:
        usage = Usage()
        result: Answer | Failure | None
        try:
            result = self._checked(slot.case, await self.target.answer(slot.case, slot.repeat, usage))
        except (CallError, Stopped) as error:
            result = self._failure(error, usage)
        if result:
            self.rows.add_answer(slot, result, usage)
            self.progress.advance(_ASKING)

    def _checked(self, case: Case, answer: Answer) -> Answer:
        if not fold(answer.output):
            raise CallError(Cause.EMPTY, "The output is empty.")
        if len(answer.output) > MAX_TEXT:
            raise CallError(Cause.TOO_LONG, f"The output is over the limit of {MAX_TEXT:,} characters.")
        if isinstance(self.target, RecordedOutputs):
            return answer
        texts = [answer.output, *(answer.context or (case.recorded[0]["context"] if case.recorded else []))]
        hidden = [self.endpoints.shared.secrets.hide(text, in_answer=True) for text in texts]
        for name in variables(hidden) - variables(texts):
            self.endpoints.shared.note(
                f"Answers that held the value of {name} were stored, and judged, with ${{{name}}} in its place. "
                "If it is no secret, write the value itself in the spec."
            )
        return Answer(hidden[0], hidden[1:], answer.latency)

    async def _evidence(self, slot: Slot, answer: Answer) -> Evidence:
        if slot.evidence is None:
            async with self._cores:
                found = await asyncio.to_thread(evidence_for, slot.case, answer, self.index)
            self.rows.add_evidence(slot, found.to_json())
        return Evidence.from_json(slot.evidence or {})

    async def _judge(self, slot: Slot, seat: Seat, subject: Subject) -> None:
        key, usage = seat.key(subject), Usage()
        # Of two rows with the same content, the second waits and takes the first's verdict.
        async with self._in_flight.setdefault(key, asyncio.Lock()):
            # A match costs nothing, and its function may lean on code that has changed.
            cached = None if seat.rubric.match else self.rows.cached_verdict(seat.version_id, key)
            result = cached or await self._fresh_verdict(seat, subject, usage)
            if result:
                self.rows.add_verdict(slot, seat.version_id, key, result, usage, cached is not None)
                self.progress.advance(_JUDGING)

    async def _fresh_verdict(self, seat: Seat, subject: Subject, usage: Usage) -> Verdict | Failure | None:
        try:
            async with nullcontext() if isinstance(seat.judge, ChatJudge) else self._cores:
                return await seat.judge.judge(subject, usage)
        except (CallError, Stopped) as error:
            return self._failure(error, usage)

    def _failure(self, error: CallError | Stopped, usage: Usage) -> Failure | None:
        """None for a row that was never tried, which stays missing."""
        self._tell_stops()
        if isinstance(error, Stopped):
            return Failure(Cause.STOPPED, "Calls stopped before this row was finished.") if usage.calls else None
        hide = self.endpoints.shared.secrets.hide
        return Failure(
            error.cause,
            self.endpoints.safe_message(str(error)),
            error.raw and storable(hide(error.raw))[:_MAX_RAW],
        )

    def _tell_stops(self) -> None:
        for stop in self.endpoints.stops():
            if stop not in self.stops:
                self.stops.append(stop)
                self.progress.tell(stop)
