"""The table of several runs, and what it shows."""

from collections.abc import Iterator, Mapping

from jurybox.analysis.schema import RankedRun, Ranking
from jurybox.report.wording.numbers import dollars, score_text, seconds
from jurybox.spec.rubrics import Rubric
from jurybox.text import titled

_MARKS = {"best": " highest", "tied": "", "worse": " worse", "unknown": " not compared"}


def ranking_table(ranking: Ranking, rubrics: Mapping[str, Rubric]) -> tuple[list[str], list[list[str]]]:
    """The columns, and a row for each run."""
    rows = [
        [
            _title(run),
            *(
                score_text(rubrics[name], each.score) + _MARKS[_standing(ranking, run, name)]
                for name, each in run.rubrics.items()
            ),
            "–" if run.target_cost is None else dollars(run.target_cost),
            "–" if run.median_latency is None else seconds(run.median_latency),
        ]
        for run in ranking.runs
    ]
    return ["Run", *map(titled, ranking.runs[0].rubrics), "Cost of answers", "Median time"], rows


def ranking_lines(ranking: Ranking, rubrics: Mapping[str, Rubric]) -> Iterator[str]:
    """For each rubric, which run scores highest, and which cannot be told from it."""
    for name, first in ranking.runs[0].rubrics.items():
        best, tied, worse = (
            [_title(run) for run in ranking.runs if _standing(ranking, run, name) == standing]
            for standing in ("best", "tied", "worse")
        )
        whose = "" if rubrics[name].match else " with your reviewers" if first.score.corrected else " with the judges"
        values = {run.rubrics[name].score.value for run in ranking.runs}
        verb = "scores highest" if len(best) == 1 else "share the highest score"
        lead = "Every run has the same score" if len(values) == 1 else f"{', '.join(best)} {verb}"
        parts = [f"{lead}{whose}." if best else "No run has a score."]
        if tied and len(values) > 1:
            parts.append(f"{', '.join(tied)} may be just as good.")
        if worse:
            parts.append(f"Clearly worse: {', '.join(worse)}.")
        yield f"{titled(name)}: {' '.join(parts)}"


def ranking_warnings(ranking: Ranking) -> Iterator[str]:
    """What changes the table's meaning, and so is never folded away."""
    if unfinished := ", ".join(_title(run) for run in ranking.runs if not run.complete):
        yield f"Some answers or verdicts are missing in: {unfinished}. The ranges allow for them."
    for name in dict.fromkeys(
        name for run in ranking.runs for name, each in run.rubrics.items() if each.best_refuses_more
    ):
        yield f"The run with the highest {name} has more answers with no claims. Check that it was right to refuse."
    yield from ranking.notes


def ranking_caveats(ranking: Ranking, rubrics: Mapping[str, Rubric]) -> Iterator[str]:
    yield (
        f"“Clearly worse” allows for there being {len(ranking.runs)} runs. The highest of several scores is usually "
        "a little lucky, so test your choice on new cases."
    )
    if any(not (each.score.corrected or rubrics[name].match) for name, each in ranking.runs[0].rubrics.items()):
        yield "To rank the runs as your reviewers would, label the sample of every one."


def _standing(ranking: Ranking, run: RankedRun, rubric: str) -> str:
    """The others are compared with one best run, but a run with the very same score shares its place."""
    own, every = run.rubrics[rubric], (each.rubrics[rubric] for each in ranking.runs)
    best = [(each.score.value, each.score.failed) for each in every if each.standing == "best"]
    return "best" if own.standing == "tied" and (own.score.value, own.score.failed) in best else own.standing


def _title(run: RankedRun) -> str:
    return f"{run.name} (run {run.run})" if run.name else f"Run {run.run}"
