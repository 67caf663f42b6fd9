"""Measure the corrected score and the rule for trust, by replaying public labels and judges' recorded ratings.

The comparison needs ppi_py, which Jurybox does not depend on: pip install ppi-python
"""

import argparse
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from juries import Task, load_tasks
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

import jurybox
from jurybox.stats.intervals import wilson

ROWS, SIZES = 1_000, (20, 50, 100)
Drawn = tuple[np.ndarray, np.ndarray, np.ndarray | None, float]
"""Scores, labels, groups and the truth. The rows are in random order, so the first are the sample."""
Draw = Callable[[Task, np.random.Generator], Drawn]


def plain(task: Task, random: np.random.Generator) -> Drawn:
    rows = random.integers(len(task.labels), size=ROWS)
    return task.scores[rows], task.labels[rows], None, task.labels.mean()


def mostly_passing(task: Task, random: np.random.Generator) -> Drawn:
    passed = task.labels == 1
    rows = random.choice(len(passed), ROWS, p=np.where(passed, 0.95 / passed.sum(), 0.05 / (~passed).sum()))
    return task.scores[rows], task.labels[rows], None, 0.95


def in_fives(task: Task, random: np.random.Generator) -> Drawn:
    """Five copies of a row, each with a one in twenty chance of being another row."""
    groups = random.permutation(ROWS) // 5
    rows = random.integers(len(task.labels), size=ROWS // 5)[groups]
    rows = np.where(random.random(ROWS) < 0.05, random.integers(len(task.labels), size=ROWS), rows)
    return task.scores[rows], task.labels[rows], groups, task.labels.mean()


def with_noise_judges(task: Task, random: np.random.Generator) -> Drawn:
    scores, *rest = plain(task, random)
    return random.permuted(scores, axis=0), *rest


def replay(task: Task, draw: Draw, size: int, times: int) -> dict[str, float]:
    random, trials = np.random.default_rng(size), []
    for _ in range(times):
        scores, labels, groups, truth = draw(task, random)
        found = jurybox.estimate(scores, np.where(np.arange(ROWS) < size, labels, np.nan), groups)
        alone = wilson(labels[:size].mean(), size)
        trial = {
            "covers": found.low <= truth <= found.high,
            "error": abs(found.value - truth),
            "width": found.high - found.low,
            "wilson width": alone.high - alone.low,
        }
        if draw is plain:
            mean = pd.DataFrame(scores).mean(axis=1).fillna(np.nanmean(scores)).to_numpy()
            given = labels[:size], mean[:size], mean[size:]
            low, high = np.ravel(ppi_mean_ci(*given, alpha=0.05))
            trial["ppi covers"] = low <= truth <= high
            trial["ppi error"] = abs(np.ravel(ppi_mean_pointestimate(*given))[0] - truth)
            trial["jury error"] = abs(mean.mean() - truth)
        trials.append(trial)
    return {"task": task.name, "labels": size, **pd.DataFrame(trials).mean()}


def measure_scores(data: Path, times: int) -> None:
    for way, tasks in load_tasks(data).items():
        print(f"\n{way}")
        for draw in (plain, mostly_passing, in_fives, with_noise_judges):
            if draw is mostly_passing and way == "mean rating":
                continue
            cells = pd.DataFrame(replay(task, draw, size, times) for task, size in product(tasks, SIZES))
            at_50 = cells[cells["labels"] == 50].mean(numeric_only=True)
            print(
                f"  {draw.__name__:18} covers {cells['covers'].mean():.1%}, at worst {cells['covers'].min():.1%}. "
                f"At 50 labels: error {at_50['error']:.4f}, width {at_50['width'] / at_50['wilson width']:.3f} "
                "of Wilson's",
                flush=True,
            )
            if draw is plain:
                print(
                    f"  {'ppi_py':18} covers {cells['ppi covers'].mean():.1%}, at worst "
                    f"{cells['ppi covers'].min():.1%}. At 50 labels: error {at_50['ppi error']:.4f}. "
                    f"The judges' mean alone: error {at_50['jury error']:.4f}"
                )


def measure_trust(times: int) -> None:
    judges = {"guesses": (0.5, 0.5), "always passes": (1, 0), "good": (0.93, 0.85)}
    print("\nshare of trials in which the judge is trusted, with 1, 10, 20 and 50 labels")
    for (name, (sensitivity, specificity)), rate in product(judges.items(), (0.5, 0.85)):
        random, shares = np.random.default_rng(0), []
        for size in (1, 10, 20, 50):
            labels = random.random((times, size)) < rate
            verdicts = random.random((times, size)) < np.where(labels, sensitivity, 1 - specificity)
            statuses = [jurybox.reliability(*pair).status for pair in zip(verdicts, labels, strict=True)]
            shares.append(f"{statuses.count('trusted') / times:6.1%}")
        print(f"  {name:14} at a pass rate of {rate:.0%}: {' '.join(shares)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--times", type=int, default=1_000)
    arguments = parser.parse_args()
    measure_trust(arguments.times)
    measure_scores(arguments.data, arguments.times)
