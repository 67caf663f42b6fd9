"""The results of improving the application's prompt. The terminal, the page and the JSON are all made from these."""

from collections.abc import Sequence
from functools import cached_property
from math import isnan
from statistics import median

from jurybox.analysis.compare import Comparison
from jurybox.analysis.schema import RubricComparison
from jurybox.improving.application import Application
from jurybox.improving.schema import DraftResult, Improvement, SearchUsage
from jurybox.improving.selection import validation_results
from jurybox.improving.trials import outcomes_in
from jurybox.report.text_diff import changed_lines
from jurybox.results.schema import Direction
from jurybox.store.runs import Run
from jurybox.store.tunings import BASELINE, Cycle
from jurybox.targets.registry import target_destination, target_version
from jurybox.tuning.splits import cases_by_split
from jurybox.tuning.steps import usage_of


class ImprovementReport:
    def __init__(
        self, application: Application, cycle: Cycle, notes: Sequence[str] = (), stopped: Sequence[str] = ()
    ) -> None:
        self.application, self.cycle, self._notes, self._stopped = application, cycle, list(notes), list(stopped)
        self.rubric, self.winner = application.rubric, cycle.winner

    @cached_property
    def runs(self) -> list[Run]:
        """Those of the final test that have begun, deleted ones included."""
        numbers = map(self.cycle.run, [BASELINE, self.winner.name] if self.winner else [])
        return [self.application.project.runs.get(number) for number in numbers if number]

    @cached_property
    def comparison(self) -> Comparison | None:
        """None until every held-out case has been tried with both prompts."""
        project = self.application.project
        if len(self.runs) < 2 or any(run.deleted or project.run_indexes.load(run).state.waiting for run in self.runs):
            return None
        found = Comparison.of_runs(project, *self.runs)
        return found if self.rubric.name in found.pairs else None

    @property
    def changes(self) -> dict[str, RubricComparison]:
        return self.comparison.summary.rubrics if self.comparison else {}

    @property
    def change(self) -> RubricComparison | None:
        """On the rubric to raise."""
        return self.changes.get(self.rubric.name)

    @property
    def fallen(self) -> list[str]:
        """The rubrics on which the automatic check would fail the new prompt."""
        return [name for name, each in self.changes.items() if each.fails_gate]

    @property
    def has_no_winner(self) -> bool:
        """Whether the search ended without one, and has not gone on since."""
        return not self._stopped and [step.kind for step in self.cycle.steps[-1:]] == ["no winner"]

    @property
    def verdict(self) -> Direction | None:
        if self.change:
            return "worse" if self.fallen else self.change.verdict
        return "unclear" if self.has_no_winner else None

    @property
    def judges_gained(self) -> bool:
        return bool(self.change and self.change.judged and self.change.judged.low > 0)

    @property
    def only_judges_gained(self) -> bool:
        change = self.change
        if not (change and change.corrected and change.judged and change.high is not None):
            return False
        return self.judges_gained and change.high < change.judged.difference

    @property
    def target_has_changed(self) -> bool:
        """Whether anything but the prompt, such as the model, would now give other answers than in the final test."""
        if not self.change:
            return False
        tested, project = self.runs[0].pins, self.application.with_prompt(self.cycle.plan.baseline.prompt)
        target, secrets = project.spec.target, project.secrets()
        now = target_version(target, secrets, tested.spec.simulation), target_destination(target, secrets)
        return now != (tested.target, tested.destination)

    @cached_property
    def lengths(self) -> tuple[float, float]:
        """The median answer's characters in each run."""
        texts = map(self.application.project.run_indexes.texts, self.runs)
        before, after = (median([len(answer.replies) for *_, answer in each if answer] or [0]) for each in texts)
        return before, after

    @property
    def diff(self) -> list[str]:
        return changed_lines(self.cycle.plan.baseline.prompt, self.winner.prompt) if self.winner else []

    @cached_property
    def errors(self) -> list[str]:
        outcomes = (
            each for name in (BASELINE, *self.cycle.candidates) for each in outcomes_in(self.cycle, name).values()
        )
        return [each["error"] for each in outcomes if "error" in each]

    @cached_property
    def summary(self) -> Improvement:
        cycle, change, winner = self.cycle, self.change, self.winner
        return Improvement(
            rubric=self.rubric.name,
            stage="test" if self.runs else "freeze" if winner else "search",
            verdict=self.verdict,
            corrected=bool(change and change.corrected),
            difference=change.difference if change else None,
            low=change.low if change else None,
            high=change.high if change else None,
            only_judges_gained=self.only_judges_gained,
            target_changed=self.target_has_changed,
            winner=winner.name if winner else None,
            prompt=winner.prompt if winner else None,
            original=cycle.plan.baseline.prompt,
            runs=[str(run.number) for run in self.runs],
            comparison=self.comparison.summary if self.comparison else None,
            splits=cases_by_split(cycle),
            spent=len(cycle.rows(None)),
            candidates=self._drafts(),
            adopted=bool(cycle.all("adopted")),
            errors=len(self.errors),
            usage=SearchUsage.model_validate(usage_of(cycle).to_json()),
            stopped=self._stopped,
            notes=self._notes,
        )

    def _drafts(self) -> list[DraftResult]:
        results, drafts = validation_results(self.cycle), []
        is_over = self.winner or self.has_no_winner
        for name, each in self.cycle.candidates.items():
            if result := results.get(name):
                gain, rejected = None if isnan(result.gain) else result.gain, result.rejection
            else:
                gain, rejected = None, each.refusal or ("It did no better on its round's cases." if is_over else None)
            drafts.append(DraftResult(name=name, idea=each.idea, prompt=each.prompt, gain=gain, rejected=rejected))
        return drafts
