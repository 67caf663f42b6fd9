"""`compare`, and its pages."""

import re

import pytest
from playwright.sync_api import expect
from support.labelling import answer, judged, label, sample_rows
from support.projects import TONE
from support.servers import always, refusal, word_judge

pytestmark = pytest.mark.usefixtures("both_stores")


def cases(rude, flagged=None, size=100, **more):
    return [
        {**answer(n, n in rude, None if flagged is None else n in flagged), **{k: v(n) for k, v in more.items()}}
        for n in range(size)
    ]


def change(project, *arguments):
    return project("compare", *arguments, "--json").json["rubrics"]["tone"]


@pytest.mark.slow
def test_it_lists_what_moved_and_the_order_turns_the_sign(project, serve):
    topic = {"topic": lambda n: f"t{n // 20}"}
    judged(project, serve(word_judge), cases(range(20), **topic))
    project.cases(cases([0, 50], size=101, **topic)).run()
    found = change(project, 1, 2)
    assert (found["paired"], found["difference"], found["verdict"], found["corrected"]) == (100, 0.18, "better", False)
    assert (found["regressed"], found["fixed"]) == (["50"], list(map(str, range(1, 20))))
    assert {
        value: each["verdict"] for value, each in found["tags"]["topic"].items() if each["verdict"] != "unclear"
    } == {"t0": "better"}
    back = change(project, 2, 1)
    assert (back["low"], back["verdict"], back["fixed"]) == (pytest.approx(-found["high"]), "worse", ["50"])
    shown = project("compare").out
    assert "the judges prefer run 2" in shown and "1 added" in shown and "is [-kind-] and [-good-]." in shown
    assert "where topic is t0, by the judges' uncorrected score: +95" in " ".join(shown.split())
    assert "with itself" in project.error("compare", 2, 2)


def test_a_group_that_moves_together_is_one_piece_of_evidence(project, serve):
    group = {"group": lambda n: f"g{n // 10}"}
    judged(project, serve(word_judge), cases(range(20), **group))
    project.cases(cases([], **group)).run()
    assert (change(project)["difference"], change(project)["verdict"]) == (0.2, "unclear")
    assert "could have been missed" in project("compare").out


@pytest.mark.slow
def test_labels_overturn_judges_that_prefer_the_worse_run(project, serve):
    judged(project, serve(word_judge), cases([], flagged=range(0, 200, 4), size=200))
    project.cases(cases(range(1, 200, 2), flagged=[], size=200)).run()
    assert (change(project)["verdict"], change(project)["corrected"]) == ("better", False)
    for run in (1, 2):
        label(project, sample_rows(project, 60, "--run", run))
    found = change(project)
    assert (found["verdict"], found["corrected"], found["labels"]) == ("worse", True, 55)  # Run 1's sample is weighted.
    assert found["low"] < -0.5 < found["high"]


def test_rows_that_fail_cannot_make_a_run_better(project, serve):
    server = serve(lambda request: refusal(400, "No.") if "broken" in request.answer else word_judge(request))
    judged(project, server, cases(range(15)))
    project.cases({**each, "output": "broken"} if int(each["id"]) >= 70 else each for each in cases([])).run(status=3)
    assert (change(project)["verdict"], change(project)["unpaired"]) == ("unclear", 30)


@pytest.mark.slow
def test_a_new_judge_is_put_to_the_old_answers_on_request(project, serve):
    before = judged(project, serve(always("polite")), cases(range(30)))["rubrics"]
    project.spec(judges={"j": (server := serve(word_judge)).as_judge()}).cases(cases(range(5))).run()
    assert (change(project)["difference"], change(project)["verdict"]) == (None, "unclear")
    assert "--rejudge" in project("compare").out
    server.respond = lambda request: (
        refusal(400, "Not today.") if re.search(r"\b7\b", request.answer) else word_judge(request)
    )
    assert "Not today." in project("compare", "--rejudge", status=3).err
    server.respond = word_judge
    assert (change(project, "--rejudge")["difference"], change(project)["verdict"]) == (0.25, "better")
    assert project.results(1)["rubrics"] == before
    assert "--rejudge" not in project("compare").out


def test_repeats_show_unstable_cases(project, serve):
    rows = [{**answer(n, n == 1 and repeat == 2), "repeat": repeat} for n in range(3) for repeat in (1, 2)]
    judged(project, serve(word_judge), [{**each, "output": "Fine."} for each in rows])
    project.cases(rows).run()
    assert (change(project)["unstable"], change(project)["difference"]) == (["1"], pytest.approx(-1 / 6))


def test_the_pages_lead_from_the_trend_to_the_answers(project, site, page, serve):
    judged(project, serve(word_judge), cases(range(20)))
    label(project, sample_rows(project, 30))
    project.cases(cases([0, 50])).run()
    project.spec(rubrics=[{**TONE, "criteria": "Is it kind?"}]).run()
    page.goto(site.url("/history"))
    assert [each.locator("circle").count() for each in page.locator(".trend g").all()] == [1, 2, 1]
    page.get_by_label("From").select_option("1")
    page.get_by_label("To").last.select_option("2")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".headline")).to_contain_text("the judges prefer run 2")
    page.get_by_role("link", name="Fixed (19)").click()
    page.wait_for_load_state()  # `count` does not wait for the page.
    assert 0 < page.locator(".changed del").count() < 2 * 19
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="show me everything").click()
    expect(page.locator(".changed del")).to_have_count(2 * 19)
    page.get_by_role("link", name=re.compile(r"Run 2\s*, case 1$")).click()
    expect(page.locator(".output")).to_have_text("Answer 1 is kind and good.")
    page.get_by_role("link", name="Diagnosis").click()
    page.get_by_role("button", name="Save these cases").click()
    expect(page.locator("#said")).to_contain_text("Saved 2 cases")


@pytest.mark.slow
def test_labels_that_only_unchanged_answers_share_correct_nothing(project, serve):
    judged(project, serve(word_judge), cases([]))
    changed = [int(row["case"]) for row in sample_rows(project, 60)[15:40]]
    project.cases(cases(changed)).run()
    label(project, sample_rows(project, 60))
    assert (change(project)["corrected"], change(project)["verdict"]) == (False, "worse")
    assert "no corrected score" in project.error("check", 1, "--min-corrected", "tone=0.5")


def test_a_change_in_what_passes_is_no_change_in_the_answers(project, serve):
    three = {**TONE, "labels": ["polite", "curt", "rude"]}
    judged(project, serve(word_judge), cases([], size=40), rubrics=[three])
    label(project, sample_rows(project, 40), by=lambda row: ("curt", "polite")[int(row["case"]) % 2])
    project.spec(rubrics=[{**three, "passing": ["polite", "curt"]}]).run()
    assert (change(project)["corrected"], change(project)["difference"], change(project)["fixed"]) == (True, 0, [])
