"""Continue the last tuning cycle, or plan a new one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from jurybox.errors import JuryboxError
from jurybox.judges.prompting import prompt_text
from jurybox.results.used_labels import model_name
from jurybox.stats.agreement import Metric
from jurybox.store.tunings import BASELINE, Candidate, Cycle, TuningPlan
from jurybox.text import count
from jurybox.tuning.dataset import Dataset
from jurybox.tuning.splits import assign_splits, held_out_is_used, labels_needed

Stage = Literal["split", "diagnose", "propose", "select", "freeze", "test"]
STAGES: tuple[Stage, ...] = get_args(Stage)
_DEFAULT_DRAFTS = 3
_RANGES = (0.3, 0.7)
_NO_ID = 0


@dataclass(frozen=True)
class TuningOptions:
    """What the user asked for. An option that is None keeps the value that the unfinished cycle has."""

    stage: Stage | None = None
    """The last stage to run. Any earlier stage that is not done yet runs first."""
    metric: Metric | None = None
    thresholds: Sequence[float] = ()
    candidates: Sequence[Candidate] = ()
    drafts: int | None = None
    winner: str | None = None
    restart: bool = False
    max_cost: float | None = None

    def reaches(self, stage: Stage) -> bool:
        return STAGES.index(stage) <= STAGES.index(self.stage or "test")

    def drafts_for(self, cycle: Cycle) -> int:
        """Return how many prompts the writer should still draft. The default is 0 if the user gave candidates."""
        if cycle.all("faults") or cycle.winner:
            return 0
        return self.drafts if self.drafts is not None else 0 if self.candidates or cycle.candidates else _DEFAULT_DRAFTS


def find_cycle(dataset: Dataset, options: TuningOptions) -> tuple[Cycle, list[str]]:
    """Return the cycle to work on, and notes for the user. A new cycle is not stored yet, so it has no id."""
    earlier = dataset.project.tunings.load(dataset.rubric.name)
    last, notes = next((each for each in reversed(earlier) if each.plan.judge == dataset.judge), None), []
    if last and (dataset.is_deleted(last) or (not last.is_tested and held_out_is_used(last, earlier))):
        last = None
    if last and not options.restart:
        same = last.plan.version == dataset.version and options.metric in (None, last.plan.metric)
        if same and (not last.is_tested or options.stage == "test"):
            return last, _changed_labels_note(dataset, last, earlier)
        if not last.is_tested:
            notes.append("The judge, the question, the metric or the table has changed, so a new cycle begins.")
    metric = options.metric or (Metric.MAE if dataset.rubric.scale else Metric.KAPPA)
    edges = _RANGES if dataset.rubric.scale else (dataset.threshold,)
    rows = assign_splits(dataset.rows(), earlier, edges, dataset.project.spec.seed)
    needs_both_classes = not dataset.rubric.scale or metric in (Metric.KAPPA, Metric.AUC)
    more, lacking = labels_needed(rows, dataset.threshold if needs_both_classes else None)
    spent = sum(row.split is None for row in rows)
    if lacking:
        if last and last.is_tested and last.plan.version == dataset.version and options.stage and not options.restart:
            return last, []
        why = (
            f"A label can serve in only one final test, so {spent:,} are used up."
            if spent
            else "Too few labels to tune on."
        )
        needed = count(more, "fresh random label" if spent else "more random label")
        raise dataset.too_few_labels(
            f"{why} Tuning{' again' * bool(spent)} takes about {needed}, since "
            f"{', '.join(lacking)}. With so few, only a large gain would show.",
            more,
        )
    if spent:
        notes.append(f"{spent:,} labels are used up by an earlier final test. Fresh labels take their place.")
    thresholds = list(dict.fromkeys([dataset.threshold, *(options.thresholds or edges)]))
    plan = TuningPlan(
        dataset.judge, dataset.settings.model, dataset.version, dataset.baseline, metric, thresholds, rows
    )
    return Cycle(_NO_ID, dataset.rubric.name, plan, []), notes


def new_candidates(dataset: Dataset, cycle: Cycle, offered: Sequence[Candidate]) -> list[Candidate]:
    """Return the offered candidates that the cycle does not have yet, renamed if their names are taken."""
    known, new = {BASELINE: cycle.plan.baseline, **cycle.candidates}, []
    for candidate in offered:
        if not candidate.column:  # Store the full prompt, with any components from the rubric.
            candidate = replace(candidate, prompt=prompt_text(dataset.rubric, candidate.prompt) + "\n")
        if candidate.model:
            candidate = replace(candidate, address=model_name(dataset.model(candidate.model)))
        if _content(candidate) in map(_content, known.values()):
            continue
        names = (candidate.name, *(f"{candidate.name} ({number})" for number in range(2, len(known) + 3)))
        new.append(replace(candidate, name=next(name for name in names if name not in known)))
        known[new[-1].name] = candidate
    if new and cycle.winner:
        raise JuryboxError(f"`{cycle.winner.name}` is frozen as the winner, so this cycle takes no other candidate.")
    return new


def _content(candidate: Candidate) -> tuple[str | None, ...]:
    return " ".join(candidate.prompt.split()), candidate.model, candidate.column


def _changed_labels_note(dataset: Dataset, cycle: Cycle, earlier: Sequence[Cycle]) -> list[str]:
    planned = {row.id: row.label for row in cycle.plan.rows}
    now = {row.id: row.label for row in assign_splits(dataset.rows(), earlier, (), 0)}
    changed = sum(planned.get(id) != now.get(id) for id in planned.keys() | now.keys())
    if not changed or cycle.is_tested:
        return []
    return [
        f"This cycle keeps the labels that it began with, and {changed:,} have changed since. To use them, restart it."
    ]
