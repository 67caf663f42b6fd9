"""From a group of failures to a fix: advice, a regression set, and more cases like them."""

from collections.abc import Mapping
from typing import Any

from jurybox.analysis.schema import FailureGroup, RubricDiagnosis
from jurybox.calls.budget import cap_left
from jurybox.calls.usage import Usage
from jurybox.errors import JuryboxError, NotFound, suggestion
from jurybox.generate.advice import advise_on_failures
from jurybox.generate.generations import GenerationOptions
from jurybox.project.case_sets import case_draft, case_to_run
from jurybox.project.drafts.approval import in_sets, save_drafts, set_name
from jurybox.project.project import Project
from jurybox.records import Case
from jurybox.results.run_results import Results
from jurybox.spec.project import MAIN_SET
from jurybox.spec.rubrics import Rubric
from jurybox.targets.recorded import as_test_case
from jurybox.text import fold

_MOST_ADVISED = 8


def advice_on(
    project: Project, rubric: Rubric, diagnosis: RubricDiagnosis, max_cost: float | None, usage: Usage
) -> dict[str, dict[str, Any]]:
    """For the costliest groups, by their ids, in one call."""
    groups = sorted((each for each in diagnosis.groups if each.examples), key=lambda each: -each.cost)
    costliest = [each.model_dump() for each in groups[:_MOST_ADVISED]]
    return advise_on_failures(project, rubric, costliest, max_cost, usage) if groups else {}


def add_advice(results: Results, diagnoses: Mapping[str, RubricDiagnosis], max_cost: float | None) -> Usage:
    """Give each rubric's groups their advice, within one spending cap. A failure becomes a note."""
    project, usage = results.project, Usage()
    for name, diagnosis in diagnoses.items():
        left = cap_left(project.cap(max_cost), (usage.cost or 0) + usage.set_aside)
        try:
            advice = advice_on(project, results.of(name).rubric, diagnosis, left, usage)
        except JuryboxError as error:
            diagnosis.notes.append(f"There are no suggestions. {error}")
        else:
            for group in diagnosis.groups:
                group.advice = advice.get(group.id)
    return usage


def groups_named(diagnosis: RubricDiagnosis, wanted: str) -> list[FailureGroup]:
    """By their id, or the part after the colon. `all` is every failure."""
    groups = diagnosis.groups
    if fold(wanted) == "all" and groups:
        return [groups[0].model_copy(update={"id": "all", "positions": diagnosis.positions})]
    return [each for each in groups if fold(wanted) in (fold(each.id), fold(each.id.partition(":")[2]))]


def find_group(diagnosis: RubricDiagnosis, wanted: str) -> FailureGroup:
    groups, found = diagnosis.groups, groups_named(diagnosis, wanted)
    if len(found) != 1:
        hint = suggestion(wanted, ["all", *(each.id for each in groups)]) if groups else "Nothing failed."
        raise NotFound(f"`{wanted}` does not name one group of failures. {hint}")
    return found[0]


def cases_in(results: Results, group: FailureGroup) -> list[Case]:
    cases = {trial.case.id: trial.case for _, trial in results.trials(group.positions)}.values()
    return list(map(as_test_case, cases) if results.run.traffic else cases)


def regression_set(project: Project, written: str) -> str:
    name = set_name(written)
    if name == MAIN_SET or name in map(fold, project.spec.sets):
        raise JuryboxError(f"The set `{name}` has its own source of cases. Choose another name.")
    return name


def save_group(results: Results, group: FailureGroup, written: str, author: str) -> int:
    """Add copies of its cases to a set, which later runs score apart. Returns how many they are."""
    project, name = results.project, regression_set(results.project, written)
    stored, drafts = {each.key: each for each in project.drafts.load("case")}, []
    for case in cases_in(results, group):
        known = stored.get(case.id)
        if known and (case_to_run(project, known).version != case.version or known.status != "approved"):
            raise JuryboxError(
                f"The stored case {case.id} is not approved, or differs from this run's. Nothing was saved."
            )
        drafts.append(
            known.changed(author, sets=in_sets(known, [name], []))
            if known
            else case_draft(case, "approved", author, [name])
        )
    save_drafts(project, "case", drafts)
    return len(drafts)


def order_like(
    results: Results, group: FailureGroup, written: str, number: int, max_cost: float | None
) -> GenerationOptions:
    """For drafts on the same passages, in the same voice."""
    if not results.project.spec.every_target:
        raise JuryboxError("New cases need a target to answer them, and this project's cases bring their own answers.")
    cases, name = cases_in(results, group), regression_set(results.project, written)
    like, scope = [case.goal or case.input for case in cases], "out" if group.id == "cause:not_in_knowledge" else "in"
    goals = bool(results.project.spec.simulation) and any(case.goal for case in cases)
    return GenerationOptions(number, max_cost=max_cost, set_name=name, like=like, scope=scope, conversations=goals)
