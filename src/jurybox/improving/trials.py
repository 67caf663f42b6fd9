"""Have the application answer cases with a given prompt, and the jury score those answers."""

from collections.abc import Sequence
from typing import Any

from jurybox.calls.session import CallSession
from jurybox.calls.usage import Usage
from jurybox.improving.application import Application
from jurybox.progress import Progress
from jurybox.project.masking import masker_of
from jurybox.records import Failure, Verdict
from jurybox.results.labels import Review
from jurybox.results.rows import RubricRow
from jurybox.results.vote import vote
from jurybox.runner.engine import Engine
from jurybox.runner.run import PreparedRun
from jurybox.spec.project import MAIN_SET
from jurybox.store.rows.outside_runs import CachedAnswers
from jurybox.store.rows.trials import Trial
from jurybox.store.tunings import Cycle, TuningRow
from jurybox.targets.registry import with_prompt
from jurybox.text import digest
from jurybox.tuning.steps import StageInterrupted

Outcome = dict[str, Any]
"""Of one case with one prompt: the jury's `scores` in the order of the rubrics, and `no_claims`. Or an `error`."""


class PromptTrials:
    def __init__(self, application: Application, cycle: Cycle, session: CallSession, prepared: PreparedRun) -> None:
        self._application, self._cycle_id, self._session, self.prepared = application, cycle.id, session, prepared
        self._cases = {case.id: case.in_repeat(1) for case in prepared.plan.sets[MAIN_SET]}

    async def run(self, prompt: str, rows: Sequence[TuningRow], usage: Usage) -> list[list[RubricRow]]:
        """For each case, a row for each rubric. Answers and verdicts are cached, so asking again costs nothing."""
        project, prepared = self._application.project, self.prepared
        store = CachedAnswers(project.database, project.id, lambda trial: digest(self._cycle_id, prompt, trial.case.id))
        trials = [Trial(self._cases[row.case], 1, MAIN_SET) for row in rows]
        store.fill_from_cache(trials)
        voters, masker = self._application.voters, masker_of(project) if prepared.plan.pins.spec.redact else None
        judges = [each for each in prepared.judges if each.name in voters.get(each.rubric.name, [])]
        target = with_prompt(prepared.target, prompt)
        engine = Engine(store, self._session, judges, Progress(), prepared.index, target, masker)
        try:
            await engine.judge(trials, "")
        finally:
            usage.add(engine.usage)
            usage.add(store.usage)
        if stops := self._session.stops():
            raise StageInterrupted(*stops)
        return [self._rows(trial) for trial in trials]

    def _rows(self, trial: Trial) -> list[RubricRow]:
        rows = []
        for rubric in self._application.rubrics:
            voters = self._application.voters.get(rubric.name, [])
            own = (each for each in self.prepared.judges if each.rubric.name == rubric.name and each.name in voters)
            results = {each.name: trial.verdicts.get(each.version) for each in own}
            said = vote(rubric, [each.value for each in results.values() if isinstance(each, Verdict)])
            rows.append(RubricRow(0, trial, rubric, results, voters, said, Review(rubric, [], [])))
        return rows


def outcome_of(rows: Sequence[RubricRow]) -> Outcome:
    """One failed call makes it an error, since a strict judge's outage would look like a gain."""
    results = (rows[0].trial.failure, *(result for row in rows for result in row.results.values()))
    if failure := next((each for each in results if isinstance(each, Failure)), None):
        return {"error": str(failure)}
    readings = [verdict.summary().no_claims for row in rows if row.rubric.checks_claims for verdict in row.votes]
    return {"scores": [row.vote and row.vote.score for row in rows], "no_claims": bool(readings) and all(readings)}


def outcomes_in(cycle: Cycle, name: str) -> dict[str, Outcome]:
    """All that is stored of one prompt, by row."""
    return {id: each for step in cycle.all("opinions") if step["name"] == name for id, each in step["rows"].items()}
