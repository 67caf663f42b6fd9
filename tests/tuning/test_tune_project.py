"""Tuning a project's judge."""

import json
from itertools import chain

import pytest
from playwright.sync_api import expect
from support.labelling import label, sample_rows, write_sheet
from support.manual import follows
from support.servers import refusal
from support.tuning import cases_in, labelled_project, model


@pytest.fixture
def server(project, serve):
    started = serve(model)
    started.before = labelled_project(project, started)
    return started


def tune(project, *arguments, status=0):
    return project("tune", "tone", "--json", *arguments, status=status).json


@pytest.mark.slow
@follows("docs/guides/tuning.md#tuning-a-judge")
def test_the_writer_sees_only_development_and_nothing_touches_held_out_before_the_freeze(project, server, reader):
    predicted = json.loads(reader.execute(reader.take("sh") + " --json"))
    assert not server.requests
    for stage in ("split", "diagnose", "propose", "select", "freeze"):
        found = tune(project, "--stage", stage, "--out", "out")
        assert (found["stage"], found["held_out"], found["looks"], found["difference"]) == (stage, None, [], None)
        assert cases_in(server.requests).isdisjoint(found["splits"]["held_out"])
        assert "On the held-out rows" not in (project.folder / "out/report.html").read_text()
    splits = {name: set(ids) for name, ids in found["splits"].items()}
    (brief,) = (each for each in server.requests if "faults" in each.text)
    assert len(cases_in([brief])) >= 12
    assert cases_in([brief]) <= splits["development"]
    assert "Note on" in brief.prompt and "I read Answer" in brief.prompt and "Cohen's kappa" in brief.prompt
    groups = [{int(id) // 2 for id in ids} for ids in splits.values()]
    assert sum(map(len, groups)) == len(set.union(*groups))
    rude = [sum(int(id) % 5 < 2 for id in ids) for ids in splits.values()]
    assert (sum(map(len, splits.values())), max(rude) - min(rude) <= 2) == (120, True)
    assert (found["winner"], found["smallest_gain"] > 0, found["verdict"]) == ("draft 1", True, None)

    project.write("late.md", "A late idea.")
    assert "frozen" in project.error("tune", "tone", "--candidate", "late.md")
    found = json.loads(reader.execute(reader.take("sh") + " --json"))
    assert {"report.html", "frames", "figures"} <= {each.name for each in (project.folder / "tuning").iterdir()}
    assert (found["verdict"], len(found["looks"]), found["low"] > 0) == ("better", 1, True)
    assert found["held_out"]["winner"]["confusion_matrix"][0]["FP"] == 0
    assert len(server.requests) == len({each.text for each in server.requests}) == predicted["usage"]["calls"]
    assert found["usage"]["calls"] == len(server.requests)
    assert (project.folder / found["prompt_file"]).read_text() == "Be STRICT about rudeness.\n"
    assert "j now has draft 1" in reader.run("--adopt")


@pytest.mark.slow
def test_spent_rows_are_not_used_again_and_rows_keep_their_splits(project, server):
    first = tune(project)["splits"]
    message = project.error("tune", "tone")
    assert f"{len(first['held_out'])} are used up" in message and "fresh random labels" in message
    assert "are used up" in project.error("tune", "tone", "--restart", "--metric", "mae")
    assert tune(project, "--show")["verdict"] == "better"
    label(project, sample_rows(project, 200), "--reviewer", "Ana")
    second = tune(project, "--stage", "split")["splits"]
    assert all(set(first[name]) <= set(second[name]) for name in ("development", "validation"))
    used = {int(id) // 2 for ids in first.values() for id in ids}
    assert len(second["held_out"]) >= 10 and used.isdisjoint(int(id) // 2 for id in second["held_out"])


@pytest.mark.slow
def test_an_adopted_judge_is_not_measured_on_what_it_was_tuned_on(project, server):
    assert "nothing to adopt" in (tune(project, "--stage", "freeze") and project.error("tune", "tone", "--adopt"))
    splits = tune(project)["splits"]
    assert project.results()["rubrics"]["tone"] == server.before
    assert tune(project, "--adopt")["adopted"]
    server.requests.clear()
    figures = project.run("--resume")["rubrics"]["tone"]
    assert len(server.requests) == 80
    assert (figures["jury_score"], figures["judges"]["j"]["status"]) == (0.6, "trusted")
    assert figures["judges"]["j"]["labels"] == len(splits["held_out"]) == 120 - figures["judges"]["j"]["tuned_on"]
    # The new judge has a vote, which the old one had lost. Nothing else about a corrected score has changed.
    then, now = (
        [each["estimate"], *chain(*map(dict.values, each["tags"].values()))] for each in (server.before, figures)
    )
    assert [each | {"scored": 0} for each in now] == then
    assert project("align", "--json").json["rubrics"]["tone"]["judges"]["j"]["rows"] == len(splits["held_out"])

    renamed = {"other": server.as_judge(prompt="Be STRICT about rudeness. Really.")}
    figures = project.spec(judges=renamed, about="Something new.").run()["rubrics"]["tone"]
    assert figures["judges"]["other"]["labels"] == len(splits["held_out"])
    assert figures["estimate"]["worth"] == pytest.approx(120, abs=3)


@pytest.mark.slow
def test_no_gain_leaves_the_held_out_rows_unspent_and_a_loss_is_not_adopted(project, server):
    project.write("same.md", "Read it twice.")
    project.write("harsh.md", "Fail EVERYTHING.")
    found = tune(project, "--candidate", "same.md", "--candidate", "harsh.md", "--metric", "mae")
    assert (found["verdict"], found["winner"], found["looks"], found["faults"]) == ("unclear", None, [], [])
    assert [each["rejected"] for each in found["candidates"]] == [None, *["It does not gain on MAE."] * 2]
    project.spec(judges={"j": server.as_judge(prompt="Be STRICT.")})
    found = tune(project, "--candidate", "harsh.md", "--winner", "harsh")
    assert found["verdict"] == "worse" and "fails more of the answers that reviewers pass" in " ".join(
        found["trade_offs"]
    )
    assert "not adopted" in project.error("tune", "tone", "--adopt")


@pytest.mark.slow
def test_models_are_compared_under_one_prompt(project, server):
    assert tune(project, "--model", "openai:sharp")["verdict"] == "better"
    assert len({each.json["messages"][0]["content"] for each in server.requests}) == 1
    tune(project, "--adopt")
    assert "openai:sharp" in (project.folder / "jurybox.yaml").read_text()
    project.spec(judges={"j": server.as_judge(model="openai:sharp")})
    assert project.run()["rubrics"]["tone"]["judges"]["j"]["tuned_on"] > 70


@pytest.mark.slow
def test_adopting_does_not_undo_an_edit(project, server):
    tune(project)
    project.spec(judges={"j": server.as_judge(prompt="Written since.")})
    assert "has changed since" in project.error("tune", "tone", "--adopt")


@pytest.mark.slow
def test_picked_labels_serve_development_only(project, server):
    sampled = {row["case"] for row in sample_rows(project, 120)}
    picked = [{"case": str(n), "tone": "rude"} for n in range(200) if n % 5 < 2 and str(n) not in sampled]
    project("label", write_sheet(project, picked), "--picked")
    splits = tune(project, "--stage", "split")["splits"]
    assert {*splits["validation"], *splits["held_out"]} <= sampled
    assert set(splits["development"]) - sampled


@pytest.mark.slow
def test_too_few_labels_say_how_many_are_needed(project, serve):
    labelled_project(project, serve(model), labels=18)
    assert "Tuning takes about 12 more random labels" in project.error("tune", "tone")


@pytest.mark.slow
def test_a_stop_is_resumed_and_failed_rows_cannot_make_a_winner(project, server):
    server.respond = lambda request: refusal(401, "No.") if len(server.requests) > 50 else model(request)
    found = tune(project, status=3)
    assert (found["verdict"], found["stage"]) == (None, "propose") and "stopped" in found["stopped"][0]
    answered = {each.text for each in server.requests[:50]}
    server.requests.clear()
    server.respond = model
    held_out = tune(project, "--stage", "freeze")["splits"]["held_out"]
    assert answered.isdisjoint(each.text for each in server.requests)

    failing = set(held_out[::2])
    server.respond = lambda request: refusal(400, "No.") if cases_in([request]) & failing else model(request)
    found = tune(project, status=3)
    assert (found["verdict"], found["errors"], found["difference"] > 0.5) == ("unclear", len(failing), True)
    server.respond = model
    found = tune(project, "--stage", "test")
    assert (found["verdict"], len(found["looks"])) == ("better", 2)


def test_a_judge_is_tuned_and_adopted_in_the_browser(project, server, site, page):
    page.goto(site.url("/runs/1/judges"))
    page.get_by_role("link", name="Improve “j”").click()
    page.get_by_role("button", name="Estimate the cost").click()
    expect(page.get_by_text("model calls")).to_be_visible()
    page.get_by_role("button", name="Tune, and stop before the test").click()
    expect(page.locator(".headline")).to_contain_text("“draft 1” does best so far")
    expect(page.locator(".diff ins")).to_contain_text("Be STRICT about rudeness.")
    page.get_by_role("button", name="Give “draft 1” the final test").click()
    expect(page.locator(".headline")).to_contain_text("Better: “draft 1”")
    page.get_by_role("link", name="The full report").click()
    expect(page.get_by_role("img")).to_have_count(5)
    page.go_back()
    page.get_by_role("button", name="Adopt “draft 1”").click()
    expect(page.locator("#said")).to_contain_text("j now has draft 1")
    assert project.run("--resume")["rubrics"]["tone"]["jury_score"] == 0.6
