"""Consistency and the corrected score on an agent's real conversations, and how often their intervals hold the truth.

    python benchmarks/agents.py --data DIR

DIR holds agents/airline.jsonl: 50 tasks of tau-bench (sierra-research/tau-bench, MIT), each tried four times by a
GPT-4o agent. `reward` is the benchmark's own check of the final database. No model is called.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from jurybox.analysis.consistency import consistency_of
from jurybox.calls.usage import Usage
from jurybox.project.project import Project, open_project
from jurybox.records import Answer, Case, Verdict
from jurybox.results.labels import new_label
from jurybox.results.run_results import RubricResults, load_results
from jurybox.review.origins import random_set
from jurybox.stats.consistency import all_pass, any_pass
from jurybox.store.rows.trials import Answered, Judged
from jurybox.store.runs import Pins
from jurybox.store.server.projects import find_or_add_project

PUBLISHED = [0.420, 0.273, 0.220, 0.200]
LABELS, LEAST_COVERAGE = 50, 0.93
SAMPLE, SCATTERED = "the usual sample: one try of each task", "50 tries drawn from all 200"


def through_the_commands(folder: Path, file: Path) -> dict:
    """Run the file as it is, and take its rewards as labels. Gives the results for `solved`."""
    spec = {"name": "airline", "cases": str(file), "rubrics": ["solved"]}
    (folder / "jurybox.yaml").write_text(json.dumps(spec | {"judges": {"calls": {"tool_calls": "expected_tools"}}}))
    for command in (["run"], ["label", str(file), "--column", "solved=reward", "--reviewer", "tau-bench"]):
        done = subprocess.run(
            [sys.executable, "-m", "jurybox", *command, "--json"], cwd=folder, stdout=subprocess.PIPE, check=True
        )
    return json.loads(done.stdout)["rubrics"]["solved"]


def stored_run(project: Project, verdicts: np.ndarray) -> RubricResults:
    """A run with a case for each row of the check's verdicts, and a repeat for each column."""
    cases = [Case(str(n), f"Task {n}") for n in range(len(verdicts))]
    pins = Pins(project.spec, "", verdicts.shape[1], [], {"solved": {"calls": "calls"}})
    run = project.runs.create(pins, {"main": cases})
    trials, version = project.rows.load(run), project.rows.judge_version_id("calls", {})
    project.rows.add_answers([Answered(each, Answer(f"Try {each.repeat}"), Usage()) for each in trials])
    said = (Verdict(str(verdicts[int(each.case.id), each.repeat - 1]), "") for each in trials)
    project.rows.add_verdicts([Judged(each, version, "", one, Usage()) for each, one in zip(trials, said, strict=True)])
    return load_results(project, run).of("solved")


def with_labels(project: Project, run: RubricResults, rewards: np.ndarray, positions: list[int]) -> RubricResults:
    """The run's results as they would be with these rows as a random set of labels."""
    table, record = run.verdict_table, project.labels.load()
    entries = table.run_index.entries
    labels = [
        new_label(table, at, "tau-bench", rewards[int(entries[at].key), entries[at].repeat - 1], "sample", True)
        for at in positions
    ]
    record = replace(record, labels=labels, random_sets=[random_set(run, positions)])
    return load_results(project, table.run_index.run, record=record).of("solved")


