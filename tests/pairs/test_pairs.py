"""Pairwise rubrics, from a file of pairs and from two runs."""

import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.projects import TONE
from support.servers import always, completion, word_judge

import jurybox
from jurybox.pairs import Pair

BETTER = {"name": "better", "pairwise": True, "criteria": "Which answer helps more?"}
# B is the good one in three pairs of four.
PAIRS = [
    {"id": str(n), "input": f"Q{n}", "output_a": f"{a} reply {n} from one", "output_b": f"{b} reply {n} from two"}
    for n in range(40)
    for a, b in [("weak", "good") if n % 4 else ("good", "weak")]
]


def good_judge(request):
    shown = re.findall(r'<answer position="\w+">(.*?)</answer>', request.prompt, re.DOTALL)
    if not shown:
        return word_judge(request)
    first, second = ("good" in each for each in shown)
    return completion({"reason": "r", "label": "tie" if first == second else "first" if first else "second"})


def prefer_good(output_a, output_b):
    return "A" if "good" in output_a else "B"


def side(name):
    return [{"id": each["id"], "input": each["input"], "output": each[f"output_{name}"]} for each in PAIRS]


def fill_in(project, name, choose=lambda row: "first" if "good" in row["first answer"] else "second"):
    rows = [{**row, "better": choose(row)} for row in project.sheet(name)]
    with (project.folder / name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def judge(project, serve):
    server = serve(good_judge)
    project.cases(PAIRS).spec(judges={"j": server.as_judge()}, rubrics=[BETTER])
    return server


@pytest.fixture
def two_runs(project, judge):
    project.spec(rubrics=[TONE, BETTER])
    for name, own in (("v1", "a"), ("v2", "b")):
        assert list(project.cases(side(own)).run("--name", name)["rubrics"]) == ["tone"]
    judge.requests.clear()
    return judge


TEXTS = st.lists(st.sampled_from(["\n", "\\", "B: ", "A: ", "x"])).map(lambda parts: "".join(parts) + "y")


@given(TEXTS, TEXTS, st.sampled_from(["", "\n", "\n\n"]))
def test_any_two_outputs_come_back_whole_and_are_shown_alike_either_way_round(a, b, end):
    assert Pair.from_text(Pair(a + end, b).text) == (a + end, b)
    assert Pair(a, b).for_reviewers("rank").first == Pair(b, a).for_reviewers("rank").first


def test_a_file_of_pairs_is_judged_in_both_orders_once(project, judge):
    assert project.run("--dry-run")["judges"]["j"]["calls"] == 80
    better = project.run()["rubrics"]["better"]
    assert (better["jury_score"], better["pairs"]["b_wins"], better["pairs"]["judges"]["j"]["changed"]) == (0.75, 30, 0)
    assert "The judges prefer B for 75% of inputs" in project("run").out
    assert len(judge.requests) == 80


def test_a_judge_that_always_picks_the_first_gives_a_half_and_is_named(project, judge, serve):
    shown = project.spec(judges={"lazy": serve(always("first")).as_judge()})("run").out
    better = project.results()["rubrics"]["better"]
    assert (better["jury_score"], better["pairs"]["ties"]) == (0.5, 40)
    assert better["pairs"]["judges"]["lazy"]["consistency"] == 0
    assert "lazy always picks the first answer" in shown
    project("sample", "s.csv")
    fill_in(project, "s.csv")
    project("label", "s.csv")
    better = project.results()["rubrics"]["better"]
    assert (better["estimate"]["value"], better["judges"]["lazy"]["status"]) == (pytest.approx(0.75), "rejected")


def test_a_lean_to_the_longer_answer_is_reported(project):
    cases = [{"input": f"Q{n}", "output_a": "ab" * (1 + n % 2 * 2), "output_b": "abcd"} for n in range(20)]
    judges = {"wordy": lambda output_a, output_b: "A" if len(output_a) > len(output_b) else "B"}
    wordy = jurybox.evaluate(cases, judges=judges, rubrics=[BETTER]).rubrics["better"].pairs.judges["wordy"]
    assert (wordy.longer, wordy.length_lean, wordy.position_lean) == (1, "longer", None)
    assert "It leans to the longer answer, which won 100%" in " ".join(project("results").out.split())


def test_equal_outputs_tie_for_nothing_and_a_missing_one_is_a_failed_row(project, judge):
    project.cases([{**PAIRS[0], "output_b": PAIRS[0]["output_a"]}, PAIRS[1], {**PAIRS[2], "output_a": ""}])
    jury = project.run(status=None)["rubrics"]["better"]["jury"]
    assert (jury["value"], jury["failed"], len(judge.requests)) == (0.75, 1, 2)


def test_a_sheet_names_no_side_and_its_labels_reach_the_right_one(project, judge):
    project.run()
    project("sample", "s.csv")
    rows = project.sheet("s.csv")
    assert "output" not in rows[0]
    assert 10 < sum("from one" in row["first answer"] for row in rows) < 30
    fill_in(project, "s.csv", lambda row: "A")
    assert "Write first, second, tie" in " ".join(project.error("label", "s.csv").split())
    fill_in(project, "s.csv")
    assert "Your reviewers would prefer B for about 75% of inputs" in project("label", "s.csv").out
    assert {row["case"]: row["human"] for row in project.rows()} == {str(n): "B" if n % 4 else "A" for n in range(40)}
    better = project.results()["rubrics"]["better"]
    assert (better["judges"]["j"]["status"], better["pairs"]["judges"]["j"]["accuracy"]) == ("trusted", 1)


def test_a_sheet_whose_answers_were_swapped_is_refused(project, judge):
    project.run()
    project("sample", "s.csv")
    fill_in(project, "s.csv")
    text = (project.folder / "s.csv").read_text()
    project.write("s.csv", text.replace("first answer,second answer", "second answer,first answer"))
    assert "is not that of case" in " ".join(project.error("label", "s.csv").split())


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_an_export_reads_back_as_the_same_pairs(project, judge, name):
    project.run()
    project("export", name)
    assert project.spec(cases=name).run()["rubrics"]["better"]["jury_score"] == 0.75
    assert len(judge.requests) == 80


def test_an_assisted_sheet_gives_the_verdicts_by_position(project, judge):
    project.spec(review="assisted").run()
    project("sample", "s.csv")
    for row in project.sheet("s.csv"):
        assert row["verdicts for better"].strip() == f"j: {'first' if 'good' in row['first answer'] else 'second'}."


def test_the_two_columns_stay_tags_without_a_pairwise_rubric(project, judge):
    project.cases([{**PAIRS[0], "output": "Hello."}]).spec(rubrics=[TONE]).run()
    assert list(project.rows()[0]["tags"]) == ["output_a", "output_b"]


def test_mistakes_are_named(project, judge):
    project.cases(side("a"), "single.jsonl").spec(sets={"more": "single.jsonl"})
    assert "but this run judges pairs" in " ".join(project.error().split())
    assert project.cases([{"input": "Q"}], "single.jsonl").run("--limit", 1)["sets"] == {}
    project.spec(sets={})
    assert "nothing under `output_b`" in project.cases([{"input": "Q", "output_a": "x"}]).error()
    assert "as well as" in project.cases([{**PAIRS[0], "output": "x"}]).error()
    assert "no labels, scale" in project.spec(rubrics=[{**BETTER, "scale": [1, 5]}]).error()
    with pytest.raises(jurybox.JuryboxError, match="output_a, output_b"):
        jurybox.evaluate(PAIRS, judges={"j": lambda output: True}, rubrics=[BETTER], project="other")


@pytest.mark.slow
def test_two_runs_are_paired_once_whichever_way_they_are_compared(both_stores, project, two_runs):
    better = project("compare", "v1", "v2", "--json").json["rubrics"]["better"]
    assert (better["run"], better["jury_score"], better["estimate"]) == ("3", 0.75, None)
    project("sample", "s.csv", "--run", "3", "--size", "30")
    fill_in(project, "s.csv")
    project("label", "s.csv")
    assert "Your reviewers would prefer v2 for about" in project("compare").out
    one, other = (project("compare", *runs, "--json").json["rubrics"]["better"] for runs in ("12", "21"))
    assert (other["run"], other["jury_score"], other["pairs"]["b"]) == ("3", 0.25, "v1")
    assert other["estimate"]["low"] == pytest.approx(1 - one["estimate"]["high"])
    assert len(two_runs.requests) == 80


@pytest.mark.slow
def test_one_cap_covers_judging_again_and_the_pairs(project, two_runs):
    dear = two_runs.as_judge(price={"input": 0, "output": 1_000}, max_tokens=10, temperature=0.5)
    project.spec(judges={"j": dear}).run("--resume")
    two_runs.requests.clear()
    project("compare", "--rejudge", "--max-cost", 0.505, status=3)
    assert len(two_runs.requests) == 50  # At a cent each: 40 answers, and then 5 pairs.


def test_a_run_of_pairs_is_neither_the_latest_nor_the_run_before(project, two_runs):
    project("compare")
    assert project.results()["run"] == project("check", "--json").json["run"] == "2"
    assert project("check", "--json").json["notes"][0].startswith("No minimum")
    comparison = project.cases(side("a")).run("--compare")["comparison"]
    assert (comparison["first"], comparison["second"], comparison["rubrics"]["better"]["jury_score"]) == (
        "2",
        "4",
        0.25,
    )
    assert "only a minimum applies" in " ".join(project.error("check", 3, "--baseline", 1).split())
    project.cases(PAIRS[:2]).run()
    for runs in ((4, 6), (4, 6, "--rejudge"), (2, 4, 6)):
        assert "Run 6 holds pairs, and run 4 holds single" in " ".join(project.error("compare", *runs).split())
    project.cases(side("a")[:4]).run()
    assert project("history", "--json").json["rubrics"]["tone"][-1]["previous"] == "4"
    assert project("compare", "--json").json["first"] == "4"


@pytest.mark.slow
def test_another_comparison_does_not_borrow_a_corrected_win_rate(project, two_runs):
    project("compare")
    project("sample", "s.csv", "--run", "3")
    fill_in(project, "s.csv")
    project("label", "s.csv")
    project.cases({**each, "output": "weak"} for each in side("b")).run()
    assert "reviewers would prefer" not in project("compare", "1", "4").out + project("results", "5").out


@pytest.mark.slow
def test_an_answer_that_arrives_later_joins_the_pairs(project, judge):
    first = jurybox.evaluate(side("a"), judges={"j": prefer_good}, rubrics=[BETTER], project="other")
    assert list(first.rubrics) == ["not_empty"]
    project.cases(side("a")).run()
    down = {each["input"] for each in PAIRS}

    def bot(question):
        assert question not in down
        return "good" if int(question[1:]) % 4 else "weak"

    jurybox.run(target=bot)
    assert "need answers to the same cases" in project("compare", "--json").json["notes"][-1]
    down = {"Q1"}
    jurybox.run(target=bot, resume=True)
    assert project("compare", "--json", status=None).json["rubrics"]["better"]["jury"]["failed"] == 1
    down.clear()
    jurybox.run(target=bot, resume=True)
    assert project("compare", "--json").json["rubrics"]["better"]["jury"]["failed"] == 0
    assert len(judge.requests) == 80


@pytest.mark.slow
def test_the_gate_holds_the_win_rate_against_a_baseline_file(project, two_runs):
    project("check", "1", "--accept")
    assert "jurybox compare baseline.jsonl 2" in " ".join(project.error("check", "--min", "better=0.7").split())
    project("compare", "baseline.jsonl", "2")
    project("check", "--min", "better=0.7")
    assert "0.750" in project("check", "--min", "better=0.8", status=1).out
    project("check", "3", "--min", "better=0.8", status=1)


@pytest.mark.slow
def test_erasing_a_case_or_deleting_a_run_reaches_the_pairs(project, two_runs):
    project("compare")
    project("delete", "--case", "17", "--yes")
    assert b"reply 17 " not in project.stored_bytes()
    better = project("compare", "--json").json["rubrics"]["better"]
    assert (better["run"], better["jury"]["answers"]) == ("3", 39)
    project("delete", "--run", "1", "--yes")
    assert b"from one" not in project.stored_bytes()


def test_python_compares_two_runs_and_labels_their_pairs(project):
    settings = {"judges": {"j": prefer_good}, "rubrics": [BETTER]}
    v1, v2 = (jurybox.evaluate(side(own), name=name, **settings) for name, own in (("v1", "a"), ("v2", "b")))
    comparison = v2.compare(v1)
    assert comparison.rubrics["better"].jury_score == 0.75
    frame = comparison.pairs.sample(40)
    frame["better"] = ["first" if "good" in text else "second" for text in frame["first answer"]]
    assert set(comparison.pairs.label(frame).to_pandas()["output_b"]) == {each["output_b"] for each in PAIRS}
    assert "Your reviewers would prefer v2 for about 75% of inputs" in repr(v2.compare("v1"))
    assert v2.check(baseline=v1, min_corrected={"better": 0.7}).passed


@pytest.mark.slow
def test_the_browser_judges_the_pairs_and_names_no_side_before_a_label(project, two_runs, site):
    assert "Have the judges compare" in site.get("/compare", first=1, second=2).text
    site.panel(site.post("/compare/pairs", first=1, second=2))
    assert "The judges prefer v2 for 75%" in site.get("/compare", first=1, second=2).text
    assert site.call("GET", "/runs/2/comparison?baseline=1")["rubrics"]["better"]["jury_score"] == 0.75
    item = site.get("/runs/3/review/0", rubric="better", queue="sample", reviewer="Ana").text
    for text in (item, site.get("/runs/3/answers/0").text, site.get("/runs/3/answers").text):
        assert "reply 0 from one" in text
        assert not re.search(r"\b[AB]: ", text)
    for each in site.call("GET", "/runs/3/sample?rubric=better")["items"][:12]:
        label = {"case": each["case"], "rubric": "better", "reviewer": "Ana", "origin": "sample"}
        (stored,) = site.call("POST", "/runs/3/labels", {**label, "label": "first"})
        assert stored["label"] == ("A" if "from one" in each["output"] else "B")
    for path in ("", "/judges", "/alignment", "/review"):
        site.get(f"/runs/3{path}", rubric="better")
    for path in ("", "/runs", "/history", "/rubrics", "/jury"):
        site.get(path)
    site.post("/rubrics", name="clearer", criteria="Which is clearer?", kind="pairwise")
    assert "clearer" in project("compare", "--json").json["rubrics"]


def test_a_key_labels_the_answer_that_is_shown_first(project, judge, site, page):
    from playwright.sync_api import expect
    from support.web import wait_until_read

    project.run()
    assert "/diagnosis" not in site.get().text
    page.goto(site.url("/runs/1/review"))
    expected = {}
    for done in range(1, 7):
        case, first = (page.locator(f"#item {part}").first.inner_text() for part in (".asked", ".pair .output"))
        expected[case.removeprefix("Q")] = "A" if "from one" in first else "B"
        wait_until_read(page)
        page.keyboard.press("1")
        expect(page.locator("#count")).to_contain_text(f"{done} of")
        expect(page.locator("#item .asked")).not_to_have_text(case)
    expect(page.locator("#saved")).to_contain_text("Saved")
    assert {each["case"]: each["label"] for each in site.call("GET", "/runs/1/labels")} == expected
    assert set(expected.values()) == {"A", "B"}


@pytest.mark.slow
def test_runs_that_share_only_a_few_cases_have_no_win_rate(project, judge, two_runs):
    others = [each | {"id": f"new {n}", "input": f"New {n}"} for n, each in enumerate(side("b")[2:])]
    project.cases([*side("b")[:2], *others]).run()
    found = project("compare", 1, 3, "--json").json
    assert "better" not in found["rubrics"] and "need answers to the same cases" in found["notes"][-1]
    refused = " ".join(project.error("check", "--baseline", 1, "--min", "better=0.1").split())
    assert "has other cases" in refused and "jurybox check 3 --accept" in refused
