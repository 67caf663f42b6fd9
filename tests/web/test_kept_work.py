"""No form or run loses or changes the user's work without saying so."""

import pytest
import yaml
from playwright.sync_api import expect
from support import tuning
from support.labelling import answer, judged
from support.projects import TONE
from support.servers import always, word_judge

CASES = [answer(number, rude=number % 4 == 0) for number in range(8)]


def settings(project):
    return yaml.safe_load((project.folder / "jurybox.yaml").read_text())


def voters(site):
    judges = site.call("GET", "/runs/1/results")["rubrics"]["tone"]["judges"]
    return [name for name, each in judges.items() if each["votes"]]


def test_a_removed_judge_stops_voting(project, site, serve):
    server = serve(word_judge)
    judged(project, server, CASES, judges={"j": server.as_judge(), "kind": serve(always("polite")).as_judge()})
    site.post("/jury/remove", judge="kind", seen=site.seen("/jury", 1))
    assert voters(site) == ["j"]
    project.spec(judges={"j": server.as_judge(), "new": server.as_judge(seed=2)})
    site.post("/jury/remove", judge="j", seen=site.seen("/jury"))
    assert voters(site) == ["j"]  # The run would have no score without it.


def test_removing_a_judge_does_not_give_its_vote_back(project, site, serve):
    server = serve(word_judge)
    judged(project, server, CASES)
    project.spec(judges={"j": server.as_judge(votes=False), "new": server.as_judge(seed=2)})
    site.post("/jury/remove", judge="j", seen=site.seen("/jury"))
    assert voters(site) == []


def test_a_comma_in_a_number_is_read_as_it_was_meant(project, site):
    project.spec()
    for written, meant in {"1,000": 1000, "2,500.50": 2500.5, "1,5": 1.5, "0,125": 0.125}.items():
        site.post("/settings", seen=site.seen("/settings"), margin="5", max_cost=written)
        assert settings(project)["max_cost"] == meant
    assert "two ways" in site.post("/cases/generate", 400, count="1.000")["error"]


def test_questions_with_context_join_the_approved_cases(project, site, serve):
    project.spec(cases=None, target={"url": serve(lambda request: "Fine.").url, "body": {"q": "{{input}}"}})
    project.spec(judges={"j": serve(word_judge).as_judge()}, rubrics=[TONE])
    site.upload("/drafts/case/upload", {"first.csv": b"Question\nWhen?\n"}, approve="yes")
    sheet = {"second.csv": b"Question,Context\nHow much?,It costs $40.\n"}
    assert "1 new" in site.upload("/drafts/case/upload", sheet, approve="yes")["said"]
    project.run()
    assert {row["input"]: row["context"] for row in project.rows()} == {"When?": [], "How much?": ["It costs $40."]}


def test_uploaded_answers_can_be_copied_to_edit(project, site, serve):
    project.spec(cases=None, judges={"j": serve(word_judge).as_judge()}, rubrics=[TONE])
    site.upload("/drafts/case/upload", {"logged.csv": b"id,input,output\na,Hi,Hello\nb,Bye,That is bad\n"})
    site.post("/cases/source", then="copy")
    assert not settings(project).get("cases")
    assert project.run()["rubrics"]["tone"]["jury_score"] == 0.5
    edit = {"id": "a", "seen": "1", "input": "Hey", "sets": "main", "status": "approved"}
    assert "still the one to the old input" in site.post("/drafts/case", **edit)["said"]


def test_a_second_file_of_answers_joins_the_first(project, site, serve):
    project.spec(cases=None, judges={"j": serve(word_judge).as_judge()}, rubrics=[TONE])

    def upload(name, row, status=200):
        return site.upload("/drafts/case/upload", {name: b"id,input,output\n" + row}, status, approve="yes")

    upload("may.csv", b"a,Hi,Hello")
    assert "go on using: may.csv" in upload("june.csv", b"b,Bye,Goodbye")["said"]
    assert "both have the id `a`" in upload("july.csv", b"a,Why?,Because", 400)["error"]
    assert "takes the place" in upload("may.csv", b"a,Hi,Good day")["said"]
    site.post("/cases/source", then="copy")
    upload("july.csv", b"c,Why?,Because")
    project.run()
    assert {row["output"] for row in project.rows()} == {"Good day", "Goodbye", "Because"}


