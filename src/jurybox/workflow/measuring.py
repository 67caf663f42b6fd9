"""Set a project's labels against its runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from jurybox.spec.project import MAIN_SET
from jurybox.spec.rubrics import Rubric
from jurybox.store.labels import LabelRecord
from jurybox.store.outlines import Outline
from jurybox.workflow.correction import Corrected, Part, correct, part_of
from jurybox.workflow.exposure import tuned_on
from jurybox.workflow.memo import remembered
from jurybox.workflow.project import Project
from jurybox.workflow.reviews import Review, find_reviews
from jurybox.workflow.sample import Sample, find_sample
from jurybox.workflow.tally import Tally, tally_of

_BEYOND_CHANCE = 4
"""Standard errors."""


@dataclass(frozen=True)
class Labelled:
    """One run on one rubric, with the labels that hold for it."""

    tally: Tally
    reviews: dict[int, Review]
    sample: Sample
    predictors: Tally
    """The verdicts that help the corrected score: the run's own, but for judges that were tuned on its labels."""
    is_leftover: bool
    """All of its labels come from other runs, and end where an answer changed. They would show no change."""

    @cached_property
    def scores(self) -> dict[int, float | None]:
        """The measured rows' labels, from 0 to 1. None is `cannot judge`."""
        votes = {position: self.reviews[position].measured for position in self.sample.measured}
        return {position: vote.score if vote else None for position, vote in votes.items()}

    @property
    def usable(self) -> int:
        return sum(score is not None for score in self.scores.values())

    @property
    def looks_chosen(self) -> bool:
        """Whether the judges see the rows that were declared random as unlike the rest, far beyond chance."""
        if not self.sample.vouched:
            return False
        votes = self.tally.votes(list(self.tally.versions))
        every, drawn = (
            np.array([vote.score for position in positions if (vote := votes[position])])
            for positions in (self.tally.outline.sets[MAIN_SET], self.sample.measured)
        )
        if not 0 < len(drawn) < len(every):
            return False
        error = every.std() * np.sqrt(1 / len(drawn) - 1 / len(every))
        return bool(abs(drawn.mean() - every.mean()) > _BEYOND_CHANCE * error + 1e-9)

    @cached_property
    def corrected(self) -> Corrected | None:
        return correct(_main_part(self.predictors), self.scores) if self.scores else None


@remembered
def _main_part(tally: Tally) -> Part:
    return part_of(tally, tally.outline.sets[MAIN_SET])


class Measurer:
    """Holds one reading of the labels, and each run that has been needed."""

    def __init__(self, project: Project, record: LabelRecord, *known: Outline) -> None:
        self.project = project
        self.record = record
        self._outlines = {each.run.number: each for each in known}
        self.cycles = cache(project.tunings.load)

    def outline(self, number: int) -> Outline:
        if number not in self._outlines:
            self._outlines[number] = self.project.outlines.load(self.project.runs.get(number))
        return self._outlines[number]

    def labelled(self, number: int, rubric: Rubric) -> Labelled:
        outline = self.outline(number)
        reviews = find_reviews(outline, rubric, self.record.labels)
        sample = (
            Sample([], [], [], [], [])
            if rubric.match
            else find_sample(outline, rubric.name, reviews, self.record, self.outline)
        )
        predictors = tally_of(outline, rubric, self._untuned(outline, rubric, sample))
        return Labelled(
            tally_of(outline, rubric), reviews, sample, predictors, self._is_leftover(outline, rubric, reviews, sample)
        )

    def _is_leftover(self, outline: Outline, rubric: Rubric, reviews: dict[int, Review], sample: Sample) -> bool:
        given_in = {label.run for position in sample.measured for label in reviews[position].sampled}
        if not (given_in and sample.unlabelled) or outline.run.number in given_in:
            return False
        gap = (rubric.name, outline.entries[sample.unlabelled[0]].key)
        return any((each.rubric, each.key) == gap and each.run in given_in for each in self.record.labels)

    def _untuned(self, outline: Outline, rubric: Rubric, sample: Sample) -> dict[str, str]:
        """Each judge's latest version in the run that was not tuned on the measured answers, if it has one."""
        current, cycles = outline.run.pins.judges.get(rubric.name, {}), self.cycles(rubric.name)
        if not cycles:
            return current
        measured, versions = {outline.entries[at].subject for at in sample.measured}, dict[str, str]()
        for pins in (outline.run.pins, *self.project.runs.history(outline.run)):
            then = next((each for each in pins.spec.rubrics if each.name == rubric.name), None)
            for name, version in pins.judges.get(rubric.name, {}).items():
                wanted = then and then.version == rubric.version and name in current and name not in versions
                if then and wanted and measured.isdisjoint(tuned_on(cycles, then, pins.spec.judges[name])):
                    versions[name] = version
        return {name: versions[name] for name in current if name in versions}

    def labelled_before(self, number: int, rubric: Rubric) -> Iterator[Labelled]:
        """The earlier runs in which the rubric's sample was labelled, the latest first."""
        question = (rubric.name, rubric.version, "sample")
        given_in = {
            each.run for each in self.record.labels if (each.rubric, each.rubric_version, each.origin) == question
        }
        return (self.labelled(earlier, rubric) for earlier in sorted(given_in, reverse=True) if earlier < number)
