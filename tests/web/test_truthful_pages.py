"""Pages do not show a partial, failed or different result as whole, sound or comparable."""

import re

import pytest
from support import tuning
from support.labelling import answer, judged, label, sample_rows
from support.projects import TONE
from support.servers import Response, always, refusal, word_judge

CASES = [answer(number, rude=number % 4 == 0) for number in range(12)]
BODY = {"q": "{{input}}"}


def steps(site):
    return {title: mark for mark, title in re.findall(r'class="step[^>]*>(.)</span>(\w+)', site.get().text)}


@pytest.mark.slow
def test_over_time_marks_each_change_in_what_is_measured(project, site, serve):
    judged(project, serve(word_judge), CASES)
    project.run()
    reworded = {**TONE, "criteria": "Is it kind?"}
    project.spec(rubrics=[reworded]).run()
    project.spec(judges={"j": serve(always("polite")).as_judge()}).run()
    project.spec(rubrics=[{**reworded, "passing": "rude"}]).run()
    project.cases(CASES[:6]).run()
    page = site.get("/history").text
    marks = re.findall(r'<tr class="break"><td[^>]*>(.*?) changed here', page)
    assert [each.split()[-1] for each in reversed(marks)] == ["labels", "prompts", "pass", "cases"]
    assert [len(each.split()) for each in re.findall(r'<polyline points="(.*?)"', page)] == [2, 1, 1, 1, 1]


@pytest.mark.slow
def test_a_stopped_run_says_so_on_every_page(project, site, serve):
    server = serve(word_judge)
    judged(project, server, CASES)
    project.cases(answer(number) for number in range(200))
    project.spec(judges={"j": server.as_judge(price={"input": 1000, "output": 0}, concurrency=1)})
    project.run("--max-cost", "3", status=None)
    for path in ("/history", "/runs", "/runs/2/diagnosis", "/runs/2/judges", "/runs/2/answers"):
        assert re.search(r"Not finished: \d+ of 200 answers judged", site.get(path).text), path
    assert "Run 2 is not complete" in site.get("/compare", first=1, second=2).text
    assert "<td>Complete</td>" in site.get("/runs").text
    assert "not complete" not in site.get("/runs/1/judges").text


@pytest.mark.slow
def test_a_set_up_step_is_ticked_only_once_it_has_worked(project, site, serve):
    down = [True]
    application = serve(lambda request: refusal(401, "No.") if down else "Fine.")
    project.inputs("When?").spec(target={"url": application.url, "body": BODY}, rubrics=[TONE])
    project.spec(judges={"j": serve(word_judge).as_judge()})

    def marks():
        return "".join(steps(site)[each] for each in ("Application", "Jury", "Run"))

    assert marks() == "……6"
    project.run(status=None)
    assert marks() == "!…!"
    down.clear()
    project.run("--resume")
    assert marks() == "✓✓✓"
    project.spec(judges={"j": serve(lambda request: refusal(401, "No.")).as_judge()}).run(status=None)
    assert marks() == "✓!!"


def test_compare_tells_identical_answers_and_no_comparison_from_an_unclear_one(project, site, serve):
    judged(project, serve(word_judge), CASES)
    project.run()
    same = site.get("/compare", first=1, second=2).text
    assert "No change: both runs gave the same answers to 12 cases." in same and "could have been missed" not in same
    project.spec(judges={"other": serve(always("polite")).as_judge()}).run()
    none = site.get("/compare", first=2, second=3).text
    assert "These runs cannot be compared" in none and "No case regressed" not in none and "Regressed (0)" not in none


def test_a_topic_shows_what_its_labels_say(project, site, serve):
    cases = [{**answer(n, rude=n == 0, flagged=False), "topic": "bins" if n < 5 else "tax"} for n in range(20)]
    judged(project, serve(word_judge), cases)
    rows = sample_rows(project, 20)
    last = max(at for at, row in enumerate(rows) if int(row["case"]) < 5)
    partly = label(project, rows[:last])["tags"]["topic"]["bins"]
    assert (partly["corrected"], partly["labels"]) == (False, 4)
    assert f"the 4 labels alone would give {partly['label_mean']:.0%}" in site.get("/runs/1").text
    assert label(project, rows)["tags"]["topic"]["bins"]["value"] == pytest.approx(0.8)
    assert re.search(r"80% \(.*based on 5 labels", site.get("/runs/1").text)


@pytest.mark.slow
def test_the_test_call_is_green_only_for_an_answer(project, site, serve):
    page = Response("<!DOCTYPE html><html><form>Sign in</form></html>", headers={"Content-Type": "text/html"})
    server = serve(lambda sent: page if sent.path == "/in" else {"reply": {"text": "Hi.", "sources": ["A page."]}})
    project.spec()
    for fields, shown in [
        ({"url": f"{server.url}/in"}, "is a web page"),
        ({"url": f"{server.url}/in", "output": "reply.text"}, "is a web page"),
        ({"output": "reply"}, "would be given data"),
        ({"output": "reply.text", "context": "reply.docs"}, "has no sources at"),
        ({"output": "reply.text", "context": "reply.sources"}, None),
    ]:
        form = {"kind": "url", "url": server.url, "body": '{"q": "{{input}}"}', "then": "try", **fields}
        job = site.post("/application", seen=site.seen("/application"), **form)["go"].rpartition("=")[2]
        panel = site.panel({"job": f"{site.home}/jobs/{job}"})
        assert (shown or "answered") in panel
        assert ("pill pass" in panel) == (steps(site)["Application"] == "✓") == (shown is None)


@pytest.mark.slow
def test_tuning_spends_no_rows_on_a_refused_key_and_offers_no_outdated_winner(project, site, serve):
    down = []
    tuning.labelled_project(project, serve(lambda request: refusal(401, "No.") if down else tuning.model(request)))
    project("tune", "tone", "--stage", "freeze")

    def page():
        return site.get("/tune", rubric="tone", judge="j").text

    down.append(True)
    site.panel(site.post("/tune", rubric="tone", judge="j", then="test"))
    assert "used up" not in page() and "/tune/adopt" not in page()
    down.clear()
    site.panel(site.post("/tune", rubric="tone", judge="j", then="test"))
    assert "used up" in page() and "/tune/adopt" in page()
    project.spec(rubrics=[{**TONE, "criteria": "Is it kind?"}])
    assert "cannot be adopted" in page() and "/tune/adopt" not in page()
    project.spec(rubrics=[TONE]).run()
    project("delete", "--run", 1, "--yes")
    assert "used up" in page() and "The full report" not in page()
