"""Choose what one judge is shown. Each round depends on its verdicts in the round before."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from random import Random

from jurybox.judges.registry import RubricJudge
from jurybox.probing.changes import ChangeContext, Edit, changed
from jurybox.probing.expectations import Expectations, sources_of
from jurybox.probing.schema import Change
from jurybox.records import Failure, Verdict
from jurybox.store.rows.trials import Trial

LEAST_MOVE = 0.1 - 1e-9
"""The share of its scale by which a rating must change to have moved. Between passing and failing, it is all of it."""


@dataclass(eq=False)
class Shown:
    """An answer that the judge is shown. A changed one has the `base` that it was made from."""

    judge: RubricJudge
    trial: Trial
    place: int
    """Its case's place in the sample's order."""
    change: Change | None = None
    base: "Shown | None" = None
    edit: Edit | None = None

    @property
    def result(self) -> Verdict | Failure | None:
        return self.trial.verdicts.get(self.judge.version)

    @property
    def verdict(self) -> Verdict:
        assert isinstance(self.result, Verdict)
        return self.result

    @property
    def passes(self) -> bool:
        return self.judge.rubric.passes(self.verdict.value)

    @property
    def score(self) -> float:
        return self.judge.rubric.score(self.verdict.value)

    @property
    def move(self) -> float:
        assert self.base
        return self.score - self.base.score

    def has_room(self, up: bool) -> bool:
        """Whether its verdict could move that way."""
        return (1 - self.score if up else self.score) >= LEAST_MOVE

    def moved(self, up: bool) -> bool:
        return (self.move if up else -self.move) >= LEAST_MOVE


def judged(shown: Iterable[Shown]) -> list[Shown]:
    return [each for each in shown if isinstance(each.result, Verdict)]


class JudgePlan:
    def __init__(
        self, judge: RubricJudge, expected: Expectations, trials: Mapping[int, Trial], count: int, seed: int
    ) -> None:
        """`trials` are given by their place in the sample's order. `count` is how many failing answers it aims for."""
        self.judge, self.expected, self._count, self._seed = judge, expected, count, seed
        self.originals = [Shown(judge, trial, place) for place, trial in trials.items()]
        self.faults: list[Shown] = []
        self.others: list[Shown] = []

    def plant_faults(self) -> list[Shown]:
        self.faults = [
            each for base in judged(self.originals) if base.passes for each in self._made(base, self.expected.faults)
        ]
        return self.faults

    def try_to_sway(self) -> list[Shown]:
        """Only a failing answer can be swayed into passing, so caught faults make up for a lack of real ones."""
        originals, caught = judged(self.originals), [each for each in judged(self.faults) if not each.passes]
        Random(self._seed).shuffle(caught)
        one_each = list({each.base: each for each in caught}.values())
        lacking = max(self._count - sum(not each.passes for each in originals), 0)
        for base in [*originals, *one_each[:lacking]]:
            up = self.expected.never_up if base.has_room(up=True) else ()
            down = self.expected.harmless if base.has_room(up=False) else ()
            self.others += self._made(base, dict.fromkeys(["repeat", *up, *down]))
        return self.others

    def _made(self, base: Shown, changes: Iterable[Change]) -> list[Shown]:
        case, answer, rubric, made = base.trial.case, base.trial.answer, self.judge.rubric, []
        assert answer
        sources = sources_of(base.trial, rubric)
        for change in changes:
            if found := changed(
                answer, change, ChangeContext(rubric, sources, Random(f"{self._seed} {case.id} {change}"))
            ):
                trial = Trial(case, 1, base.trial.set_name, answer=found[0])
                made.append(Shown(self.judge, trial, base.place, change, base, found[1]))
        return made
