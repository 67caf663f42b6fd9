"""The labelled rows that a judge is tuned on, and how a candidate judges them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from jurybox.alignment.from_run import DIGITS, pass_threshold
from jurybox.calls.concurrency import wait_for
from jurybox.calls.session import CallSession
from jurybox.calls.usage import Usage
from jurybox.errors import JuryboxError, NotFound
from jurybox.judges.prompting import prompt_text
from jurybox.judges.registry import RubricJudge, create_judges
from jurybox.knowledge.index import Index
from jurybox.progress import Progress
from jurybox.project.project import Project
from jurybox.records import Verdict
from jurybox.results.used_labels import model_name
from jurybox.runner.cost import forecast
from jurybox.runner.engine import Engine
from jurybox.spec.models import JudgeSettings
from jurybox.spec.rubrics import Outcome, Rubric
from jurybox.store.rows.trials import Trial
from jurybox.store.tunings import BASELINE, Candidate, Cycle, TuningRow
from jurybox.targets.recorded import RecordedOutputs
from jurybox.text import digest
from jurybox.tuning.steps import StageInterrupted

RowVerdicts = dict[str, dict[str, Any]]
"""By row: a `score` from 0 to 1 with its `outcome` and `reason`, or an `error`."""


class Dataset(ABC):
    def __init__(self, project: Project, rubric: Rubric, judge: str) -> None:
        self.project, self.rubric, self.judge = project, rubric, judge
        self.settings, self.store = project.spec.judges[judge], project.rows
        self.threshold = pass_threshold(rubric)

    @abstractmethod
    def rows(self) -> list[TuningRow]: ...

    @abstractmethod
    def too_few_labels(self, problem: str, more: int) -> JuryboxError:
        """Return an error that tells the user how to get `more` labels."""

    @abstractmethod
    def feedback(self, row: TuningRow) -> tuple[str, list[str]]:
        """Return the reviewers' label as text, and their notes."""

    def marked_turn(self, row: TuningRow) -> int | None:
        """Return the turn of a conversation that reviewers marked as the first wrong one."""
        return None

    @abstractmethod
    def model(self, written: str) -> JudgeSettings:
        """Return the judge's settings with its model replaced by the named one."""

    @abstractmethod
    def trial(self, row: TuningRow) -> Trial:
        """Return the row's case and answer, ready to be judged."""

    @property
    def baseline(self) -> Candidate:
        return Candidate(BASELINE, prompt_text(self.rubric, self.settings.prompt_for(self.rubric.name)))

    @property
    def version(self) -> str:
        """A hash of everything that, if changed, would make earlier verdicts incomparable."""
        spec = self.project.spec
        model = self.settings.model_dump(include={"model", "base_url", "temperature", "seed", "max_tokens"})
        question = (self.rubric.version, self.rubric.passing, self.threshold, spec.about, spec.audience)
        return digest(asdict(self.baseline), model, question)

    def last_cycle(self) -> Cycle:
        cycles = [each for each in self.project.tunings.load(self.rubric.name) if each.plan.judge == self.judge]
        if not cycles:
            raise NotFound(f"{self.judge} has not been tuned on {self.rubric.name} yet.")
        if self.is_deleted(cycles[-1]):
            raise NotFound("The last tuning cycle is gone, since a run with its answers was deleted. Tune again.")
        return cycles[-1]

    def is_deleted(self, cycle: Cycle) -> bool:
        """Whether some of its answers can no longer be read."""
        return False

    def settings_of(self, candidate: Candidate) -> JudgeSettings:
        settings = self.model(candidate.model) if candidate.model else self.settings
        if candidate.address not in (None, model_name(settings)):
            raise JuryboxError(f"`{candidate.model}` was {candidate.address} in this cycle. Put it back, or restart.")
        return settings

    def recorded_scores(self, column: str, rows: Sequence[TuningRow]) -> RowVerdicts:
        """Read a candidate's scores from its column. Only a table has such candidates."""
        raise NotImplementedError

    def score(self, outcome: Outcome) -> float:
        return round(self.rubric.score(outcome), DIGITS)

    def cost(self, candidate: Candidate, rows: Sequence[TuningRow]) -> Usage:
        """Predict the cost of the verdicts that are not cached."""
        if candidate.column:
            return Usage()
        judges, trials = self._judges(candidate, self.project.session()), map(self.trial, rows)
        expected = wait_for(forecast(trials, RecordedOutputs(), judges, Index([]), self.store))
        return Usage(**expected["judges"][self.judge])

    async def judge_rows(
        self,
        candidate: Candidate,
        rows: Sequence[TuningRow],
        session: CallSession,
        usage: Usage,
        progress: Progress,
        step: str,
    ) -> RowVerdicts:
        """Have the candidate judge the rows. The cost is added to `usage`, even if the calls stop early."""
        judges, trials = self._judges(candidate, session), list(map(self.trial, rows))
        engine = Engine(self.store, session, judges, progress)
        try:
            await engine.judge(trials, step)
        finally:
            usage.add(engine.usage)
        if stops := session.stops():
            raise StageInterrupted(*stops)
        results = (trial.verdicts[judges[0].version] for trial in trials)
        return {
            row.id: {"score": self.score(result.value), "outcome": result.value, "reason": result.reason}
            | ({"turn": result.turn} if result.turn else {})
            if isinstance(result, Verdict)
            else {"error": str(result)}
            for row, result in zip(rows, results, strict=True)
        }

    def _judges(self, candidate: Candidate, session: CallSession) -> list[RubricJudge]:
        settings = self.settings_of(candidate).model_copy(update={"prompt": candidate.prompt, "rubrics": None})
        spec = self.project.spec.model_copy(update={"rubrics": [self.rubric], "judges": {self.judge: settings}})
        return create_judges(spec, session, self.project.code)
