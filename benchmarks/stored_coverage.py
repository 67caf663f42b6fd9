"""How often the corrected score's interval holds the truth, measured on stored runs with failed rows.

    python benchmarks/stored_coverage.py --data DIR

DIR holds juries/*.csv: public tasks with people's ratings beside model judges' recorded ones. Each trial stores a run
of rows drawn from a task, labels its random sample, and reads the score with the function that every front door calls.
"""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from juries import Task, load_tasks

from jurybox.calls.usage import Usage
from jurybox.errors import Cause
from jurybox.project.project import Project, open_project
from jurybox.records import Answer, Case, Failure, Verdict
from jurybox.results.labelled_run import LabelledRuns
from jurybox.results.labels import new_label
from jurybox.results.verdict_table import verdict_table_of
from jurybox.spec.rubrics import CANNOT_JUDGE
from jurybox.store.rows.trials import Answered, Judged
from jurybox.store.runs import Pins
from jurybox.store.server.projects import find_or_add_project

CASES, SIZES, MOST_JUDGES = 200, (20, 50, 100), 3
FAILED = Failure(Cause.SERVER, "Down.")
# The chance that a row fails at each step, if people would pass it and if they would not. Failing only where the
# answer is bad is the worst case: the score of what is left is then too high.
WAYS = {
    "2% fail at random": (0.02, 0.02),
    "10% of bad answers fail": (0, 0.1),
}


def store_run(project: Project, task: Task, chances: tuple[float, float], random: np.random.Generator) -> list:
    """Returns the label that a reviewer would give each row."""
    (rubric,), rows = project.spec.rubrics, random.integers(len(task.labels), size=CASES)
    truth, scores = task.labels[rows], task.scores[rows][:, :MOST_JUDGES]

    def fails() -> np.ndarray:
        return random.random(CASES) < np.where(truth >= 0.5, *chances)

    def outcome(score: float) -> str | float:
        return float(score) if rubric.scale else "pass" if score >= 0.5 else "fail"

    versions = {name: name for name in project.spec.judges}
    cases = [Case(str(n), f"Question {n}") for n in range(CASES)]
    run = project.runs.create(Pins(project.spec, "", 1, [], {rubric.name: versions}), {"main": cases})
    trials = project.rows.load(run)
    answers = (FAILED if failed else Answer("An answer.") for failed in fails())
    project.rows.add_answers([Answered(*pair, Usage()) for pair in zip(trials, answers, strict=True)])
    for name, column in zip(versions, scores.T, strict=False):
        version = project.rows.judge_version_id(name, {})
        said = (
            FAILED if failed or np.isnan(score) else Verdict(outcome(score), "")
            for score, failed in zip(column, fails(), strict=True)
        )
        judged = (Judged(trial, version, "", each, Usage()) for trial, each in zip(trials, said, strict=True))
        project.rows.add_verdicts([each for each in judged if each.trial.answer])
    return [CANNOT_JUDGE if unsure else outcome(score) for score, unsure in zip(truth, fails(), strict=True)]


def measure(kind: str, task: Task, way: str, times: int) -> list[dict]:
    random, found = np.random.default_rng(0), []
    outcomes = {"scale": [0, 1]} if kind == "mean rating" else {}
    judges = {f"judge {n}": "openai:recorded" for n in range(MOST_JUDGES)}
    spec = {"name": "coverage", "judges": judges, "rubrics": [{"name": "good", "criteria": "Is it good?", **outcomes}]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "jurybox.yaml").write_text(json.dumps(spec))
        with open_project(Path(folder)) as first:
            for trial in range(times):
                # A project of its own, so that no label or trust carries over from another trial.
                id = find_or_add_project(first.database, str(trial))
                project = Project(first.spec_file, first.spec, first.database, id)
                opinions, run, labelled = store_run(project, task, WAYS[way], random), project.find_run(), 0
                run_index = project.run_indexes.load(run)
                table = verdict_table_of(run_index, project.spec.rubrics[0])
                order = LabelledRuns(project, project.labels.load(), run_index).draw(run.number).positions
                for size in SIZES:
                    drawn = (at for at in order[labelled:size] if run_index.entries[at].answer)
                    project.labels.add([new_label(table, at, "people", opinions[at], "sample", True) for at in drawn])
                    runs, labelled = LabelledRuns(project, project.labels.load(), run_index), size
                    score = runs.labelled(run.number, table.rubric).estimate(list(judges), margin=0.05)
                    covers = score.low <= task.labels.mean() <= score.high
                    cell = {"kind": kind, "way": way, "task": task.name, "labels": size}
                    found.append({**cell, "covers": covers, "width": score.high - score.low})
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--times", type=int, default=1_000, help="trials for each task, way and size")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    tasks = load_tasks(options.data)
    kinds = {"pass rate": tasks["pass rate, from verdicts"], "mean rating": tasks["mean rating"]}
    with ProcessPoolExecutor(options.processes) as pool:
        for kind, way in product(kinds, WAYS):
            jobs = [pool.submit(measure, kind, task, way, options.times) for task in kinds[kind]]
            trials = pd.DataFrame(row for job in jobs for row in job.result())
            cells = trials.groupby(["task", "labels"])["covers"].mean()
            width = trials[trials["labels"] == 50]["width"].mean()
            print(
                f"{kind}, {way}: covers {cells.mean():.1%}, at worst {cells.min():.1%} {cells.idxmin()}. "
                f"Width at 50 labels: {width:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
