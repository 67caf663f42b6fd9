"""Ask the target and the judges, and store each result as it arrives."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import nullcontext
from weakref import WeakValueDictionary

from jurybox.calls.caller import winding_down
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
from jurybox.store.batching import Batcher, patiently
from jurybox.store.records import Answer, Failure, Verdict
from jurybox.store.rows import Answered, Judged, Rows, Slot
from jurybox.store.runs import Run
from jurybox.targets.base import Target
from jurybox.targets.recorded import RecordedOutputs
from jurybox.text import batched, fold, storable
from jurybox.workflow.backlog import Backlog
from jurybox.workflow.endpoints import Endpoints, judge_title
from jurybox.workflow.seats import Seat, open_seats

_ASKING, _JUDGING = "Answers", "Verdicts"
_MAX_RAW = 20_000
_CASES_AT_ONCE = 250
_CORES = os.cpu_count() or 1


def announce(progress: Progress, backlog: Backlog) -> None:
    for step, total in ((_ASKING, backlog.answers), (_JUDGING, backlog.verdicts)):
        if total:
            progress.start(step, total)


def evidence_for(case: Case, answer: Answer, index: Index) -> Evidence:
    return gather_evidence(case.input, answer.output, answer.context, case.reference, index)


class Engine:
    def __init__(
        self, rows: Rows, target: Target, seats: list[Seat], index: Index, endpoints: Endpoints, progress: Progress
    ) -> None:
        self.rows, self.target, self.seats, self.index = rows, target, seats, index
        self.endpoints, self.progress = endpoints, progress
        self.stops: list[str] = []
        """Why work was left undone."""
        self._cores = asyncio.Semaphore(_CORES)
        self._in_flight: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._recall = Batcher(rows.cached_verdicts)
        self._store_answer, self._store_verdict = Batcher(rows.add_answers), Batcher(rows.add_verdicts)
        self._store_evidence = Batcher(rows.add_evidence)
        for batcher in (self._recall, self._store_answer, self._store_verdict, self._store_evidence):
            endpoints.shared.closing.callback(batcher.close)

    async def fill(self, run: Run, cases: Sequence[int], answered_only: bool = False) -> None:
        """Do what the run lacks for these `run_case_id`s, in their order."""
        waiting, turn = self._slots(run, cases), asyncio.Lock()

        async def work() -> None:
            while not self._nothing_can_go_on():
                async with turn:
                    slot = await anext(waiting, None)
                if slot is None:
                    return
                if slot.answer or not answered_only:
                    await self._complete(slot)

        # Enough rows are under way to keep every endpoint and core busy, and no more.
        await together(*(work() for _ in range(2 * (self.endpoints.concurrency + _CORES))))

    async def fill_slots(self, slots: Sequence[Slot]) -> None:
        """For a handful of stored answers."""
        if owed := sum(len(open_seats(slot, self.seats)) for slot in slots):
            self.progress.start(_JUDGING, owed)
        await together(*map(self._complete, slots))

    async def _slots(self, run: Run, cases: Sequence[int]) -> AsyncIterator[Slot]:
        for some in batched(cases, _CASES_AT_ONCE):
            for slot in await patiently(self.rows.in_order, run, some):
                yield slot

    async def _complete(self, slot: Slot) -> None:
        seats = open_seats(slot, self.seats)
        if slot.answer is None:
            await self._ask(slot)
        if slot.answer is None:
            self.progress.advance(_JUDGING, len(seats) if slot.failure else 0)
            return
        evidence = await self._evidence(slot, slot.answer) if any(s.rubric.checks_claims for s in seats) else None
        await together(*(self._judge(slot, seat, seat.subject(slot.case, slot.answer, evidence)) for seat in seats))

    def _nothing_can_go_on(self) -> bool:
        halted = {title for title, caller in self.endpoints.callers.items() if caller.halted}
        ended = self.endpoints.shared.budget.reached or winding_down.is_set()
        return ended or all(judge_title(seat.name) in halted for seat in self.seats)

    async def _ask(self, slot: Slot) -> None:
        usage = Usage()
        result: Answer | Failure | None
        try:
            result = self._checked(slot.case, await self.target.answer(slot.case, slot.repeat, usage))
        except (CallError, Stopped) as error:
            result = self._failure(error, usage)
        if result:
            await self._store_answer(Answered(slot, result, usage))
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
            await self._store_evidence((slot, found.to_json()))
        return Evidence.from_json(slot.evidence or {})

    async def _judge(self, slot: Slot, seat: Seat, subject: Subject) -> None:
        key, usage = seat.key(subject), Usage()
        # Of two rows with the same content, the second waits and takes the first's verdict.
        async with self._in_flight.setdefault(key, asyncio.Lock()):
            # A match costs nothing, and its function may lean on code that has changed.
            cached = None if seat.rubric.match else await self._recall((seat.version_id, key))
            result = cached or await self._fresh_verdict(seat, subject, usage)
            if result:
                await self._store_verdict(Judged(slot, seat.version_id, key, result, usage, cached is not None))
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
        for stop in [] if winding_down.is_set() else self.endpoints.stops():
            if stop not in self.stops:
                self.stops.append(stop)
                self.progress.tell(stop)
