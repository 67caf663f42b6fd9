"""The one loop that asks the target and the judges, and stores each result as it arrives.

`run`, `compare --rejudge`, `try`, `probe`, `tune` and `improve` all go through it.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from jurybox.calls.breaker import Breaker
from jurybox.calls.caller import shutting_down
from jurybox.calls.concurrency import run_concurrently
from jurybox.calls.session import CallSession
from jurybox.calls.usage import Usage
from jurybox.errors import CallError, Cause, Stopped
from jurybox.judges.base import Subject
from jurybox.judges.claims import EVIDENCE_VERSION, Evidence, claim_queries, gather_evidence
from jurybox.judges.question import Searched, gather_for_question, question_query
from jurybox.judges.registry import RubricJudge
from jurybox.knowledge.index import Index
from jurybox.masking import Masker
from jurybox.progress import Progress
from jurybox.records import MAX_TEXT, Answer, Case, Failure, Verdict
from jurybox.runner.backlog import ANSWERS, VERDICTS, missing_judges
from jurybox.runner.judge_queues import EndpointShares, JudgeQueue, JudgeQueues, Ready, Reload
from jurybox.spec.rubrics import Rubric
from jurybox.spec.search import SEARCH_TITLE
from jurybox.store.rows.batching import Batcher, with_retries
from jurybox.store.rows.trials import Answered, Judged, Rows, Trial
from jurybox.store.runs import Run
from jurybox.targets.base import TARGET_TITLE, Target
from jurybox.targets.recorded import RecordedOutputs
from jurybox.targets.transcripts import with_question
from jurybox.text import batched, digest, fold, storable

if TYPE_CHECKING:
    from jurybox.knowledge.service import Searcher

_MAX_RAW = 20_000
_CASES_AT_ONCE = 250
_CORES = os.cpu_count() or 1
_UNFINISHED = Failure(Cause.STOPPED, "Calls stopped before this row was finished.")


def lacks_evidence(trial: Trial, rubrics: Iterable[Rubric]) -> bool:
    """An answer that was judged before `answered` was among the rubrics has no passages for its question."""
    stored = trial.evidence or {}
    return any(
        (each.reads_sources and not stored) or (each.reads_question_passages and "question" not in stored)
        for each in rubrics
    )


def _stored_evidence(trial: Trial) -> Evidence | None:
    return Evidence.from_json(trial.evidence) if trial.evidence else None


def evidence_for(
    trial: Trial, answer: Answer, rubrics: Sequence[Rubric], index: Index, searched: Searched | None = None
) -> Evidence | None:
    """Return the stored evidence, after gathering any part that these rubrics need and it lacks."""
    case, evidence = trial.case, _stored_evidence(trial)
    if not lacks_evidence(trial, rubrics):
        return evidence
    evidence = evidence or gather_evidence(case.input, answer, case.reference, index, case.history, searched)
    if not any(each.reads_question_passages for each in rubrics):
        return evidence
    return replace(evidence, question=gather_for_question(case, answer.context, index, searched))


def search_queries(trial: Trial, answer: Answer, rubrics: Sequence[Rubric]) -> list[str]:
    """What a search service is asked, for the evidence that these rubrics need and the trial lacks."""
    if not lacks_evidence(trial, rubrics):
        return []
    queries = [] if trial.evidence else claim_queries(trial.case.input, answer)
    return queries + [question_query(trial.case)] * any(each.reads_question_passages for each in rubrics)


def open_searcher(index: Index, judges: Sequence[RubricJudge], session: CallSession) -> "Searcher | None":
    """The session's one connection to the search service, if these judges need it. Its keys are checked here."""
    if not (index.service and any(each.rubric.reads_sources for each in judges)):
        return None
    from jurybox.knowledge.service import Searcher

    if Searcher not in session.cache:
        session.cache[Searcher] = Searcher(index.service, session)
    searcher: Searcher = session.cache[Searcher]
    return searcher


