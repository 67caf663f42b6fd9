"""The judges and rubrics that scores recorded in the cases get, where the spec does not set them up itself."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from jurybox.errors import JuryboxError
from jurybox.files.cases import read_case_table
from jurybox.files.layouts.recorded import as_score, scores_in, variants_in
from jurybox.files.logs.detection import holds_results
from jurybox.files.logs.results import ERROR, PART
from jurybox.files.tables import column_key
from jurybox.project.case_sets import note_on, set_paths
from jurybox.project.project import Project
from jurybox.records import RecordedScore
from jurybox.spec.models import JudgeSettings
from jurybox.spec.presets import OVERALL, OVERALL_RUBRIC
from jurybox.spec.project import MAIN_SET, MATCHER, Spec
from jurybox.spec.rubrics import Rubric

_USUAL_TOPS = (1, 5, 10, 100)
_LONGEST_NAME = 90


@dataclass(frozen=True)
class RecordedJury:
    """As the settings would be written."""

    rubrics: list[dict[str, Any]] = field(default_factory=list)
    judges: dict[str, dict[str, Any]] = field(default_factory=dict)
    variants: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def recorded_jury(project: Project) -> RecordedJury:
    """It is worked out from all variants together, so that their runs have the same rubrics."""
    if project.spec.every_target:
        return RecordedJury()
    if project.given_cases is not None:
        answers = (each for case in project.given_cases for each in case.recorded if "error" not in each)
        return _jury_for((each.get("scores", {}) for each in answers), [])
    if not any(map(holds_results, paths := set_paths(project, MAIN_SET))):
        return RecordedJury()
    table = read_case_table(*paths, reading=project.spec.reading())
    variants = found if len(found := variants_in(table)) > 1 else []
    return _jury_for(
        (scores_in(row, f"{table.name}, {row.place}") for row in table.rows if ERROR not in row.cells), variants
    )


def recorded_variants(project: Project) -> list[str]:
    """The prompts or models that each get a run. There are none if the spec chooses one."""
    return [] if project.spec.variant else recorded_jury(project).variants


def _jury_for(answers: Iterable[Mapping[str, RecordedScore]], variants: list[str]) -> RecordedJury:
    """The first score is the tool's own, and decides `overall`. Other passes and fails stand beside it with no vote.

    A rating, and a part of a score, measure something else, so each has a rubric to itself.
    """
    values, scored = defaultdict[str, list[Any]](list), 0
    for scores in answers:
        scored += any(each["value"] is not None for each in scores.values())
        for name, each in scores.items():
            values[name].append(each["value"])
    numbers = {name: [as_score(each) for each in own if each is not None] for name, own in values.items()}
    readable = [name for name, own in numbers.items() if not own or any(each is not None for each in own)]
    # An assertion that only some tests make would leave an error on all the others.
    used = [name for name in readable if name == readable[0] or (numbers[name] and len(values[name]) >= scored)]
    rubrics, judges = list[dict[str, Any]](), dict[str, dict[str, Any]]()
    for name in used:
        scale, title = _scale([each for each in numbers[name] if each is not None]), name[:_LONGEST_NAME]
        joins = bool(rubrics) and not (scale or PART in name or "scale" in rubrics[0])
        if not joins:
            own = {"name": f"{title} score", "criteria": f"How does the answer do on “{name}”?"}
            rubrics.append((own if rubrics else OVERALL_RUBRIC) | scale)
        judge = {"column": name, "rubrics": [OVERALL if joins else rubrics[-1]["name"]]}
        judges[f"{title} score" if title == MATCHER else title] = judge | ({"votes": False} if joins else {})
    lead = "Scores that are no judges, since only some answers have them or they are not grades"
    return RecordedJury(rubrics, judges, variants, note_on(lead, [name for name in values if name not in used]))


def _scale(values: list[bool | float]) -> dict[str, Any]:
    if set(values) <= {0, 1}:
        return {}
    low, high = min(0, *values), max(values)
    return {"scale": [low, next((top for top in _USUAL_TOPS if top >= high), high)]}


def with_recorded_jury(spec: Spec, jury: RecordedJury) -> Spec:
    judges = {name: JudgeSettings.checked(each, f"The score `{name}`") for name, each in jury.judges.items()}
    return _with(spec, [Rubric.checked(each, f"The score `{each['name']}`") for each in jury.rubrics], judges)


def with_recorded_jury_of(spec: Spec, pinned: Spec) -> Spec:
    """Take the recorded judges that a run began with."""
    judges = {name: each for name, each in pinned.judges.items() if each.column}
    return _with(spec, [each for each in pinned.rubrics if judges.keys() & pinned.judges_of(each).keys()], judges)


def _with(spec: Spec, rubrics: list[Rubric], judges: dict[str, JudgeSettings]) -> Spec:
    """Add them to what the spec names. They take the place of its defaults, unless it has recorded judges itself."""
    if not judges or any(each.column for each in spec.judges.values()):
        return spec
    names_rubrics, names_judges = ("rubrics" in spec.model_fields_set), ("judges" in spec.model_fields_set)
    needs_defaults = names_judges and any(each.builtin or each.rubrics for each in spec.judges.values())
    own = spec.rubrics if names_rubrics or needs_defaults else []
    kept = {}
    for name, judge in spec.judges.items():
        if name in judges and names_judges:
            raise JuryboxError(f"The cases have a score called `{name}`, and so is a judge. Rename the judge.")
        # A judge that was set up for the spec's own rubrics is not asked about the others.
        if taken := [each.name for each in own if name in spec.judges_of(each)]:
            kept[name] = judge.model_copy(update={"rubrics": taken})
        elif names_judges:
            kept[name] = judge
    named = {column_key(each.name): each.name for each in own}
    added = [each for each in rubrics if column_key(each.name) not in named]
    for name, judge in judges.items():
        listed = judge.rubrics and [named.get(column_key(each), each) for each in judge.rubrics]
        kept[name] = judge.model_copy(update={"rubrics": listed})
    return spec.model_copy(update={"rubrics": [*added, *own], "judges": kept})
