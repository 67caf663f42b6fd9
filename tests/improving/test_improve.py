"""`jurybox improve`, on a scripted application."""

import json
import re
import signal
import threading

import pytest
from support.improving import ORIGINAL, case, improvable, models, reply_to
from support.labelling import label, sample_rows, write_sheet
from support.processes import let_replies_be_stored
from support.projects import TONE

pytestmark = pytest.mark.slow


def improve(project, *arguments, status=0):
    return project("improve", "tone", "--json", *arguments, status=status).json


def said(project, *arguments):
    return " ".join(project("improve", "tone", *arguments).out.split())


def to_writer(server):
    return [each.prompt for each in server.requests if "You improve the prompt" in each.prompt]


def label_both(project, found):
    for run in found["runs"]:
        label(project, sample_rows(project, 50, "--run", run))


def test_it_mends_the_faults_that_a_prompt_can_and_the_writer_sees_no_other_case(project, serve):
    server = serve(models("For QUESTION, smile.", "REFUSE.", "Use {tone}.", "Be KIND.", "Be CALM."))
    improvable(project, server).run()
    notes = [{**row, "tone": "rude", "note": f"N{row['case']}"} for row in sample_rows(project, 90)]
    project("label", write_sheet(project, notes), "--picked")
    server.requests.clear()
    budget = improve(project, "--dry-run")
    assert not server.requests
    found = improve(project)
    assert (found["verdict"], found["corrected"], found["runs"]) == ("better", False, ["2", "3"])
    assert sorted(found["prompt"].splitlines()) == [ORIGINAL, "Be CALM.", "Be KIND."]
    mended = sum(int(id) % 3 < 2 for id in found["splits"]["held_out"])
    assert found["difference"] == pytest.approx(mended / 30)
    assert [each["rejected"] for each in found["candidates"][:2]] == [
        "It copies a test case's input.",
        "It did no better on its round's cases.",
    ]
    assert "It adds or drops the placeholder {tone}." in [each["rejected"] for each in found["candidates"]]
    asked = [each for each in server.requests if each.json["model"] == "app"]
    assert len(asked) <= budget["answers"] and len(server.requests) <= budget["usage"]["calls"]

    splits, written = found["splits"], " ".join(to_writer(server))
    assert sorted(map(len, splits.values())) == [30, 30, 30]
    for kind in "QRAN":  # Inputs, references, answers and reviewers' notes.
        assert set() < set(re.findall(rf"\b{kind}(\d+)", written)) <= set(splits["development"])
    held_out = [each for each in asked if re.search(r"Q(\d+)", each.prompt)[1] in splits["held_out"]]
    assert held_out == asked[-60:] and found["comparison"]["rubrics"]["tone"]["paired"] == 30
    assert project("results", "--json").json["run"] == "1"
    assert "Run 1 failed" in project("check", "--min", "tone=0.9", status=1).out
    assert found["comparison"] == project("compare", 2, 3, "--json").json
    assert "Not yet proven: the judges prefer the new prompt" in said(project, "--show")

    server.requests.clear()
    label_both(project, found)
    assert (improve(project)["verdict"], improve(project)["corrected"], server.requests) == ("better", True, [])
    assert "Better: your reviewers prefer" in (out := said(project)) and f"fixed {mended} cases and broke 0" in out
    deployed = (project.folder / "system.md").rename(project.folder / "deployed.md")
    (project.folder / "system.md").symlink_to(deployed)
    project("improve", "tone", "--adopt")
    assert deployed.read_text() == found["prompt"] and (project.folder / "system.md").is_symlink()
    assert (project.folder / "prompts/application-1.md").read_text() == ORIGINAL
    assert project.run()["rubrics"]["tone"]["jury_score"] == 1
    assert project("compare", "--json").json == project("compare", 1, 4, "--json").json
    assert "30 are used up" in project.error("improve", "tone")


def test_a_gain_that_only_a_judge_of_length_sees_is_not_better_once_labelled(both_stores, project, serve):
    improvable(project, serve(models("PAD it.", likes_length=True)))
    found = improve(project)
    assert (found["verdict"], found["corrected"]) == ("better", False)
    label_both(project, found)
    found, out = improve(project), said(project, "--show")
    assert (found["verdict"], found["corrected"], found["only_judges_gained"]) == ("unclear", True, True)
    assert re.search(r"judges saw a gain of \d+ points, and your reviewers do not see it", out)
    assert "times as long, and judges often favour length" in out and "Adopt it" not in out
    assert project("results", "--json").json["run"] == "1"
    project.spec(target={**(target := project.settings["target"]), "base_url": target["base_url"] + "/elsewhere"})
    assert (found["target_changed"], improve(project, "--show")["target_changed"]) == (False, True)
    project.spec(target={**target, "model": "openai:another"})
    assert "may no longer hold" not in out and "may no longer hold" in said(project, "--show")
    assert re.search("Its gain is not proven.*may no longer hold", said(project, "--adopt"))


