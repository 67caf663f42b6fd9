"""Tuning on a table, the selection rules, and the worked example."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy.stats import kendalltau, spearmanr
from sklearn.metrics import cohen_kappa_score, confusion_matrix, mean_absolute_error, mean_squared_error, roc_auc_score
from support import ROOT
from support.labelling import write_sheet
from support.manual import follows
from support.processes import let_replies_be_stored
from support.servers import completion
from support.web import until

from jurybox.alignment.ratings import Ratings
from jurybox.stats.agreement import Metric
from jurybox.tuning.selection import choose_winner, held_out_difference, validate_candidate

EXAMPLE = ROOT / "examples/summeval/run.py"


def rater(request):
    """It rates everything high, unless it is given components."""
    wanted = request.json["response_format"]["json_schema"]["schema"]["properties"]
    if "faults" in wanted:
        parts = [{"name": name, "points": 2, "anchors": [{"points": 2, "meaning": "All."}]} for name in "ab"]
        broken = {"idea": "", "guidance": "Other.", "components": [{"name": "a", "points": -1, "anchors": []}]}
        return completion(
            {"faults": [], "candidates": [broken, {"idea": "Add.", "guidance": "Add up.", "components": parts}]}
        )
    share = (float(re.search(r"worth ([\d.]+)", request.answer)[1]) - 1) / 4
    if "score" in wanted:
        top = float(re.search(r"to (\d+) \(best", request.prompt)[1])
        return completion({"reason": "Fine.", "score": top * (0.8 + share / 5)})
    most = map(float, re.findall(r"(?m)^\d\. .*?, from 0 to (\d+)", request.prompt))
    parts = ({f"reason_{n}": "So.", f"points_{n}": share * each} for n, each in enumerate(most, start=1))
    return completion({key: value for part in parts for key, value in part.items()})


@pytest.mark.slow
@follows("docs/guides/tuning.md#from-a-table")
def test_a_table_a_prompt_and_a_model_give_the_winning_prompt_as_a_file(project, reader):
    rows = [
        {"question": f"Q{n}", "answer": f"It is worth {n % 5 + 1}", "Rating": n % 5 + 1, "old": 5} for n in range(60)
    ]
    write_sheet(project, rows, "rated.csv", delimiter=";")
    advice = project("align", "rated.csv", "--judge", "old", "--human", "rating", "--scale", "1-5").out
    command = reader.take("sh")
    assert re.search("--table .* --model", advice)[0].lower() in command
    project.write("prompt.md", "Rate it.")
    reader.server.respond = rater
    shown = reader.execute(command)
    assert "Better: “draft 1”" in shown
    winner = Path(re.search(r"The winning prompt is in (\S*)", shown)[1]).read_text()
    assert winner.startswith("---\ncomponents:\n  - name: a\n    points: 2\n") and winner.endswith("---\nAdd up.\n")
    assert "are used up" in project.error(*command.split()[1:])


@pytest.mark.slow
def test_recorded_scores_give_the_figures_of_scipy_and_scikit_learn(project):
    random = np.random.default_rng(0)
    human = random.integers(3, 16, 150) / 3
    old, new = (np.clip(np.round(human + random.normal(0, noise, 150)), 1, 5) for noise in (1.5, 0.4))
    write_sheet(project, [{"id": n, "h": human[n], "old": old[n], "new": new[n]} for n in range(150)], "scores.csv")
    columns = ["--human", "h", "--judge", "old", "--judge", "new", "--scale", "1-5"]
    found = project("tune", "fit", "--table", "scores.csv", *columns, "--json").json
    held_out = list(map(int, found["splits"]["held_out"]))
    labels = (human[held_out] - 1) / 4
    for role, part, column in (("baseline", "first", old), ("winner", "second", new)):
        scores = (column[held_out] - 1) / 4
        expected = [
            mean_absolute_error(labels, scores),
            spearmanr(scores, labels).statistic,
            kendalltau(scores, labels).statistic,
            cohen_kappa_score(labels >= 0.5, scores >= 0.5),
            mean_squared_error(labels, scores),
            roc_auc_score(labels >= 0.5, scores),
        ]
        assert [each[part] for each in found["held_out"]["metrics"]] == pytest.approx(expected)
        counts = [
            [row[cell] for cell in ("TN", "FP", "FN", "TP")] for row in found["held_out"][role]["confusion_matrix"]
        ]
        assert counts == [confusion_matrix(labels >= at, scores >= at).ravel().tolist() for at in (0.3, 0.5, 0.7)]
    assert (found["verdict"], len(held_out)) == ("better", 50)


@pytest.mark.parametrize(("best", "least", "most"), [(0.2, 0, 0.05), (0.1, 0.85, 1)])
@pytest.mark.slow
def test_how_often_a_candidate_is_called_better(best, least, most):
    random, called = np.random.default_rng(0), []

    def scores(labels, noise):
        return np.clip(labels + random.normal(0, noise, 40), 0, 1)

    for _ in range(30):
        first, second = (Ratings(scores(labels, 0.2), labels, np.arange(40)) for labels in random.random((2, 40)))
        winner = choose_winner(
            {noise: validate_candidate(first, scores(first.labels, noise), Metric.MAE) for noise in (0.201, best)}
        )
        called.append(
            bool(winner) and held_out_difference(second, scores(second.labels, winner), Metric.MAE).verdict == "better"
        )
    assert least <= np.mean(called) <= most


def test_a_candidate_that_gains_by_hedging_is_rejected():
    labels = np.tile([0.3, 0.4, 0.6, 0.7], 10)
    baseline = Ratings(np.tile([0.0, 0.1, 0.9, 1.0], 10), labels, np.arange(40))
    hedging = validate_candidate(baseline, np.tile([0.51, 0.5, 0.5, 0.49], 10), Metric.MAE)
    assert hedging.gain > 0.1 and "clearly loses on Spearman" in hedging.rejection
    assert "same score" in validate_candidate(baseline, np.full(40, 0.5), Metric.MAE).rejection
    assert (
        "no verdict" in validate_candidate(baseline, np.where(np.arange(40) < 10, np.nan, labels), Metric.MAE).rejection
    )


@pytest.mark.slow
def test_the_example_runs_every_stage_and_resumes_after_a_kill(project, serve):
    ratings = [1, 5 / 3, 3, 10 / 3, 4, 5]
    articles = [
        {
            "id": f"a{n}",
            "text": f"The fair in town {n} drew a crowd." + " A man was killed." * (n % 4 == 0),
            "machine_summaries": [f"Summary {n} is worth {each:.4f}" for each in ratings],
            "relevance": ratings,
        }
        for n in range(40)
    ]
    parquet.write_table(pa.Table.from_pylist(articles), "summeval.parquet")
    gate = threading.Event()
    server = serve(lambda request: (len(server.requests) <= 30 or gate.wait(60)) and rater(request))
    model = json.dumps(server.as_judge(api_key="sk-example-key", concurrency=1))
    command = [sys.executable, EXAMPLE, "--data", "summeval.parquet", "--model", model]
    with subprocess.Popen(command, start_new_session=True) as first:
        until(lambda: len(server.requests) == 31)
        let_replies_be_stored()
        os.killpg(first.pid, signal.SIGKILL)
    gate.set()
    assert "Better: “additive”" in subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert len(server.requests) == 2 * 72 + 1
    assert {(each.json["temperature"], each.json["seed"]) for each in server.requests} == {(0, 123)}

    out = project.folder / "summeval-results"
    rows = [json.loads(line) for line in (out / "sample.jsonl").read_text().splitlines()]
    bands = [(row["split"], (row["relevance"] >= 0.3) + (row["relevance"] >= 0.7)) for row in rows]
    assert [bands.count(each) for each in set(bands)] == [8] * 9
    assert len({(row["group"], row["split"]) for row in rows}) == len({row["group"] for row in rows})
    assert not any("killed" in row["input"] for row in rows)
    results = json.loads((out / "results.json").read_text())
    assert set(results["splits"]["held_out"]) == {row["id"] for row in rows if row["split"] == "held_out"}
    assert (len(list(out.glob("figures/*.png"))), len(list(out.glob("frames/*.csv")))) == (5, 18)
    cache = b"".join(path.read_bytes() for path in (out / ".jurybox").iterdir())
    assert b"drew a crowd" not in cache and b"sk-example-key" not in cache


@pytest.mark.slow
def test_a_cycle_follows_the_table_when_it_is_sorted_or_read_another_way(project):
    rows = [{"h": n % 5 + 1, "old": n * 7 % 5 + 1, "new": n % 5 + 1, "extra": n} for n in range(90)]
    command = [
        "tune",
        "fit",
        "--table",
        write_sheet(project, rows),
        "--human",
        "h",
        "--judge",
        "old",
        "--judge",
        "new",
        "--json",
    ]
    wrong = project(*command, "--human-scale", "1-5", "--judge-scale", "0-10", "--stage", "select").json
    right = project(*command, "--scale", "1-5", "--stage", "freeze").json
    assert (wrong["candidates"][1]["validation"] > 0.1, right["candidates"][1]["validation"]) == (True, 0)
    write_sheet(project, rows[::-1][1:] + rows[-1:])
    assert project(*command, "--scale", "1-5").json["held_out"]["metrics"][0]["second"] == 0
    write_sheet(project, rows)
    assert "are used up" in project.error(*command, "--scale", "1-5")


def test_rows_with_one_input_share_a_split_whatever_their_context(project):
    rows = [
        {"input": f"Q{n // 3}", "output": f"A{n}", "context": f"C{n}", "h": n % 2, "a": 1, "b": n % 2}
        for n in range(90)
    ]
    columns = ["--human", "h", "--judge", "a", "--judge", "b", "--stage", "split", "--json"]
    splits = project("tune", "fit", "--table", write_sheet(project, rows), *columns).json["splits"]
    inputs = [{(int(place.split()[-1]) - 2) // 3 for place in places} for places in splits.values()]
    assert sum(map(len, inputs)) == 30
