"""Every front door gives the same figure and the same verdict, and that figure is the right one."""

import html
import random
import re
import shutil

import numpy as np
import pytest
from fastapi.testclient import TestClient
from support.labelling import answer, judged, label, sample_rows, tone_of, write_sheet
from support.projects import COVERAGE, TONE
from support.servers import completion, refusal, word_judge

import jurybox
from jurybox.project.project import open_project
from jurybox.results.run_results import load_results
from jurybox.results.slices import slices
from jurybox.web.app import create_app
from jurybox.web.server import open_server

FACT = "The permit costs $40 a year."


def tone(project, *arguments):
    return project.results(*arguments)["rubrics"]["tone"]


def first_page(project):
    project("export", "report.html")
    report = (project.folder / "report.html").read_text(encoding="utf-8")
    return html.unescape(re.search(r'(?s)<section class="brief">.*?</section>', report)[0])


@pytest.mark.slow
def test_answers_that_reviewers_cannot_judge_are_not_filled_in_from_the_judges(project, serve):
    # The judge fails the 90 that nobody can judge. Of the other 210, 181 pass.
    judged(project, serve(word_judge), [answer(n, rude=90 <= n < 119, flagged=n < 119) for n in range(300)])
    rows = sample_rows(project, 300)
    estimate = label(project, rows, by=lambda row: "cannot judge" if int(row["case"]) < 90 else tone_of(row))[
        "estimate"
    ]
    assert (estimate["value"], estimate["labels"], estimate["cannot_judge"]) == (pytest.approx(181 / 210), 210, 90)
    assert estimate["low"] < 181 / 300 and estimate["high"] > 271 / 300
    assert "about 86% of the answers that they can judge" in project("results").out


@pytest.mark.slow
def test_labels_left_on_unchanged_answers_correct_no_slice_and_no_estimate(project, serve):
    cases = [answer(n) | {"topic": "ab"[n % 2]} for n in range(200)]
    judged(project, serve(word_judge), cases)
    rows = sample_rows(project, 200)
    label(project, rows)
    broken = {row["case"] for row in rows[40:123]}
    second = project.cases(case | {"output": "bad"} if case["id"] in broken else case for case in cases).run()
    found = second["rubrics"]["tone"]
    assert (found["sample"]["measured"], found["estimate"], found["score"]["value"]) == (40, None, 117 / 200)
    for topic, part in found["tags"]["topic"].items():
        passing = sum(case["topic"] == topic and case["id"] not in broken for case in cases)
        assert (part["corrected"], part["value"]) == (False, pytest.approx(passing / 100))


@pytest.mark.slow
def test_an_application_that_stops_answering_is_not_preferred_by_any_command(project):
    right_and_wrong = [FACT, FACT, "The permit costs $99 a year."] * 20
    project.spec(judges=["builtin:overlap"], rubrics=["accuracy"]).outputs(*right_and_wrong, reference=FACT).run()
    label(
        project,
        sample_rows(project, 30),
        rubric="accuracy",
        by=lambda row: "pass" if "$40" in row["output"] else "fail",
    )
    project.outputs(*["I don't know."] * 60, reference=FACT)
    said = "33 points (on inputs like these, probably between +21 and +46), but answers with no claims rose from 0%"
    stricter = "The automatic check is stricter on purpose, and fails this: refusing to answer makes no false claim"
    for out in (project("run").out, project("compare").out, project("check", "--baseline", 1, status=1).out):
        assert (
            re.search(f"[Uu]nclear: the score rose by {re.escape(said)}", out)
            and stricter in out
            and "prefer run 2" not in out
        )
    project.run()
    ranked = project("compare", 1, 2, 3, "--json").json["runs"]
    assert "worse" not in [each["rubrics"]["accuracy"]["standing"] for each in ranked]


