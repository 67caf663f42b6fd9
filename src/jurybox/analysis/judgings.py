"""What changed in how a rubric was measured, and the scores that a run had before it was judged again."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from jurybox.analysis.pairing import cases_of
from jurybox.results.labelled_run import LabelledRuns
from jurybox.results.run_results import Results, RubricResults, rubric_results
from jurybox.spec.project import MAIN_SET

Aspect = Literal["question", "passing", "judges", "cases"]


def measure_of(results: RubricResults) -> dict[Aspect, object]:
    """Two scores measure the same thing only if all of these are equal."""
    table = results.verdict_table
    return {
        "question": results.rubric.version,
        "passing": results.rubric.passing_labels,
        "judges": {table.versions[name] for name in results.voters},
        # Every sample of traffic has other cases, and still measures the same thing.
        "cases": "traffic" if table.run_index.run.traffic else hash(frozenset(cases_of(table.run_index, MAIN_SET))),
    }


def earlier_judgings(run: Results, results: RubricResults) -> Iterator[RubricResults]:
    """The rubric's results under each of the run's earlier judges and wordings that gave a score, the latest first."""
    name, run_index = results.rubric.name, run.run_index
    later = run.run.pins.judging(name)
    for pins in run.project.runs.history(run.run):
        if pins.judging(name) in (None, later):
            continue
        later = pins.judging(name)
        then = replace(run_index, run=replace(run.run, pins=pins), cache={})
        labelled_runs = LabelledRuns(run.project, run.labelled_runs.record, then)
        found = rubric_results(labelled_runs, run.run.number, pins.spec.rubric(name))
        if found.score().value is not None and measure_of(found) != measure_of(results):
            yield found
