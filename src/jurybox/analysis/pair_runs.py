"""The run that pairs two runs' answers for the pairwise rubrics: making it, finding it and reading its result."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from jurybox.analysis.compare import Comparison, run_title
from jurybox.analysis.compared_run import ComparedRun
from jurybox.analysis.rubric_summary import set_scores
from jurybox.analysis.schema import ComparisonWithPairs, Preference
from jurybox.caching import cached_on_owner
from jurybox.pairs import Pair
from jurybox.progress import Progress
from jurybox.project.project import Project
from jurybox.records import Case, Recorded
from jurybox.results.run_results import Results, RubricResults, load_results
from jurybox.results.schema import Score
from jurybox.runner.run import Options, PairedAnswers, evaluate
from jurybox.spec.project import MAIN_SET
from jurybox.store.runs import Run, Side

_Score = TypeVar("_Score", bound=Score)


class PairRun:
    """The pairs of a comparison. The same run serves both ways round, so its verdicts and labels are needed once."""

    def __init__(self, project: Project, comparison: Comparison) -> None:
        self._project, self._comparison = project, comparison
        self._sides = _side(comparison.runs[0]), _side(comparison.runs[1])
        self.results: Results | None = None
        """None until the judges have been asked."""
        if self.applies and (run := self._find()):
            self.results = load_results(project, run)

    @property
    def applies(self) -> bool:
        return self._is_wanted and not self._lacks

    def judge(self, max_cost: float | None, progress: Progress) -> "PairRun":
        """Get the verdicts that are missing. A new run is made only if there is none with the same pairs."""
        if not self.applies:
            return self
        a, b = self._comparison.runs[:: -1 if self._is_reversed else 1]
        cases = list(_paired_cases(a, b))
        options = Options(max_cost=max_cost, paired=PairedAnswers((_side(a), _side(b)), cases))
        if self.results and _has_pairs(self.results, cases):
            options = Options(max_cost=max_cost, resume=str(self.results.run.number))
        self.results = load_results(self._project, *evaluate(self._project, options, progress))
        return self

    @property
    def complete(self) -> bool:
        return self.results.complete if self.results else not self.applies

    @property
    def preferences(self) -> dict[str, Preference]:
        """By rubric, for the comparison's second run."""
        return _preferences(self.results, self._is_reversed) if self.results else {}

    @property
    def summary(self) -> ComparisonWithPairs:
        """The whole comparison, with the pairwise rubrics among the others."""
        own, notes = self._comparison.summary, list[str]()
        if self._is_wanted and self._lacks:
            notes.append(f"The pairwise rubrics were left out, because they need {self._lacks}.")
        changes = {"rubrics": {**own.rubrics, **self.preferences}, "notes": [*own.notes, *notes]}
        return ComparisonWithPairs(**dict(own) | changes)

    @property
    def _is_wanted(self) -> bool:
        """Whether the spec has a pairwise rubric, and the runs have single answers."""
        holds_pairs = any(each.run_index.run.holds_pairs for each in self._comparison.runs)
        return bool(self._project.spec.pairwise_rubrics) and not holds_pairs

    @property
    def _lacks(self) -> str | None:
        """What the pairwise rubrics need, and these runs do not have."""
        runs, pairing = self._comparison.runs, self._comparison.pairing
        if not any(each.stored for each in runs):
            return "at least one stored run"
        both = zip(pairing.before.answers(), pairing.after.answers(), strict=True)
        is_answered = any(any(old) and any(new) for old, new in both)
        return None if self._comparison.is_paired and is_answered else "answers to the same cases"

    @property
    def _is_reversed(self) -> bool:
        return bool(self.results and self.results.run.sides and self.results.run.sides[0] != self._sides[0])

    def _find(self) -> Run | None:
        """The latest run of these two sides that was asked today's questions."""
        runs, asked = self._project.runs, {(each.name, each.version) for each in self._project.spec.pairwise_rubrics}
        numbers = [number for number, sides in runs.paired().items() if set(sides) == set(self._sides)]
        found = map(runs.get, sorted(numbers, reverse=True))
        return next((run for run in found if {(one.name, one.version) for one in run.pins.spec.rubrics} == asked), None)


@cached_on_owner
def _preferences(results: Results, is_reversed: bool) -> dict[str, Preference]:
    return {each.rubric.name: _preference(each, is_reversed) for each in results.rubrics}


def _preference(results: RubricResults, is_reversed: bool) -> Preference:
    own, table = set_scores(results, MAIN_SET), results.verdict_table
    score, jury, estimate, pairs = own.score, own.jury, own.estimate, own.pairs
    assert pairs
    if is_reversed:
        score, jury, estimate = _for_a(score), _for_a(jury), estimate and _for_a(estimate)
        pairs = pairs.model_copy(update={"a": pairs.b, "b": pairs.a, "a_wins": pairs.b_wins, "b_wins": pairs.a_wins})
    return Preference(
        run=str(table.run_index.run.number),
        complete=table.complete,
        score=score,
        jury=jury,
        jury_score=jury.value,
        estimate=estimate,
        provisional=own.provisional,
        pairs=pairs,
    )


def _side(run: ComparedRun) -> Side:
    if run.stored:
        return Side(run.name, run.stored.run.name or run_title(run.name))
    return Side(f"{run.name} {run.started}", run.name)  # A baseline's file keeps its name when it is replaced.


def _for_a(score: _Score) -> _Score:
    """A's share is what B's leaves, since a tie counts half for each."""
    taken = {"value": score.value, "low": score.high, "high": score.low, "label_mean": score.label_mean}
    return score.model_copy(update={name: None if share is None else 1 - share for name, share in taken.items()})


def _paired_cases(a: ComparedRun, b: ComparedRun) -> Iterator[Case]:
    """The main cases that both runs have, with a pair for each repeat that both have."""
    stored = b.stored or a.stored
    assert stored
    repeats, outputs = min(each.run_index.run.pins.repeats for each in (a, b)), (_outputs(a), _outputs(b))
    firsts = (at for at in stored.run_index.sets[MAIN_SET] if stored.run_index.entries[at].repeat == 1)
    for position, trial in stored.trials(firsts):
        version = stored.run_index.entries[position].case_version
        keys = [(trial.case.id, version, repeat) for repeat in range(1, repeats + 1)]
        if all(keys[0] in each for each in outputs):
            texts = (Pair(outputs[0][key], outputs[1][key]).text for key in keys)
            yield replace(trial.case, recorded=[Recorded(output=text, context=[], pair=True) for text in texts])


def _outputs(run: ComparedRun) -> dict[tuple[str, str, int], str]:
    """By the case's id, its version and the repeat. A missing answer is empty."""
    positions, entries = run.run_index.sets[MAIN_SET], run.run_index.entries
    answers = (
        ((at, trial.answer) for at, trial in run.stored.trials(positions))
        if run.stored
        else ((at, run.answer_at(at).answer) for at in positions)
    )
    return {
        (entries[at].key, entries[at].case_version, entries[at].repeat): answer.text if answer else ""
        for at, answer in answers
    }


def _has_pairs(results: Results, cases: list[Case]) -> bool:
    """It may not, if one of the two runs has been resumed since."""
    trials = results.trials(range(len(results.run_index.entries)))
    return {trial.case.id: trial.case.recorded for _, trial in trials} == {case.id: case.recorded for case in cases}
