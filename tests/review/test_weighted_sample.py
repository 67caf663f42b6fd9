"""A sample that favours flagged answers, and the figures that must allow for it."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score
from support.labelling import answer, label, sample_rows, tone_of, write_sheet
from support.projects import TONE

import jurybox
from jurybox.project.project import open_project
from jurybox.records import rank_of
from jurybox.results.labelled_run import LabelledRuns
from jurybox.stats.alpha import krippendorff_alpha
from jurybox.stats.categorical import Categorical
from jurybox.tuning.project_dataset import ProjectDataset

CASES = 600


def cases(rude=range(0, CASES, 12), missed=range(0, CASES, 36), false_alarms=range(1, CASES, 100)):
    return [
        answer(n, n in rude, (n in rude and n not in missed) or n in false_alarms) | {"topic": "ab"[n // 12 % 2]}
        for n in range(CASES)
    ]


@pytest.fixture
def run(project):
    """Judge these cases with recorded verdicts, which is quick."""

    def judge(listed, *arguments, **settings):
        scored = (each | {"said": "rude" if "bad" in each["output"] else "polite"} for each in listed)
        project.spec(judges={"j": {"column": "said"}}, rubrics=[TONE], **settings).cases(scored)
        return project.run(*arguments, status=None)["rubrics"]["tone"]

    return judge


def columns(rows):
    verdicts = np.array([row["verdict"] == "polite" for row in rows], float)
    labels = np.array([{"polite": 1, "rude": 0}.get(row["sample_label"], np.nan) for row in rows])
    return verdicts, labels, 1 / np.array([row["sample_chance"] for row in rows], float)


def in_equal_order(size):
    return sorted(map(str, range(CASES)), key=lambda key: rank_of(key, 0))[:size]


@pytest.mark.slow
def test_flagged_answers_are_drawn_more_often_and_every_figure_allows_for_it(project, run):
    run(cases())
    first, sheet = sample_rows(project, 50), sample_rows(project, 150)
    weight = {each["id"]: 3 if "bad" in each["output"] else 1 for each in cases()}
    ranks = {key: int(rank_of(key, 0), 16) / 2**128 / weight[key] for key in weight}
    order = sorted(ranks, key=ranks.get)
    assert [row["case"] for row in sheet] == order[:150] != in_equal_order(150)
    assert first == sheet[:50] and not {"sample_chance", "weight"} & set(sheet[0])

    found, rows = label(project, sheet), project.rows()
    assert {row["case"]: row["sample_chance"] for row in rows if row["sample_label"]} == pytest.approx(
        {key: min(1, weight[key] * ranks[order[150]]) for key in order[:150]}
    )
    verdicts, labels, weights = columns(rows)
    in_a = np.array([row["tags"]["topic"] == "a" for row in rows])
    for score, part in (found["estimate"], slice(None)), (found["tags"]["topic"]["a"], in_a):
        expected = jurybox.estimate(verdicts[part], labels[part], weights=weights[part])
        assert (score["value"], score["low"]) == pytest.approx((expected.value, expected.low))
    verdicts, labels, weights = (each[~np.isnan(labels)] for each in (verdicts, labels, weights))
    assert found["estimate"]["label_mean"] == pytest.approx(np.average(labels, weights=weights))
    assert labels.mean() < found["estimate"]["low"] < 11 / 12 < found["estimate"]["high"]

    judge, kappa = found["judges"]["j"], cohen_kappa_score(labels, verdicts, sample_weight=weights)
    assert judge["f1"] == pytest.approx(f1_score(labels, verdicts, average="macro", sample_weight=weights))
    assert judge["caught"] == pytest.approx(np.average(verdicts[labels == 0] == 0, weights=weights[labels == 0]))
    assert jurybox.reliability(verdicts, labels, weights=weights).kappa == pytest.approx(kappa)
    aligned = project("align", "--json").json["rubrics"]["tone"]["judges"]["j"]["summary"]
    assert aligned[3]["value"] == pytest.approx(kappa) != cohen_kappa_score(labels, verdicts)
    for command in ("results", "align"):
        assert f"about {judge['caught']:.0%} of all failures" in " ".join(project(command).out.split())
    project.spec(judges={"j": "openai:any"})
    with open_project(project.folder) as opened:
        tuned = ProjectDataset(opened, "tone", "j").rows()
    assert sorted(row.weight for row in tuned) == pytest.approx(sorted(weights / weights.mean()))


@pytest.mark.slow
def test_a_pair_of_answers_has_the_smaller_of_its_two_chances(project, run):
    # The judge sees the 48 answers that were mended, and none of the 48 that broke.
    before = cases(rude=range(48), missed=(), false_alarms=())
    run(before)
    label(project, sample_rows(project, 200))
    run(cases(rude=range(48, 96), missed=range(48, 96), false_alarms=()))
    label(project, sample_rows(project, 200))
    project("export", "before.jsonl", "--run", 1)
    was = project.rows("--run", 1)
    (old, old_labels, old_weights), (new, new_labels, new_weights) = columns(was), columns(project.rows())
    weights = np.maximum(old_weights, new_weights)
    expected = jurybox.estimate((new - old + 1) / 2, (new_labels - old_labels + 1) / 2, weights=weights)
    for baseline in (1, "before.jsonl"):
        change = project("compare", baseline, 2, "--json").json["rubrics"]["tone"]
        assert (change["difference"], change["verdict"]) == (pytest.approx(2 * expected.value - 1), "unclear")


@pytest.mark.slow
def test_the_weights_are_fixed_once_drawn_and_follow_unchanged_answers(project, run):
    run(cases())
    sheet = sample_rows(project, 60)
    estimate = label(project, sheet)["estimate"]
    assert run(cases())["estimate"] == estimate
    project.spec(judges={"j": {"column": "said"}, "flags all": {"regex": "Nothing"}}).run("--resume", 1)
    project.run()
    for number in (1, 3):
        assert [row["case"] for row in sample_rows(project, 60, "--run", number)] == [row["case"] for row in sheet]


@pytest.mark.slow
def test_an_answer_in_two_samples_weighs_as_where_its_chance_is_greatest(project, run):
    run(cases())
    judge = label(project, sample_rows(project, 100))["judges"]["j"]
    assert run(cases(), review_sample="equal")["judges"]["j"] == judge
    label(project, sample_rows(project, CASES))
    project.spec(judges={"j": "openai:any"})
    with open_project(project.folder) as opened:
        assert {row.weight for row in ProjectDataset(opened, "tone", "j").rows()} == {1}


@pytest.mark.slow
def test_reviewers_agreement_allows_for_the_weights(project, run):
    def lenient(row):  # This reviewer misses what the judge misses.
        return "rude" if "rude and bad" in row["output"] else "polite"

    run(cases())
    sheet = sample_rows(project, 100)
    label(project, sheet, "--reviewer", "Ann")
    found = label(project, sheet, "--reviewer", "Bo", by=lenient)["agreement"]["reviewers"]
    as_drawn = [(tone_of(row), lenient(row)) for row in sheet]
    unflagged = [(tone_of(row), lenient(row)) for row in sheet if "bad" not in row["output"]]
    assert found == pytest.approx(krippendorff_alpha(as_drawn + 2 * unflagged, ratings=False), abs=0.002)
    assert found < krippendorff_alpha(as_drawn, ratings=False) - 0.05


@pytest.mark.parametrize("why", ["asked for", "many flags", "unfinished", "declared random"])
@pytest.mark.slow
def test_weights_are_equal_where_they_would_not_help(project, run, why):
    listed = cases(rude=range(0, CASES, 2), missed=()) if why == "many flags" else cases()
    run(listed, review_sample="equal" if why == "asked for" else "weighted")
    if why == "unfinished":
        with open_project(project.folder) as opened:
            index = replace(opened.run_indexes.load(opened.find_run()))  # A copy has not worked out its state.
            version, said = next(iter(index.verdicts.items()))
            index.verdicts[version] = Categorical.of([None, *list(said)[1:]])
            LabelledRuns(opened, opened.labels.load(), index).draw(1)
    if why == "declared random":
        own = [{"case": each["id"], "tone": tone_of(each)} for each in listed[:40]]
        project("label", write_sheet(project, own), "--random")
    assert [row["case"] for row in sample_rows(project, 50)] == in_equal_order(50)


def test_a_weighted_samples_rows_cannot_be_declared_random(project, run):
    def copied(rows):
        return write_sheet(
            project, [{"case": row["case"], "output": row["output"], "tone": tone_of(row)} for row in rows]
        )

    run(cases())
    sheet = sample_rows(project, 50)
    estimate = label(project, sheet)["estimate"]
    run(cases())
    for rows in (sheet, sheet[10:30]):
        assert "weighted sample" in project.error("label", copied(rows), "--random")
    project("label", copied(sheet))
    assert project.results()["rubrics"]["tone"]["estimate"] == estimate

    for number in (1, 2):
        project("delete", "--run", number, "--yes")
    run(cases(), review_sample="equal")
    assert "weighted sample" in project.error("label", copied(sheet), "--random", "--run", 3)
    for keys in (in_equal_order(50), np.random.default_rng(0).choice(CASES, 50, replace=False)):
        project("label", copied({"case": key, "output": cases()[int(key)]["output"]} for key in keys), "--random")


def test_the_margin_is_reached_only_when_the_range_is_that_narrow(project, run):
    run(cases(rude=range(0, CASES, 20), missed=(), false_alarms=()))
    estimate = label(project, sample_rows(project, 50))["estimate"]
    half = (estimate["high"] - estimate["low"]) / 2
    assert "To narrow the range to a width of" in project("results", "--margin", half - 1e-4).out
    assert "so your margin is reached" in project("results", "--margin", half + 1e-4).out


def test_with_no_jury_the_cost_of_a_cause_allows_for_the_weights(project, run):
    run(cases())
    rows = sample_rows(project, 100)
    found = label(project.spec(rubrics=[{**TONE, "trust": 0.99}]), rows)
    (cause,) = project("diagnose", "--json").json["rubrics"]["tone"]["causes"]
    assert found["judges"]["j"]["status"] == "rejected"
    assert (
        cause["cost"] == pytest.approx(1 - found["estimate"]["label_mean"]) and cause["cost"] < cause["answers"] / 100
    )
