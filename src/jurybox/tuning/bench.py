"""The labelled rows that a judge is tuned on, and how candidates are put to them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from jurybox.calls.shared import Shared
from jurybox.calls.usage import Usage
from jurybox.calls.waiting import together
from jurybox.errors import CallError, JuryboxError, Stopped
from jurybox.judges.base import Subject
from jurybox.judges.chat import ChatJudge
from jurybox.judges.prompting import prompt_text
from jurybox.spec.cases import Case
from jurybox.spec.models import JudgeSettings
from jurybox.spec.rubrics import Outcome, Rubric
from jurybox.store.records import Verdict
from jurybox.store.tunings import BASELINE, Candidate, TuningRow
from jurybox.text import digest, fold
from jurybox.workflow.endpoints import Endpoints
from jurybox.workflow.exposure import model_name
from jurybox.workflow.forecast import add_verdict_cost
from jurybox.workflow.project import Project
from jurybox.workflow.seats import Seat, seat_judges

Opinions = dict[str, dict[str, Any]]
"""By row: a `score` from 0 to 1 with its `outcome` and `reason`, or an `error`."""
_AN_INSTRUCTION = 0.2
DIGITS = 12
"""A mean of ratings can fall short of the pass mark that it equals, in the last digit of a float."""


@dataclass(frozen=True)
class Texts:
    input: str
    output: str
    reference: str = ""
    label: str = ""
    notes: list[str] = field(default_factory=list)


def input_ties(asked: Sequence[tuple[Case, Sequence[str]]]) -> list[str]:
    """For each case and its context, what it shares with those that ask the same.

    An input that many rows have is an instruction, such as "Summarise this", and their contexts tell them apart.
    """
    inputs = [digest(fold(case.input), case.history) if case.input else "" for case, _ in asked]
    common = {each for each, times in Counter(inputs).items() if each and times > _AN_INSTRUCTION * len(inputs)}
    return [digest(each, context) if each in common else each for each, (_, context) in zip(inputs, asked, strict=True)]


class Unfinished(Exception):
    """Calls stopped. What arrived is cached."""


class Bench(ABC):
    def __init__(self, project: Project, rubric: Rubric, judge: str) -> None:
        self.project, self.rubric, self.judge = project, rubric, judge
        self.settings = project.spec.judges[judge]
        self.threshold = round(rubric.score(rubric.lowest_pass), DIGITS) if rubric.scale else 0.5

    @abstractmethod
    def rows(self) -> list[TuningRow]: ...

    @abstractmethod
    def how_to_label(self, more: int) -> str: ...

    @abstractmethod
    def texts(self, row: TuningRow) -> Texts: ...

    @abstractmethod
    def model(self, written: str) -> JudgeSettings:
        """The judge with another model."""

    @abstractmethod
    def _subject(self, seat: Seat, row: TuningRow) -> Subject: ...

    @abstractmethod
    def _recall(self, seat: Seat, key: str) -> Verdict | None: ...

    @abstractmethod
    def _keep(self, seat: Seat, row: TuningRow, key: str, verdict: Verdict, usage: Usage) -> None: ...

    @property
    def baseline(self) -> Candidate:
        return Candidate(BASELINE, prompt_text(self.rubric, self.settings.prompt_for(self.rubric.name)))

    @property
    def version(self) -> str:
        """Changes with anything that would make earlier opinions incomparable."""
        spec = self.project.spec
        model = self.settings.model_dump(include={"model", "base_url", "temperature", "seed", "max_tokens"})
        question = (self.rubric.version, self.rubric.passing, self.threshold, spec.about, spec.audience)
        return digest(asdict(self.baseline), model, question)

    def settings_of(self, candidate: Candidate) -> JudgeSettings:
        settings = self.model(candidate.model) if candidate.model else self.settings
        if candidate.address not in (None, model_name(settings)):
            raise JuryboxError(f"`{candidate.model}` was {candidate.address} in this cycle. Put it back, or restart.")
        return settings

    def score(self, outcome: Outcome) -> float:
        return round(self.rubric.score(outcome), DIGITS)

    def cost(self, candidate: Candidate, rows: Sequence[TuningRow]) -> Usage:
        """A forecast for what is not cached."""
        seat, _ = self._seat(candidate, Shared(self.project.secrets()))
        usage, subjects = Usage(), (self._subject(seat, row) for row in rows)
        for key, subject in {seat.key(each): each for each in subjects}.items():
            if not self._recall(seat, key):
                add_verdict_cost([usage], seat, subject)
        return usage

    async def opinions(
        self, candidate: Candidate, rows: Sequence[TuningRow], shared: Shared, usage: Usage, advance: Callable[[], None]
    ) -> Opinions:
        seat, endpoints = self._seat(candidate, shared)
        waiting, found = iter(rows), Opinions()

        async def work() -> None:
            for row in waiting:
                subject, own = self._subject(seat, row), Usage()
                try:
                    if not (verdict := self._recall(seat, key := seat.key(subject))):
                        assert isinstance(seat.judge, ChatJudge)
                        seat.judge.model.open()
                        verdict = await seat.judge.judge(subject, own)
                    self._keep(seat, row, key, verdict, own)
                    found[row.id] = {
                        "score": self.score(verdict.value),
                        "outcome": verdict.value,
                        "reason": verdict.reason,
                    }
                except CallError as error:
                    found[row.id] = {"error": endpoints.safe_message(f"{error.cause}: {error}")}
                except Stopped:
                    return
                finally:
                    usage.add(own)
                advance()

        await together(*(work() for _ in range(endpoints.concurrency)))
        if stops := endpoints.stops():
            raise Unfinished(*stops)
        return found

    def _seat(self, candidate: Candidate, shared: Shared) -> tuple[Seat, Endpoints]:
        settings = self.settings_of(candidate)
        judges = {self.judge: settings.model_copy(update={"prompt": candidate.prompt, "rubrics": None})}
        spec = self.project.spec.model_copy(update={"rubrics": [self.rubric], "judges": judges, "target": None})
        endpoints = Endpoints(spec, shared)
        return seat_judges(self.project.with_spec(spec), endpoints)[0], endpoints