def test_where_no_prompt_helps_no_case_is_used_up(project, serve):
    server = serve(models("REFUSE.", "Smile."))
    found = improve(improvable(project, server, 45), "--rounds", 2)
    assert (found["verdict"], found["prompt"], found["runs"]) == ("unclear", None, [])
    assert "nothing to adopt" in project.error("improve", "tone", "--adopt")
    again = improve(project, "--rounds", 3)
    assert (len(again["candidates"]), len(to_writer(server)), again["splits"]) == (3, 3, found["splits"])


def test_a_prompt_that_harms_another_rubric_in_the_final_test_is_worse(project, serve):
    usual, held_out = models("Be KIND and CALM."), set()

    def respond(request):
        if (
            request.json["model"] == "app"
            and "KIND" in request.prompt
            and re.search(r"Q(\d+)", request.prompt)[1] in held_out
        ):
            request.text = request.text.replace("KIND", "REFUSE")
        return usual(request)

    frozen = improve(improvable(project, serve(respond), 45), "--no-test")
    assert (frozen["stage"], frozen["verdict"], frozen["runs"]) == ("freeze", None, [])
    held_out.update(frozen["splits"]["held_out"])
    found = improve(project)
    assert (found["verdict"], found["comparison"]["rubrics"]["tone"]["verdict"]) == ("worse", "better")
    assert "did worse on helpful" in project.error("improve", "tone", "--adopt")


def test_a_killed_search_repeats_only_the_calls_in_flight(project, serve):
    usual, reached, free = models("Be KIND.", "Be CALM."), threading.Semaphore(0), threading.Event()
    limit = 0

    def respond(request):
        if limit and len(server.requests) >= limit:
            reached.release()
            free.wait(60)
        return usual(request)

    server = serve(respond)
    one_at_a_time = {"concurrency": 1, "base_url": server.url + "/v1"}
    improvable(project, server, 30, judges={"j": server.as_judge(**one_at_a_time)}, rubrics=[TONE])
    project.spec(target={**project.settings["target"], **one_at_a_time})
    whole = improve(project)
    calls, project.settings["name"] = len(server.requests), "killed"
    project.spec()
    server.requests.clear()
    kills = (calls // 2, calls - 8)  # In the search, and in the final test.
    for limit in kills:  # noqa: B007
        free.clear()
        process = project.start("improve", "tone")
        assert reached.acquire(timeout=60)
        let_replies_be_stored()
        process.send_signal(signal.SIGKILL)
        process.wait()
        free.set()
    limit = 0
    found = improve(project)
    assert (found["prompt"], found["verdict"], found["runs"]) == (whole["prompt"], "better", ["1", "2"])
    assert len(server.requests) == calls + len(kills)


@pytest.mark.parametrize("kind", ["function", "http"])
def test_a_function_or_a_request_takes_the_prompt_as_text(project, serve, kind):
    improvable(project, serve(models('Be KIND, "CALM" and $5 \\ fair.')), 30, rubrics=[TONE])
    if kind == "function":
        project.write("app.py", "from support.improving import reply_to as answer\n")
        target = {"function": "app:answer"}
    else:
        app = serve(lambda request: {"text": reply_to(request.json["q"], request.json["rules"])})
        target = {"url": app.url, "body": {"q": "{{input}}", "rules": "{{prompt}}"}, "output": "text"}
    assert "`prompt`" in project.spec(target=target).error("improve", "tone")
    found = improve(project.spec(target={**target, "prompt": "Answer ${NOT_SET} {{input}}."}))
    assert (found["verdict"], found["prompt"][:29]) == ("better", "Answer ${NOT_SET} {{input}}.\n")
    project("improve", "tone", "--adopt")
    assert "may no longer hold" not in said(project, "--show")
    summary = project.run()
    assert (summary["rubrics"]["tone"]["jury_score"], summary["target"]["system_prompt"]) == (1, found["prompt"])


def test_the_cap_stops_the_search_and_a_higher_one_goes_on(project, serve):
    server = serve(models("Be KIND and CALM."))
    judge = server.as_judge(price={"input": 100, "output": 100}, max_tokens=10)
    improvable(project, server, 30, judges={"j": judge}, rubrics=[TONE], writer={**judge, "max_tokens": 100})
    project.spec(target={**project.settings["target"], "price": {"input": 0, "output": 0}})
    stopped = improve(project, "--max-cost", 0.2, status=3)
    assert (stopped["verdict"], "cap" in stopped["stopped"][0]) == (None, True) and 0 < stopped["usage"]["cost"] <= 0.2
    assert improve(project)["verdict"] == "better"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cases": "few.jsonl"}, "add at least 18 cases"),
        ({"target": {"function": "json:loads", "prompt": "system.prompt"}}, "must end in .md or .txt"),
        ({"target": None}, "Give the project a `target`"),
        ({"target": {"function": "json:loads", "prompt": "Hi"}}, "its function must take one"),
        ({"target": {"url": "http://localhost", "body": "{{input}}", "prompt": "Hi"}}, "never sends it"),
    ],
)
def test_what_cannot_be_improved_is_refused_before_any_call(project, serve, change, message):
    server = serve(models())
    project.write("few.jsonl", "\n".join(json.dumps(case(n)) for n in range(12)))
    assert message in improvable(project, server, **change).error("improve", "tone")
    assert not server.requests