def _refuse_empty(answer: Answer, needs_words: bool = False) -> None:
    """An empty output fails a match. A judge would pass it, since it holds nothing wrong, so there it is an error."""
    if answer.is_empty or (needs_words and not fold(answer.output)):
        raise CallError(Cause.EMPTY, "The output is empty.")


class Engine:
    def __init__(
        self,
        rows: Rows,
        session: CallSession,
        judges: Sequence[RubricJudge],
        progress: Progress,
        index: Index | None = None,
        target: Target | None = None,
        masker: Masker | None = None,
    ) -> None:
        self.usage = Usage()
        """What the judges' calls have used. The target's calls are not counted."""
        self.stops: list[str] = []
        """Why work was left undone."""
        self._rows, self._session, self._judges, self._progress = rows, session, judges, progress
        self._index, self._target, self._step = index or Index([]), target or RecordedOutputs(), VERDICTS
        self._masker = masker
        self._ids = {each.version: rows.judge_version_id(each.version, each.definition) for each in judges}
        self._cores = asyncio.Semaphore(_CORES)
        self._breakers = {each.title: Breaker(partial(session.halt, each.title)) for each in judges}
        self._breakers[TARGET_TITLE] = Breaker(
            partial(session.halt, TARGET_TITLE), (Cause.REJECTED, Cause.UNREADABLE), session.target_has_answered
        )
        self._searcher = open_searcher(self._index, judges, session)
        self._breakers[SEARCH_TITLE] = Breaker(partial(session.halt, SEARCH_TITLE), (Cause.REJECTED, Cause.UNREADABLE))
        self._in_flight: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._find_cached = Batcher(rows.cached_verdicts)
        self._store_answer, self._store_verdict = Batcher(rows.add_answers), Batcher(rows.add_verdicts)
        self._store_evidence, self._reuse_evidence = Batcher(rows.add_evidence), Batcher(rows.reuse_evidence)
        for batcher in (self._find_cached, self._store_answer, self._store_verdict, self._store_evidence):
            session.callback(batcher.close)

    async def fill(self, run: Run, cases: Sequence[int], answered_only: bool = False) -> None:
        """Get what the run lacks for these `run_case_id`s, in their order."""

        async def trials() -> AsyncIterator[Trial]:
            for some in batched(cases, _CASES_AT_ONCE):
                for trial in await with_retries(self._rows.in_order, run, some):
                    if trial.answer or not answered_only:
                        yield trial

        async def reload(wanted: Sequence[tuple[int, int]]) -> list[Ready]:
            loaded = await with_retries(self._rows.load, run, {id for id, _ in wanted})
            found = {(trial.run_case_id, trial.repeat): trial for trial in loaded}
            return [Ready(found[each], _stored_evidence(found[each])) for each in wanted]

        await self._complete_all(trials(), reload)

    async def judge(self, answered: Sequence[Trial], step: str) -> None:
        """Add the judges' results to each trial's `verdicts`. The progress of `step` counts every verdict."""

        async def trials() -> AsyncIterator[Trial]:
            for trial in answered:
                self._progress.advance(step, len(self._judges) - len(missing_judges(trial, self._judges)))
                yield trial

        self._step = step
        await self._complete_all(trials())

    async def _complete_all(self, waiting: AsyncIterator[Trial], reload: Reload | None = None) -> None:
        # Enough rows are under way to keep every endpoint and core busy, and no more.
        workers, turn = 2 * (self._session.concurrency + _CORES), asyncio.Lock()
        if isinstance(self._target, RecordedOutputs):  # Nothing is paid for ahead, and large transactions are faster.
            workers = max(workers, _CASES_AT_ONCE)
        judges = list({each.version: each for each in self._judges}.values())
        queues, shares = JudgeQueues(judges, workers, reload), EndpointShares(judges, self._session)

        async def prepare_some() -> None:
            while not all(map(self._has_stopped, judges)):
                async with turn:
                    trial = await anext(waiting, None)
                if trial is None:
                    return
                await self._prepare(trial, queues)

        async def prepare_all() -> None:
            await run_concurrently(*(prepare_some() for _ in range(workers)))
            queues.end()

        async def judge_all(judge: RubricJudge) -> None:
            slots = self._cores if judge.is_builtin else shares.slots.get(judge.title) or asyncio.Semaphore(workers)
            queue = queues.by_version[judge.version]
            await run_concurrently(*(self._judge_some(judge, queue, slots) for _ in range(workers)))
            shares.finish(judge)

        await run_concurrently(prepare_all(), *map(judge_all, judges))

    async def _prepare(self, trial: Trial, queues: JudgeQueues) -> None:
        """Get the trial's answer and evidence, and hand it to the judges that have yet to judge it."""
        judges = missing_judges(trial, self._judges)
        if trial.answer is None:
            await self._ask(trial)
        if (answer := trial.answer) is None:
            self._progress.advance(self._step, len(judges) if trial.failure else 0)
            return
        try:
            evidence = await self._evidence(trial, answer, [each.rubric for each in judges])
        except (CallError, Stopped) as error:
            # Judged without its evidence, every claim would look unsupported.
            lacking = [each for each in judges if lacks_evidence(trial, [each.rubric])]
            await self._fail(trial, lacking, error)
            evidence, judges = _stored_evidence(trial), [each for each in judges if each not in lacking]
        await queues.put(Ready(trial, evidence), judges)

    async def _fail(self, trial: Trial, judges: Sequence[RubricJudge], error: CallError | Stopped) -> None:
        for judge in judges:
            if failure := self._failure(error, Usage()):
                await self._store_verdict(Judged(trial, self._ids[judge.version], "", failure, Usage()))
                trial.verdicts[judge.version] = failure
                self._progress.advance(self._step)

    async def _judge_some(self, judge: RubricJudge, queue: JudgeQueue, slots: asyncio.Semaphore) -> None:
        while ready := await queue.get():
            if self._has_stopped(judge):
                queue.drop()
            else:
                await self._judge(ready, judge, slots)

    def _has_stopped(self, judge: RubricJudge) -> bool:
        return self._session.budget.reached or shutting_down.is_set() or bool(self._session.halted(judge.title))

    async def _ask(self, trial: Trial) -> None:
        usage = Usage()
        result: Answer | Failure | None
        try:
            with self._breakers[TARGET_TITLE].watching(trial.case.id, trial.failure is not None):
                answer = await self._target.answer(trial.case, trial.repeat, usage)
            result = self._checked(trial.case, answer)
        except (CallError, Stopped) as error:
            result = self._failure(error, usage)
        except asyncio.CancelledError:
            if usage.calls:
                self._store_answer.leave_for_close(Answered(trial, _UNFINISHED, usage))
            raise
        if result:
            await self._store_answer(Answered(trial, result, usage))
            self._progress.advance(ANSWERS)

    def _checked(self, case: Case, answer: Answer) -> Answer:
        if not any(each.takes_empty for each in self._judges):
            _refuse_empty(answer)
        if len(answer.text) > MAX_TEXT:
            raise CallError(Cause.TOO_LONG, f"The output is over the limit of {MAX_TEXT:,} characters.")
        if isinstance(self._target, RecordedOutputs):
            return answer
        answer = with_question(case, answer)
        context = answer.context or (case.recorded[0]["context"] if case.recorded else [])
        texts: dict[str, Any] = {"output": answer.output, "context": context, "messages": answer.messages}
        if (hidden := self._session.secrets.filter.hide(texts)) != texts:
            self._session.note(
                "Some answers held one of the project's keys. They were stored, and judged, with the key hidden."
            )
        return replace(answer, **(self._masker.value(hidden) if self._masker else hidden))

    async def _evidence(self, trial: Trial, answer: Answer, rubrics: Sequence[Rubric]) -> Evidence | None:
        key, searched = "", None
        if lacks_evidence(trial, rubrics) and self._index.service:  # What it holds may change, so each run asks it.
            searched = await self._search(trial, answer, rubrics)
        elif lacks_evidence(trial, rubrics) and not trial.evidence:
            for_question = any(each.reads_question_passages for each in rubrics)
            made_from = trial.case.version, answer.text, answer.context, self._index.version, for_question
            await self._reuse_evidence((trial, key := digest(EVIDENCE_VERSION, *made_from)))
        # If another process stored evidence first, that is kept. It may lack a part, so check again.
        while lacks_evidence(trial, rubrics):
            async with self._cores:
                found = await asyncio.to_thread(evidence_for, trial, answer, rubrics, self._index, searched)
            assert found
            await self._store_evidence((trial, "" if trial.evidence else key, found.to_json()))
        return _stored_evidence(trial)

    async def _search(self, trial: Trial, answer: Answer, rubrics: Sequence[Rubric]) -> Searched:
        assert self._searcher
        try:
            with self._breakers[SEARCH_TITLE].watching(trial.case.id, bool(trial.verdicts)):
                return await self._searcher.search(search_queries(trial, answer, rubrics))
        except CallError as error:  # It is stored in place of a verdict, and must not pass for the judge's own fault.
            raise CallError(Cause.SEARCH, str(error), raw=error.raw) from None

    async def _judge(self, ready: Ready, judge: RubricJudge, slots: asyncio.Semaphore) -> None:
        trial, evidence = ready
        assert trial.answer
        subject = judge.subject(trial.case, trial.answer, evidence, trial.repeat)
        version_id, key, usage = self._ids[judge.version], judge.key(subject), Usage()
        # Of two rows with the same content, the second waits and takes the first's verdict.
        async with self._in_flight.setdefault(key, asyncio.Lock()):
            # A match or a recorded score costs nothing, and a match may depend on code that has changed.
            cached = None if judge.rubric.match or subject.score else await self._find_cached(key)
            try:
                result = cached or await self._new_verdict(trial, judge, subject, usage, slots)
            except asyncio.CancelledError:
                if usage.calls:  # An interrupted call may still be charged for.
                    self._store_verdict.leave_for_close(Judged(trial, version_id, key, _UNFINISHED, usage))
                raise
            if result:
                await self._store_verdict(Judged(trial, version_id, key, result, usage, cached is not None))
                trial.verdicts[judge.version] = result
                self._progress.advance(self._step)

    async def _new_verdict(
        self, trial: Trial, judge: RubricJudge, subject: Subject, usage: Usage, slots: asyncio.Semaphore
    ) -> Verdict | Failure | None:
        try:
            if trial.answer and not judge.takes_empty:
                _refuse_empty(trial.answer, needs_words=judge.rubric.reads_sources)
            async with slots:
                if self._session.halted(judge.title):
                    raise Stopped
                with self._breakers[judge.title].watching(trial.case.id, judge.version in trial.verdicts):
                    verdict = await judge.ask(subject, usage)
            return Verdict.from_json(self._session.secrets.filter.hide(verdict.to_json()))
        except (CallError, Stopped) as error:
            return self._failure(error, usage)
        finally:
            self.usage.add(usage)

    def _failure(self, error: CallError | Stopped, usage: Usage) -> Failure | None:
        """Return the failure to store, or None for a row that was never tried, which stays missing."""
        for stop in [] if shutting_down.is_set() else self._session.stops():
            if stop not in self.stops:
                self.stops.append(stop)
                self._progress.tell(stop)
        if isinstance(error, Stopped):
            return _UNFINISHED if usage.calls else None
        raw = error.raw and storable(self._session.secrets.filter.hide_in_error(error.raw))[:_MAX_RAW]
        texts = {"message": self._session.safe_message(str(error)), "raw": raw}
        return Failure(error.cause, **(self._masker.value(texts) if self._masker else texts))  # type: ignore[arg-type]
