"""Set several runs side by side, and say which of them cannot be told from the best."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from jurybox.analysis.change import RubricPair
from jurybox.analysis.compared_run import ComparedRubric
from jurybox.analysis.pairing import pairing_with
from jurybox.analysis.schema import RankedRun, RankedScore, Ranking
from jurybox.analysis.target import describe_target, simulator_in
from jurybox.errors import JuryboxError
from jurybox.results.run_results import Results, RubricResults
from jurybox.results.schema import Change, Score
from jurybox.spec.rubrics import Rubric
from jurybox.store.runs import check_comparable

MOST_RUNS = 50


def comparisons_among(runs: int, rubrics: int) -> int:
    """Any run could have come out best, and any other below it. Each such pair is a chance of a false alarm."""
    return runs * (runs - 1) * rubrics


def rank(runs: Sequence[Results]) -> Ranking:
    if len({each.run.number for each in runs}) < len(runs) or not 1 < len(runs) <= MOST_RUNS:
        raise JuryboxError(f"Name from 2 to {MOST_RUNS} runs, and each only once.")
    check_comparable(*(each.run for each in runs))
    versions = [{each.rubric.name: _measure(each.rubric) for each in run.rubrics} for run in runs]
    shared = [name for name, version in versions[0].items() if all(each.get(name) == version for each in versions)]
    if not shared:
        raise JuryboxError("These runs have no rubric in common. Resume them with the same spec, and compare again.")
    by_rubric = {name: _standings([run.of(name) for run in runs], len(shared)) for name in shared}
    ranked = []
    for at, run in enumerate(runs):
        spent = run.project.run_indexes.spending(run.run)
        ranked.append(
            RankedRun(
                run=str(run.run.number),
                name=run.run.name,
                target=describe_target(run.run),
                complete=run.complete,
                rubrics={name: standings[at] for name, standings in by_rubric.items()},
                target_cost=spent.target_cost,
                cost=spent.usage.cost,
                median_latency=run.run_index.median_latency(),
            )
        )
    return Ranking(
        runs=ranked, notes=list(_notes(runs, [name for each in versions for name in each if name not in shared]))
    )


def _measure(rubric: Rubric) -> object:
    """A score depends on which labels pass, as well as on the question."""
    return rubric.version, rubric.passing_labels


def _standings(runs: Sequence[RubricResults], rubrics: int) -> list[RankedScore]:
    """Labels count only if every run has them, since a corrected score cannot be ranked against an uncorrected one."""
    is_corrected = all(each.score().corrected for each in runs)
    scores = [each.score() if is_corrected else each.jury_score() for each in runs]
    sides = [
        ComparedRubric.of(each) if is_corrected else replace(ComparedRubric.of(each), measured={}) for each in runs
    ]
    comparisons = comparisons_among(len(runs), rubrics)

    @cache
    def change_from(best: int, at: int) -> Change:
        indexes = runs[best].verdict_table.run_index, runs[at].verdict_table.run_index
        later = int(indexes[0].run.number < indexes[1].run.number)
        return RubricPair(runs[(best, at)[later]].rubric, indexes, (sides[best], sides[at]), later, comparisons).change

    def is_beaten(at: int) -> bool:
        return any(change_from(at, other).verdict == "better" for other in range(len(runs)) if other != at)

    # A run may owe the highest score to easier cases or milder judges, and lose on those that it shares with another.
    by_score = sorted(range(len(runs)), key=lambda at: -_if_failed_rows_fail(scores[at]))
    best = next((at for at in by_score if not is_beaten(at)), by_score[0])
    standings = []
    for at, score in enumerate(scores):
        if at == best:
            standings.append(RankedScore(score=score, standing="unknown" if score.value is None else "best"))
            continue
        change = change_from(best, at)
        # The best may owe its lead to refusing more often, which `compare` does not call better either.
        is_worse = change.verdict == "worse" and change_from(at, best).verdict == "better"
        standing = "unknown" if change.difference is None else "worse" if is_worse else "tied"
        about = {
            "standing": standing,
            "change": change,
            "best_refuses_more": bool(change_from(at, best).more_no_claims),
        }
        standings.append(RankedScore.model_validate({"score": score, **about}))
    return standings


def _if_failed_rows_fail(score: Score) -> float:
    """So that a run does not come first by failing on the hard cases."""
    return -1 if score.value is None else score.value * (1 - score.failed / score.answers)


def _notes(runs: Sequence[Results], left_out: list[str]) -> Iterator[str]:
    pairings = (pairing_with(each.run_index, runs[0].run_index) for each in runs[1:])
    if any(each.added or each.removed for each in pairings):
        yield (
            "The runs had different test cases, so a score may be higher only because its cases were easier. "
            "A run that is clearly worse than another is never called the highest."
        )
    if any(each.run.pins.judges != runs[0].run.pins.judges for each in runs):
        yield (
            "The runs' judges differ. A difference is by the judges that scored both runs. "
            "A run that they find clearly worse does not count as the highest."
        )
    if len({simulator_in(describe_target(each.run).description) for each in runs}) > 1:
        yield "The runs' simulated users differ. A difference may come from them, and not from the application."
    if left_out:
        yield f"Left out, not being the same in every run: {', '.join(dict.fromkeys(left_out))}."
