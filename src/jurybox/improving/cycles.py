"""Continue the last cycle of improving the application's prompt, or plan a new one."""

from collections.abc import Sequence
from dataclasses import dataclass

from jurybox.errors import JuryboxError, NotFound
from jurybox.improving.application import Application
from jurybox.remedies import Remedy
from jurybox.spec.project import MAIN_SET
from jurybox.store.tunings import APPLICATION, BASELINE, Candidate, Cycle, Split, TuningPlan, TuningRow
from jurybox.text import count, digest
from jurybox.tuning.splits import assign_splits, held_out_is_used, input_cluster_keys, labels_needed

USUAL_ROUNDS, MOST_ROUNDS = 8, 100
_MOST_SEARCHED = 100


@dataclass(frozen=True)
class ImprovementOptions:
    rounds: int = USUAL_ROUNDS
    test: bool = True
    """Whether the winner goes on to the held-out cases, which uses them up."""
    restart: bool = False
    max_cost: float | None = None


def last_cycle(application: Application) -> Cycle:
    if last := _last_of(application, application.project.tunings.of_application()):
        return last
    raise NotFound(f"The application's prompt has not been improved for {application.rubric.name} yet.")


def _last_of(application: Application, cycles: Sequence[Cycle]) -> Cycle | None:
    return next((each for each in reversed(cycles) if each.rubric == application.rubric.name), None)


def find_cycle(application: Application, restart: bool) -> tuple[Cycle, list[str]]:
    """Return the cycle to work on, and notes for the user. A new cycle is not stored yet, so it has no id."""
    earlier, notes = application.project.tunings.of_application(), []
    if (last := _last_of(application, earlier)) and not restart:
        if last.plan.version == application.version and not held_out_is_used(last, earlier):
            return last, []
        if not last.is_tested:
            notes.append("The application, its cases or its judges have changed, so a new search begins.")
    rows = assign_splits(_rows(application), earlier, (0.5,), application.project.spec.seed)
    more, spent = labels_needed(rows, None)[0], sum(row.split is None for row in rows)
    if more:
        why = (
            f"The final test needs cases that no search has seen, and {spent:,} are used up."
            if spent
            else "Too few cases."
        )
        raise JuryboxError(
            f"{why} Writing prompts, choosing one and testing it each take cases of their own, so add at least "
            f"{count(more, 'case')}. With so few, only a large gain would show.",
            Remedy.MORE_CASES,
        )
    if spent:
        notes.append(f"An earlier final test used up {count(spent, 'case')}. New cases take their place.")
    baseline = Candidate(BASELINE, application.prompt)
    plan = TuningPlan(
        APPLICATION, "", application.version, baseline, "", [], rows, [each.name for each in application.rubrics]
    )
    return Cycle(0, application.rubric.name, plan, []), notes


def searched(cycle: Cycle, split: Split) -> list[TuningRow]:
    """A large split is cut to a random part, since every promising prompt answers all of the validation cases."""
    return sorted(cycle.rows(split), key=lambda row: digest(row.id))[:_MOST_SEARCHED]


def _rows(application: Application) -> list[TuningRow]:
    """A row's label is 0 if its case failed in the latest run, so that each split gets its share of the failures."""
    failed = set()
    if (latest := application.latest) and application.rubric.name in latest.run.pins.judges:
        decided, entries = latest.of(application.rubric.name).decisions(), latest.run_index.entries
        failed = {
            entries[at].key for at in latest.run_index.sets[MAIN_SET] if (vote := decided[at]) and not vote.passes
        }
    cases = application.cases.values()
    alike = input_cluster_keys([(case, case.recorded[0]["context"] if case.recorded else []) for case in cases])
    rows = []
    for case, key in zip(cases, alike, strict=True):
        ties = [f"case {case.id}", *filter(None, [key, case.group and f"group {case.group}"])]
        rows.append(TuningRow(ties[0], case.id, ties, float(case.id not in failed)))
    return rows