@pytest.mark.parametrize("other", [{"kind": ""}, {"kind": "model", "provider": "openai", "model": "m"}])
def test_a_connection_is_deleted_only_when_the_user_says_so(project, site, other):
    project.spec(target=(target := {"url": "http://127.0.0.1:1/", "body": {"q": "{{input}}"}}))
    assert "would delete" in site.post("/application", 400, seen=site.seen("/application"), **other)["error"]
    assert settings(project)["target"] == target
    site.post("/application", seen=site.seen("/application"), forget="yes", **other)
    assert settings(project).get("target") != target


@pytest.mark.slow
def test_judging_a_run_again_is_warned_of_and_keeps_the_earlier_score(project, site, serve):
    server = serve(tuning.model)
    before = judged(project, server, tuning.cases(20))["rubrics"]["tone"]["jury"]
    project.spec(judges={"j": server.as_judge(prompt="Be STRICT.")})
    assert "resuming can change that run" in site.panel(site.post("/runs/forecast", resume="1"))
    tone = project.run("--resume")["rubrics"]["tone"]
    assert (before["value"], tone["jury_score"], tone["judged_before"]) == (0.95, 0.6, [before])
    for path in ("/runs/1", "/runs/1/download/report.html"):
        assert "score used to be 95%" in site.get(path).text
    history = site.get("/history").text
    assert history.index("60% (") < history.index("prompts changed here") < history.index("95% (")


def test_a_corrected_score_is_kept_when_its_run_is_judged_on_a_new_question(project, site, serve):
    tuning.labelled_project(project, serve(tuning.model), labels=20, size=20)
    project.spec(rubrics=[{**TONE, "criteria": "Is it kind?"}]).run("--resume")
    assert "used to be 60% (corrected by labels)" in site.get("/runs/1").text
    assert "before it was judged again" in site.get("/history").text


@pytest.mark.slow
def test_tuning_and_trying_add_no_calls_to_a_run(project, site, serve):
    server = serve(tuning.model)
    tuning.labelled_project(project, server)
    before = site.call("GET", "/runs/1/results")["usage"]
    project("tune", "tone")
    site.panel(site.post("/prompt/try", rubric="tone", prompt="Be fair.", on="run"))
    assert server.requests and site.call("GET", "/runs/1/results")["usage"] == before


def test_a_prompt_goes_out_of_use_with_the_question_that_it_was_written_for(project, site, serve):
    judge = serve(word_judge).as_judge(prompt="Say rude if it is curt.")
    project.cases(CASES).spec(rubrics=[{**TONE, "prompt": "Look for manners."}], judges={"j": judge}).run()

    def save(**fields):
        form = {"rubric": "tone", "criteria": TONE["criteria"], "passing": "polite", "failing": "rude", **fields}
        return site.post("/rubrics/save", seen=site.seen("/rubrics"), **form)["said"]

    assert "standard prompt" not in save() + save(criteria="Is it kind?", keep_prompts="yes")
    assert "Check that the prompt still fits" in project.run("--dry-run")["notes"][0]
    assert "back on the standard prompt" in save(criteria="Is it short?", passing="short", failing="long")
    assert "prompt" not in settings(project)["rubrics"][0] | settings(project)["judges"]["j"]
    kept = {each.read_text() for each in (project.folder / "prompts").iterdir()}
    assert kept == {"Say rude if it is curt.", "Look for manners."}


@pytest.mark.parametrize("agrees", [False, True])
def test_a_button_pressed_before_the_script_has_loaded_still_asks_first(project, site, page, agrees):
    project.spec(knowledge=["docs/"], rubrics=["accuracy"])
    project.write("docs/fees.md", "A permit costs £72.")
    project.write("docs/bins.md", "Bins go out on Monday.")
    page.goto(site.url("/documents"))
    address = page.get_by_role("link", name="fees.md").evaluate("link => link.href")
    held = []
    page.route("**/forms.js", lambda route: held.append(route), times=1)
    page.goto(address, wait_until="commit")
    page.get_by_role("button", name="Remove it").click()
    assert (project.folder / "docs/fees.md").exists()

    with page.expect_event("dialog") as asked:
        held[0].continue_()
    if agrees:
        asked.value.accept()
        expect(page.locator("#said")).to_contain_text("fees.md")
    else:
        asked.value.dismiss()
        page.wait_for_load_state("networkidle")
    assert (project.folder / "docs/fees.md").exists() != agrees