def resampled(first: Project, times: int) -> Iterator[tuple[str, bool, float]]:
    """Draw the tasks with replacement and shuffle each one's tries. Yields a figure, if it covers, and its width."""
    real, random = load_results(first, first.find_run()).of("solved"), np.random.default_rng(0)
    shape = -1, real.verdict_table.run_index.run.pins.repeats
    verdicts = np.array(list(real.verdict_table.outcomes["calls"]), object).reshape(shape)
    rewards = np.array([real.labelled.measured[at] for at in range(verdicts.size)], object).reshape(shape)
    truth, true_by_k = real.score().value, consistency_of(real)[0]
    for trial in range(times):
        # A project of its own, so that nothing carries over from another trial.
        project = Project(first.spec_file, first.spec, first.database, find_or_add_project(first.database, str(trial)))
        tasks = random.integers(len(verdicts), size=len(verdicts))[:, None]
        order = random.permuted(np.indices(verdicts.shape)[1], axis=1)
        run, drawn = stored_run(project, verdicts[tasks, order]), rewards[tasks, order]
        index = run.verdict_table.run_index
        anywhere = random.choice(verdicts.size, LABELS, replace=False).tolist()
        for way, positions in ((SAMPLE, index.ranked[:LABELS]), (SCATTERED, anywhere)):
            score = with_labels(project, run, drawn, positions).score()
            assert score.corrected and score.labels == LABELS
            yield way, score.low <= truth <= score.high, score.high - score.low
        for size in (20, 50):
            by_k = consistency_of(with_labels(project, run, drawn, index.every_repeat(size)))[0]
            for found, true in zip(by_k, true_by_k, strict=True):
                assert found.corrected and found.cases == size
                for name, field in (("pass^", "all_pass"), ("pass@", "any_pass")):
                    low, high = (getattr(found, f"{field}_{end}") for end in ("low", "high"))
                    yield f"{name}{found.k}, {size} tasks labelled", low <= getattr(true, field) <= high, high - low


def simulated(times: int) -> Iterator[tuple[str, float, float]]:
    """Each case has its own chance of passing. Yields a condition, and its mean and its worst coverage."""
    chances = {"mixed": (1, 1), "mostly passing": (9, 1), "all or nothing": (0.2, 0.2), "alike": (70, 30)}
    for condition in ("independent cases", "groups of five", "10% of failing tries have no outcome"):
        random, cells = np.random.default_rng(0), []
        for (a, b), cases in product(chances.values(), (10, 50, 200)):
            steps, together = np.arange(4), 5 if condition == "groups of five" else 1
            truth = [*np.cumprod((a + steps) / (a + b + steps)), *1 - np.cumprod((b + steps) / (a + b + steps))]
            codes, covered = np.arange(cases) // together, []
            for _ in range(times):
                tries = (random.random((cases, 4)) < random.beta(a, b, cases)[codes, None]).astype(float)
                if "no outcome" in condition:
                    tries[(tries == 0) & (random.random(tries.shape) < 0.1)] = np.nan
                found = zip([*all_pass(tries, codes), *any_pass(tries, codes)], truth, strict=True)
                covered.append([bool(each and each.low <= true <= each.high) for each, true in found])
            cells += list(np.mean(covered, axis=0))
        yield condition, float(np.mean(cells)), min(cells)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--times", type=int, default=2_000, help="resampled runs, and twice the simulated ones")
    options, trials = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        solved = through_the_commands(Path(folder), (options.data / "agents/airline.jsonl").resolve())
        found, judge = [round(each["all_pass"], 3) for each in solved["consistency"]], solved["judges"]["calls"]
        print(f"pass^1 to pass^4: {found}. Published: {PUBLISHED}")
        print(f"The tool check passes {judge['score']:.1%}, with macro-F1 {judge['f1']:.2f}: {judge['counts']}")
        with open_project(Path(folder)) as project:
            for figure, *outcome in resampled(project, options.times):
                trials[figure].append(outcome)
    means = {figure: np.mean(outcomes, axis=0) for figure, outcomes in trials.items()}
    for figure, (coverage, width) in means.items():
        print(f"{figure}: covers {coverage:.1%}, width {width:.3f}", flush=True)
    for condition, mean, worst in simulated(options.times // 2):
        print(f"Simulated pass^k and pass@k, {condition}: covers {mean:.1%}, at worst {worst:.1%}", flush=True)
    return int(found != PUBLISHED or means[SAMPLE][0] < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
