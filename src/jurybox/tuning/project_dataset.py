"""Tune on a project's labelled answers. Verdicts are stored in their runs, so an adopted judge reuses them."""

from dataclasses import replace
from functools import cached_property

from jurybox.alignment.from_run import DIGITS
from jurybox.errors import JuryboxError
from jurybox.project.project import Project
from jurybox.project.prompt_files import chat_judges
from jurybox.remedies import Remedy
from jurybox.results.labelled_run import LabelledRuns, pooled_weights
from jurybox.results.labels import Review, sources_shown
from jurybox.results.rows import marked_turn
from jurybox.spec.models import JudgeSettings
from jurybox.spec.rubrics import outcome_text
from jurybox.store.rows.trials import Trial
from jurybox.store.tunings import Cycle, TuningRow, tuning_row_id
from jurybox.text import digest
from jurybox.tuning.dataset import Dataset
from jurybox.tuning.splits import input_cluster_keys

_PROVIDER_SETTINGS = {"base_url", "api_key", "api_version", "region"}
MODEL_SETTINGS = {"model", "price", "max_tokens", "concurrency", "requests_per_minute", *_PROVIDER_SETTINGS}


class ProjectDataset(Dataset):
    def __init__(self, project: Project, name: str, judge: str | None) -> None:
        rubric = project.spec.rubric(name)
        if rubric.pairwise:
            raise JuryboxError(f"{rubric.name} is pairwise, and only a judge of single answers can be tuned.")
        judges, cycles = chat_judges(project.spec, rubric, judge), project.tunings.load(rubric.name)
        last = cycles[-1].plan.judge if cycles else None
        if len(judges) > 1 and last not in judges:
            raise JuryboxError(f"{rubric.name} has several chat judges. Name one with --judge: {', '.join(judges)}.")
        super().__init__(project, rubric, last if last and last in judges else judges[0])
        self._labelled_runs = LabelledRuns(project, project.labels.load())
        self._trials: dict[str, Trial] = {}

    def rows(self) -> list[TuningRow]:
        rows = [row for row, _ in self._labelled.values()]
        keys = input_cluster_keys(
            [(each.case, each.answer.context if each.answer else []) for each in map(self.trial, rows)]
        )
        return [replace(row, ties=[*row.ties, key]) if key else row for row, key in zip(rows, keys, strict=True)]

    def is_deleted(self, cycle: Cycle) -> bool:
        return not {int(row.id.split("/")[0]) for row in cycle.plan.rows} <= set(self.project.runs.numbers())

    def too_few_labels(self, problem: str, more: int) -> JuryboxError:
        size = max(self._labelled_runs.record.sample_size, sum(row.random for row, _ in self._labelled.values()) + more)
        return JuryboxError(problem, Remedy.LABEL_SAMPLE, size)

    def feedback(self, row: TuningRow) -> tuple[str, list[str]]:
        trial = self.trial(row)
        output, labelled = trial.answer.replies if trial.answer else "", self._labelled.get(row.id)
        review = labelled[1] if labelled else Review(self.rubric, [], [])
        marked = (f"Wrong: {output[start:end]}" for label in review.latest for start, end in label.marked)
        notes = list(dict.fromkeys(filter(None, [*(label.note for label in review.labels), *marked])))
        said = review.measured if row.random else review.decision
        return outcome_text(said.outcome) if said else "", notes

    def marked_turn(self, row: TuningRow) -> int | None:
        answer, labelled = self.trial(row).answer, self._labelled.get(row.id)
        turns = (marked_turn(each, answer) for each in labelled[1].latest) if answer and labelled else ()
        return min(filter(None, turns), default=None)

    def model(self, written: str) -> JudgeSettings:
        """Naming another judge takes its model and address. A model of the same provider keeps this judge's address."""
        other = self.project.spec.judges.get(written)
        named = other or JudgeSettings.checked(written, f"`{written}` is neither a judge nor a model")
        if not named.is_chat:
            raise JuryboxError(f"`{written}` takes no prompt. Name a chat model.")
        changed = MODEL_SETTINGS if other or named.provider != self.settings.provider else {"model", "price"}
        return self.settings.model_copy(update={name: getattr(named, name) for name in changed})

    @cached_property
    def _labelled(self) -> dict[str, tuple[TuningRow, Review]]:
        """An answer that several runs share is one row. A random label on it is preferred to a picked one."""
        found: dict[object, tuple[TuningRow, Review]] = {}
        labels = self._labelled_runs.record.labels
        given_in = {each.run for each in labels if each.rubric == self.rubric.name}
        numbers, ordinary = self.project.runs.numbers(), self.project.runs.ordinary_numbers()
        # Labels that were given in a deleted run still hold for the latest run's unchanged answers.
        labelled = sorted({each if each in numbers else ordinary[-1] for each in given_in if numbers})
        runs = {number: self._labelled_runs.labelled(number, self.rubric) for number in labelled}
        weights = pooled_weights(runs.values())
        for number, run in runs.items():
            measured = set(run.sample.measured)
            for position, review in sorted(run.reviews.items()):
                entry, is_random = run.verdict_table.run_index.entries[position], position in measured
                vote = review.measured if is_random else review.decision
                lacks_sources = self.rubric.reads_sources and not sources_shown(self.rubric, entry)
                if not vote or vote.passes is None or lacks_sources:
                    continue
                if entry.content_key in found and found[entry.content_key][0].random >= is_random:
                    continue
                keys = [f"case {entry.key}", entry.cluster, digest(entry.case_version, entry.context)]
                id = tuning_row_id(number, position)
                label, weight = round(vote.score, DIGITS), weights.get(entry.content_key, 1.0)
                row = TuningRow(id, entry.key, keys, label, is_random, subject=entry.content_key, weight=weight)
                found[entry.content_key] = row, review
        return {row.id: (row, review) for row, review in found.values()}

    def trial(self, row: TuningRow) -> Trial:
        if row.id not in self._trials:
            number, position = map(int, row.id.split("/"))
            run_index = self._labelled_runs.run_index(number)
            if run_index.run.deleted:
                raise JuryboxError(f"This tuning cycle is on run {number}, which was deleted. Start a new cycle.")
            run, entry = run_index.run, run_index.entries[position]
            self._trials[row.id] = self.project.rows.load(run, [entry.run_case_id])[entry.repeat - 1]
        return self._trials[row.id]