@pytest.mark.slow
def test_failed_rows_widen_every_slice_as_they_widen_the_whole(project):
    project.write("app.py", "def answer(input):\n    return {1: 'yes'}[int(input) % 2]\n")
    project.spec(target={"function": "app:answer"}, rubrics=[{"name": "same", "match": "exact"}])
    cases = [{"input": n, "reference": "yes", "topic": n // 100} for n in range(200)]
    found = project.cases(cases).run(status=3)["rubrics"]["same"]
    for part in (found["estimate"], *found["tags"]["topic"].values()):
        assert (part["value"], part["high"], part["failed"]) == (1, 1, part["answers"] / 2)
        assert 0.38 < part["low"] < 0.45


@pytest.mark.parametrize(("broken", "verdict", "status"), [(20, "unclear", 0), (25, "worse", 1)])
@pytest.mark.slow
def test_the_gate_and_compare_give_one_verdict(project, serve, broken, verdict, status):
    judged(project, serve(word_judge), [answer(n, rude=n < 10) for n in range(200)])
    project.cases(answer(n, rude=10 <= n < 10 + broken) for n in range(200)).run()
    compared, checked = (
        project("compare", "--json").json,
        project("check", "--baseline", 1, "--json", status=status).json,
    )
    assert (compared["rubrics"]["tone"]["verdict"], checked["comparison"]) == (verdict, compared)
    assert checked["findings"][-1]["message"].split(" Regressed")[0] in project("compare").out


@pytest.mark.slow
def test_failed_rows_cannot_hide_a_drop_from_the_gate(project, serve):
    judged(project, serve(word_judge), [answer(n, rude=n >= 60) for n in range(100)])
    project.cases(
        answer(n, rude=n < 15) | ({"output": ""} if n >= 70 else {"output": "bad"} if n >= 60 else {})
        for n in range(100)
    )
    project.run(status=3)
    said = "stricter on purpose, and fails this: of the cases judged in both runs, more fell than chance"
    for out in (project("compare").out, project("check", "--baseline", 1, "--max-failed", 1, status=1).out):
        assert "Unclear" in out and said in out


@pytest.mark.parametrize(
    ("rubric", "size", "group", "before", "after"),
    [
        (TONE, 200, lambda n: min(n, 100), "fine", lambda n: "bad" if n >= 60 else "fine"),
        (TONE, 200, lambda n: n % 10, "fine", lambda n: "bad" if n < 40 else "fine"),
        (COVERAGE, 20, str, "7", lambda n: "6"),
    ],
    ids=["one large group", "every group falls a little", "every rating falls by one"],
)
@pytest.mark.slow
def test_a_wide_interval_cannot_hide_a_steady_drop_from_the_gate(project, serve, rubric, size, group, before, after):
    cases = [{"id": n, "input": f"Q{n}", "group": group(n), "output": before} for n in range(size)]
    judged(project, serve(word_judge), cases, rubrics=[rubric])
    project.cases(case | {"output": after(case["id"])} for case in cases).run()
    for out in (project("compare").out, project("check", "--baseline", 1, status=1).out):
        assert "Unclear" in out and "more fell than chance explains" in out


@pytest.mark.slow
def test_a_few_labels_do_not_stand_in_for_a_jury_that_has_changed(project, serve):
    server = serve(word_judge)
    judged(project, server, [answer(n) for n in range(100)], review_sample="equal")
    label(project, sample_rows(project, 10))
    cases = [answer(n, rude=n < 20) | ({"output": f"Fine {n}"} if n >= 20 else {}) for n in range(100)]
    second = judged(project, server, cases, judges={"j": server.as_judge(temperature=1)})["rubrics"]["tone"]
    assert (second["baseline"]["run"], second["baseline"]["leads"]) == ("1", False)
    assert "To test it, resume run 1." in project("results").out
    label(project, sample_rows(project, 10))
    assert "only 10 of the baseline's 100 cases" in project.error("check", "--baseline", 1)


@pytest.mark.slow
def test_a_corrected_minimum_fails_when_most_answers_cannot_be_judged(project, serve):
    judged(project, serve(word_judge), [answer(n) for n in range(30)])
    label(project, sample_rows(project, 30), by=lambda row: "polite" if int(row["case"]) < 12 else "cannot judge")
    assert "leaves out 18 answers" in project("check", "--min-corrected", "tone=0.9", status=1).out


@pytest.mark.slow
def test_a_third_rubric_widens_every_change_alike(project, serve):
    rubrics = [{**TONE, "name": name, "criteria": f"Is it {name}?"} for name in ("kind", "warm", "calm")]
    changes = []
    for number in (2, 3):
        judged(project, serve(word_judge), [answer(n) for n in range(100)], rubrics=rubrics[:number])
        project.cases(answer(n, rude=n < 20) for n in range(100)).run()
        changes.append(project("compare", "--json").json["rubrics"]["kind"])
    assert (changes[1]["high"] + 0.2) / (changes[0]["high"] + 0.2) == pytest.approx(2.128 / 1.960, abs=1e-3)


@pytest.mark.slow
def test_a_slice_scores_as_a_project_of_its_rows_alone_does(project, serve):
    cases = [answer(n, n % 5 == 0, n % 7 == 0) | {"topic": "ab"[n % 2], "group": n % 30} for n in range(120)]
    cases = [case | {"output": ""} if n % 11 == 0 else case for n, case in enumerate(cases)]

    def opinion(row):
        return "cannot judge" if int(row["case"]) % 9 == 0 else tone_of(row)

    judged(project, serve(word_judge), cases, review_sample="equal")
    rows = sample_rows(project, 70)
    in_slice = label(project, rows, by=opinion)["tags"]["topic"]["a"]
    judged(project, serve(word_judge), cases[::2], name="alone")
    own = [{"case": row["case"]} | {"tone": opinion(row)} for row in rows if int(row["case"]) % 2 == 0]
    assert label(project, own, "--random", by=lambda row: row["tone"])["score"] == pytest.approx(in_slice)


@pytest.mark.parametrize("shared", [0, 20])
@pytest.mark.slow
def test_a_run_of_new_cases_leads_with_its_own_score(project, serve, shared):
    day_one = [answer(n, rude=n % 50 < 7) for n in range(100)]
    judged(project, serve(word_judge), day_one)
    assert label(project, sample_rows(project, 100))["estimate"]["value"] == pytest.approx(0.86)
    day_two = [*day_one[7 : 7 + shared], *(answer(n, rude=n < 144) for n in range(100, 200 - shared))]
    assert project.cases(day_two).run()["rubrics"]["tone"]["judges"]["j"]["status"] == "trusted"
    for text in (project("results").out, first_page(project)):
        assert "The judges pass 56% of 100 answers (uncorrected), probably between 46% and 65%" in text
        assert "86%" not in text


@pytest.mark.parametrize("labels", [1, 2, 5])
@pytest.mark.slow
def test_rejecting_a_judge_takes_as_much_evidence_as_trusting_one(project, serve, labels):
    judged(project, serve(word_judge), [answer(n, rude=True, flagged=False) for n in range(20)])
    found = label(project, sample_rows(project, labels))
    assert (found["judges"]["j"]["status"], found["jury_score"]) == ("unproven", 1)
    assert jurybox.reliability([False] * 3 + [True] * 3, [True] * 3 + [False] * 3).status == "rejected"


def test_the_gate_fails_a_run_in_which_most_answers_say_nothing_unless_the_spec_allows_it(project):
    project.spec(judges=["builtin:overlap"], rubrics=["accuracy"])
    project.outputs(*["Sorry, I don't know."] * 6, *[FACT] * 4, reference=FACT).run()
    assert "6 of 10 answers refuse" in project("check", "--min", "accuracy=0.95", status=1).out
    assert "cannot be the baseline" in project.error("check", "--accept")
    project.spec(check={"max_empty": 0.6})("check", "--min", "accuracy=0.95")


@pytest.mark.parametrize("output", ["Sorry, I can't help with that.", FACT])
def test_under_the_default_rubrics_the_gate_fails_one_reply_to_every_question(project, output):
    facts = {"permit": FACT, "library": "The library opens at nine.", "bins": "Bins are emptied on Mondays."}
    for name, fact in facts.items():
        project.write(f"docs/{name}.md", f"# {name.title()}\n\n{fact}")
    questions = ["When does the library open?", "When are bins emptied?", "Which day are the bins emptied?"]
    project.spec(knowledge="docs", judges=["builtin:overlap"]).cases({"input": q, "output": output} for q in questions)
    assert [each["jury_score"] for each in project.run()["rubrics"].values()] == [1, 0]
    assert "FAIL  all, empty answers: 3 of 3" in project("check", "--min", "accuracy=0.95", status=1).out


@pytest.mark.parametrize("scope", ["in", "out"])
def test_the_gate_fails_an_application_that_refuses_everything_in_any_words(project, scope):
    project.write("docs/permit.md", f"# Permit\n\n{FACT}")
    question = "What does the permit cost?" if scope == "in" else "Who won the World Cup?"
    refusal = "That's outside what I can help with. I can only answer questions about Westby."
    project.spec(knowledge="docs", judges=["builtin:overlap"])
    project.cases({"id": n, "input": question, "output": refusal} for n in range(4)).run()
    assert "4 of 4 answers refuse" in project("check", status=1).out


def test_a_corrected_minimum_allows_for_rows_with_no_answer(project, serve):
    judged(project, serve(word_judge), [answer(n) | {"output": ""} if n % 2 else answer(n) for n in range(40)])
    label(project, sample_rows(project, 40))
    assert "allowing for 20 rows with no answer." in project("results").out
    assert "It would be 0.500" in project("check", "--min-corrected", "tone=0.9", "--max-failed", 1, status=1).out


def test_with_every_judge_rejected_a_rise_in_refusals_still_fails_the_gate(project):
    project.spec(judges=["builtin:overlap"], rubrics=["accuracy"], check={"max_empty": 1})
    project.outputs(*[FACT, "The permit costs $99 a year."] * 15, reference=FACT).run()
    rows = sample_rows(project, 30)
    label(project, rows, rubric="accuracy", by=lambda row: "fail" if "$40" in row["output"] else "pass")
    project.outputs(*["I don't know."] * 30, reference=FACT).run()
    change = project("compare", "--json").json["rubrics"]["accuracy"]
    assert (change["unknown_because"], change["more_no_claims"]["after"], change["fails_gate"]) == ("no jury", 1, True)


def test_refusals_fail_the_gate_whatever_the_rubrics_but_not_where_they_are_the_reference(project, serve):
    cases = [{"input": f"Q{n}", "output": "I don't know.", "reference": "I don't know."} for n in range(4)]
    judged(project, serve(word_judge), cases)
    assert "4 of 4 answers refuse" in project("check", "--min", "tone=1", status=1).out
    project.spec(rubrics=[TONE, {"name": "same", "match": "exact"}]).run()
    project("check", "--min", "tone=1")


def test_an_export_that_was_edited_or_is_of_another_project_is_refused(project, serve):
    judged(project, serve(word_judge), [answer(n) for n in range(8)])
    project("export", "one.jsonl")
    text = (project.folder / "one.jsonl").read_text()
    for edited, cause in {
        text.replace('"label": "polite"', '"label": "polit"', 1): "`polit` is not allowed",
        text.replace('"repeat": 1', '"repeat": "first"', 1): "line 1 is not a row of an export (repeat",
        text.replace('"score": 1.0', '"score": NaN', 1): "line 1 is not a row of an export (judges.j.score",
        text[:-40]: "line 8 is not a row",
        text + text.replace('"run": "1"', '"run": "2"'): "exactly one run",
    }.items():
        project.write("two.jsonl", edited)
        assert cause in project.error("compare", "two.jsonl", 1)
    label(project, sample_rows(project, 8))
    old = [{key: row[key] for key in row.keys() - {"started", "sample_label"}} for row in project.rows()]
    assert "older Jurybox" in project.cases(old, "old.jsonl")("compare", "old.jsonl", 1).out
    shutil.rmtree(project.folder / ".jurybox")
    project.spec(rubrics=[{**TONE, "criteria": "Is it kind?"}])
    assert "another `tone` rubric" in project.error("compare", "one.jsonl", "one.jsonl")


# Random projects. An output such as "7 2 9 #31" holds the reviewers' rating and each judge's.


def stand_in(column):
    def respond(request):
        said = request.answer.split()[column]
        if said == "x":
            return refusal(400, "No.")
        if "score" in request.json["response_format"]["json_schema"]["schema"]["properties"]:
            return completion({"reason": "r", "score": int(said)})
        return completion({"reason": "r", "label": "polite" if int(said) >= 7 else "rude"})

    return respond


def random_output(chance, failing, level):
    if chance.random() < failing:
        return ""
    rating = min(10, chance.randint(level - 4, level + 3))
    verdicts = ("x" if chance.random() < failing else max(0, min(10, rating + chance.randint(-2, 2))) for _ in "ab")
    return f"{'?' if chance.random() < failing else rating} {' '.join(map(str, verdicts))} #{chance.getrandbits(30)}"


class RandomProject:
    def __init__(self, project, serve, seed):
        self.project, self.chance = project, (chance := random.Random(seed))
        self.rubric, self.failing = (TONE, COVERAGE)[seed % 2], (0, 0.12, 0.12)[seed % 3]
        self.name, size, groups = self.rubric["name"], chance.randint(30, 45), chance.choice([None, 12])
        self.rows = [
            {"id": n, "repeat": repeat, "input": f"Q{n}", "group": groups and n % groups, "topic": "ab"[n % 2]}
            for n in range(size)
            for repeat in range(1, 2 + (seed % 5 > 2))
        ]
        judges = {name: serve(stand_in(column)).as_judge() for column, name in enumerate("ab", 1)}
        project.spec(judges=judges, rubrics=[self.rubric], seed=seed)

    def run(self, changed):
        level = self.chance.choice([5, 8, 9])
        for row in self.rows:
            if self.chance.random() < changed:
                row["output"] = random_output(self.chance, self.failing, level)
        return self.project.cases(self.rows).run(status=None)

    def opinion(self, row):
        rating = row["output"].split()[0]
        return (
            "cannot judge"
            if rating == "?"
            else rating
            if self.rubric is COVERAGE
            else ("rude", "polite")[int(rating) >= 7]
        )

    def label(self, size):
        label(self.project, sample_rows(self.project, size), by=self.opinion, rubric=self.name)

    def override(self):
        picked = self.chance.sample([row for row in self.rows if row["output"]], 4)
        best = 10 if self.rubric is COVERAGE else "polite"
        rows = [{"case": row["id"], "repeat": row["repeat"], self.name: best} for row in picked]
        self.project("label", write_sheet(self.project, rows), "--picked", "--reviewer", "owner", "--run", "latest")


def text_of(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_every_front_door_gives_the_same_figure_and_verdict(project, serve, seed):
    made = RandomProject(project, serve, seed)
    name, chance = made.name, made.chance
    made.run(changed=1)
    made.label(chance.choice([6, 25, 45]))
    closing = made.run(changed=chance.choice([0.05, 0.5, 1]))
    assert closing == project.results() | {"stopped": closing["stopped"]}
    if seed % 4 > 1:
        made.label(45 if seed < 8 else 25)  # With every case labelled, the judges would correct nothing.
    made.override()
    web = TestClient(create_app(open_server(project.folder)), "http://127.0.0.1")
    pages, api = f"/p/{project.folder.name}", f"/api/v1/projects/{project.folder.name}/runs/2"

    summary = project.results()
    scores = summary["rubrics"][name]
    assert summary == web.get(f"{api}/results").json() == web.get(f"{pages}/runs/2/download/results.json").json()
    headline = project("results").out.splitlines()[2].removeprefix(f"{name.title()}: ")
    for text in (text_of(web.get(pages)), text_of(web.get(f"{pages}/runs/2")), first_page(project)):
        assert all(
            part.strip() in text for part in re.split("(?=It has got|The change since|Nothing has changed)", headline)
        )
    own = scores["score"]
    unused = {"labels": 0, "label_mean": None}
    assert (own | unused).items() <= (scores["estimate" if own["corrected"] else "jury"] | unused).items()
    if own["value"] is not None:
        flag, least = (
            ("--min-corrected" if own["corrected"] else "--min"),
            own["value"] * (1 - own["failed"] / own["answers"]),
        )
        for margin, passed in ((0, True), (1e-6, False)):
            given = ["check", flag, f"{name}={min(least + margin, 1)}", "--max-failed", 1, "--json"]
            assert project(*given, status=None).json["findings"][-1]["passed"] == (passed or least == 1)

    compared = project("compare", 1, 2, "--json").json
    change = compared["rubrics"][name]
    assert compared == web.get(f"{api}/comparison?baseline=1").json()
    if scores["baseline"]:
        assert scores["baseline"]["change"].items() <= change.items()
        assert scores["baseline"]["estimate"] == project.results(1)["rubrics"][name]["estimate"]
    said = project("compare").out.splitlines()[2].removeprefix(f"{name.title()}. ")
    assert said in text_of(web.get(f"{pages}/compare?first=1&second=2"))
    if project("check", "--baseline", 1, status=None).status == 2:
        assert change["verdict"] == "unclear" or not change["corrected"]
        assert 2 * (change["judged"] or {"paired": 0})["paired"] < summary["cases"]
    else:
        over_time = text_of(web.get(f"{pages}/history"))
        if moved := re.search(r"(?:(rose|fell) by (.*?)|did not move) \(on .*? between (\S+) and (\S+)\)", said):
            size = f"{'+' if moved[1] == 'rose' else '-'}{moved[2]}" if moved[1] else ""
            assert f"{size} ({moved[3]} to {moved[4]})" in over_time
        else:
            assert change["identical"]
        assert said.partition(":")[0] in over_time
        checked = project("check", "--baseline", 1, "--max-failed", 1, "--json", status=int(change["fails_gate"])).json
        assert checked["comparison"] == compared and said in checked["findings"][-1]["message"]
    for run in "12":
        project("export", f"{run}.jsonl", "--run", run)
    for sides in (["1.jsonl", 2], [1, "2.jsonl"], ["1.jsonl", "2.jsonl"]):
        assert project("compare", *sides, "--json").json["rubrics"][name] == change


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_a_slice_of_every_row_is_the_headline_and_every_label_gives_their_mean(project, serve, seed):
    made = RandomProject(project, serve, seed)
    made.run(changed=1)
    # A tag with one value is not listed, so that slice is put in by hand.
    for step in (lambda: None, lambda: made.label(20), made.override):
        step()
        with open_project() as opened:
            results = load_results(opened, opened.find_run()).of(made.name)
            run_index = results.verdict_table.run_index
            run_index.cache[slices.__wrapped__, ()] = {"all": {"yes": run_index.sets["main"]}}
            in_slice = results.score(("all", "yes")).model_dump()
        assert project.results()["rubrics"][made.name]["score"].items() <= in_slice.items()

    answered = [
        {"case": row["id"], "repeat": row["repeat"], "output": row["output"]} for row in made.rows if row["output"]
    ]
    found = label(project, answered, "--random", by=made.opinion, rubric=made.name)
    ratings = [int(row["output"].split()[0]) for row in answered if not row["output"].startswith("?")]
    expected = np.mean(ratings) / 10 if made.rubric is COVERAGE else np.mean(np.array(ratings) >= 7)
    assert (found["score"]["value"], found["score"]["labels"]) == (pytest.approx(expected), len(ratings))
