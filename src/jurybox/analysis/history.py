"""Scores over runs. Corrected and uncorrected ones are kept apart, as are those that measure different things."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from jurybox.analysis.compare import Comparison
from jurybox.analysis.compared_run import ComparedRun
from jurybox.analysis.judgings import Aspect, earlier_judgings, measure_of
from jurybox.analysis.schema import History, HistoryPoint
from jurybox.analysis.traffic.average import four_week_average
from jurybox.analysis.traffic.drift import drifts
from jurybox.analysis.traffic.periods import answered_by, date_of
from jurybox.project.project import Project
from jurybox.results.run_results import RubricResults, load_results
from jurybox.results.schema import Average, Change, Drift, Score
from jurybox.spec.rubrics import Rubric
from jurybox.store.rows.run_index import RunState
from jurybox.store.runs import Run

RUNS_SHOWN = 20


@dataclass(frozen=True)
class Point:
    run: Run
    state: RunState
    rubric: Rubric
    judged: Score | None
    corrected: Score | None
    measure: dict[Aspect, object]
    breaks: list[Aspect]
    """What differs from the point before, so that the two scores are not one measure."""
    change: Change | None = None
    previous: str | None = None
    """The run that the change is from."""
    replaced: bool = True
    """The run has been judged again since, and the next point has its newer score."""
    average: Average | None = None
    drift: list[Drift] = field(default_factory=list)

    @property
    def date(self) -> datetime:
        return date_of(self.run)

    def summary(self) -> HistoryPoint:
        shown = {name: getattr(self, name) for name in HistoryPoint.model_fields if name in vars(self)}
        about = {"run": str(self.run.number), "name": self.run.name, "traffic": self.run.traffic}
        return HistoryPoint(**shown | about, date=self.date.isoformat(timespec="seconds"), complete=self.state.complete)


def history(project: Project, last: int = RUNS_SHOWN) -> dict[str, list[Point]]:
    """By rubric, oldest first. Traffic is compared with the traffic before it, and a test set with a test set."""
    found: dict[str, list[Point]] = {}
    latest: dict[object, ComparedRun] = {}
    for run in sorted(map(project.runs.get, project.runs.ordinary_numbers()[-last:]), key=date_of):
        results = load_results(project, run)
        series = answered_by(run) if run.traffic else run.holds_pairs
        previous, latest[series] = latest.get(series), ComparedRun.of(results)
        pairs = Comparison(previous, latest[series]).pairs if previous else {}
        for each in results.rubrics:
            points, pair = found.setdefault(each.rubric.name, []), pairs.get(each.rubric.name)
            for earlier in reversed(list(earlier_judgings(results, each))):
                points.append(_point(earlier, points))
            since = {"change": pair and pair.change, "previous": previous and previous.name}
            point = replace(_point(each, points), replaced=False, **since)  # type: ignore[arg-type]
            points.append(
                replace(point, average=four_week_average(results, each.rubric), drift=list(drifts(results, each)))
            )
    return found


def history_summary(found: dict[str, list[Point]]) -> History:
    return History(rubrics={name: [each.summary() for each in points] for name, points in found.items()})


def _point(results: RubricResults, before: list[Point]) -> Point:
    """As for a score that has since been replaced."""
    run_index, judged, own = results.verdict_table.run_index, results.jury_score(), results.score()
    measure = measure_of(results)
    breaks = [aspect for aspect, value in measure.items() if before and before[-1].measure[aspect] != value]
    if "question" in breaks:  # Judges are told the question, so their versions always change with it.
        breaks = [each for each in breaks if each != "judges"]
    scores = judged if judged.may_lead else None, own if own.corrected else None
    return Point(run_index.run, run_index.state, results.rubric, *scores, measure, breaks)


def trends(points: list[Point], kind: Literal["judged", "corrected"]) -> list[list[tuple[int, Score]]]:
    """The scores of that kind, each with its place among the points, in stretches that one line may join.

    A change of judges does not break the corrected scores. Scores on another scale than the last are left out.
    """
    stretches: list[list[tuple[int, Score]]] = [[]]
    for at, point in enumerate(points):
        if any(kind == "judged" or each != "judges" for each in point.breaks):
            stretches.append([])
        if (score := getattr(point, kind)) and point.rubric.scale == points[-1].rubric.scale:
            stretches[-1].append((at, score))
    return list(filter(None, stretches))
