"""`/api/v1`, and the jobs behind it."""

import os
import signal
import threading
from pathlib import Path

import pytest
from support.processes import UNFORKED_JOBS
from support.projects import TONE
from support.servers import word_judge
from support.web import until


@pytest.mark.slow
def test_a_program_goes_from_a_new_project_to_a_corrected_score(site, serve):
    kind = {"Content-Type": "application/json"}
    made = site.request("POST", "/api/v1/projects", '{"name": "帮助 Desk"}'.encode(), kind, 201).json
    site.request("POST", "/api/v1/projects", '{"name": "帮助 desk"}'.encode(), kind, 400)
    assert site.request("GET", "/api/v1/projects").json == [made]
    site.api = "/api/v1/projects/%E5%B8%AE%E5%8A%A9-desk"
    target, spec = serve(lambda request: request.json["q"]), site.call("GET", "/spec")
    added = {"target": {"url": target.url, "body": {"q": "{{input}}"}}, "judges": {"j": serve(word_judge).as_judge()}}
    text = "".join(f"{name}: {value}\n" for name, value in {**added, "rubrics": [TONE]}.items())
    site.call("PUT", "/spec", {**spec, "text": spec["text"] + text})
    assert "There are no cases" in site.finished(site.call("POST", "/runs", status=202))["error"]

    cases = [{"id": n, "input": "bad" if n < 3 else f"fine {n}"} for n in range(13)]
    assert "`inptu`" in site.call("POST", "/cases", [{"inptu": "Hi"}], 400)["error"]
    site.call("POST", "/cases", [*cases, cases[0]], 400)
    site.call("POST", "/cases", cases, 201)
    assert site.call("PATCH", "/cases/12", {"status": "rejected", "version": 1})["version"] == 2
    site.call("PATCH", "/cases/12", {"status": "approved", "version": 1}, 409)
    job = site.finished(site.call("POST", "/runs", status=202))
    assert (job["run"], job["complete"], job["progress"]["Verdicts"]) == ("1", True, {"done": 12, "total": 12})
    assert [each["job"] for each in site.call("GET", "/runs")] == [job]

    for item in site.call("GET", "/runs/latest/sample?rubric=tone")["items"]:
        label = {"case": item["case"], "rubric": "tone", "reviewer": "Ana", "origin": "sample"}
        site.call("POST", "/runs/1/labels", {**label, "label": "Rude" if item["output"] == "bad" else "polite"})
    assert "Write polite, rude" in site.call("POST", "/runs/1/labels", {**label, "label": "meh"}, 400)["error"]
    assert site.call("GET", "/runs/1/results")["rubrics"]["tone"]["estimate"]["value"] == 0.75
    rows = site.call("GET", "/runs/1/rows?view=failed&offset=1&limit=1")
    assert (rows["total"], [(each["case"], each["human"]) for each in rows["items"]]) == (3, [("1", "rude")])


@pytest.fixture
def held(project, site, serve):
    """A run that has ten of its thirty answers, and waits for the gate."""
    site.project.write(UNFORKED_JOBS, "")
    gate, arrived = threading.Event(), []

    def target(request):
        arrived.append(request.json["q"])
        if len(arrived) > 10:
            gate.wait(60)
        return "Fine."

    settings = {"url": serve(target).url, "body": {"q": "{{input}}"}, "concurrency": 1}
    project.spec(target=settings, judges={"j": serve(word_judge).as_judge()}, rubrics=[TONE])
    project.inputs(*map(str, range(30)))
    job = site.call("POST", "/runs", status=202)
    assert site.call("POST", "/runs", status=202)["id"] == job["id"]
    until(lambda: site.call("GET", f"/jobs/{job['id']}")["progress"].get("Answers", {}).get("done") == 10)
    yield job, gate, arrived
    gate.set()


def assert_whole(site, job, arrived):
    assert site.finished(job)["complete"] is True
    assert site.call("GET", "")["runs"] == ["1"]
    assert site.call("GET", "/runs/1/results")["rubrics"]["tone"]["scored"] == 30
    assert len(arrived) <= 31


@pytest.mark.slow
def test_a_run_can_be_stopped_and_resumed(site, held):
    job, gate, arrived = held
    assert "Run 1 is under way" in site.get(f"/jobs/{job['id']}").text
    site.call("POST", "/runs/1/resume", status=409)
    site.call("POST", f"/jobs/{job['id']}/stop")
    assert site.finished(job)["state"] == "stopped"
    assert site.call("GET", "/runs/1/results")["answered"] == 10
    gate.set()
    assert_whole(site, site.call("POST", "/runs/1/resume", status=202), arrived)


@pytest.mark.parametrize("ending", ["ended", "killed", "killed with its job"])
@pytest.mark.slow
def test_a_run_outlasts_a_restart(site, held, ending):
    job, gate, arrived = held
    if ending == "killed with its job":
        files = list(Path(f"/proc/{site.process.pid}/task").glob("*/children"))
        if not files:
            pytest.skip("This needs Linux's /proc.")
        (child,) = " ".join(file.read_text() for file in files).split()
        site.kill()
        os.kill(int(child), signal.SIGKILL)
    else:
        site.stop() if ending == "ended" else site.kill()
    site.start()
    site.get()
    gate.set()
    assert_whole(site, job, arrived)


@pytest.mark.slow
def test_a_run_starts_only_at_the_cost_that_was_shown(project, site, serve):
    judge = serve(word_judge).as_judge(price={"input": 1000, "output": 0})
    project.spec(judges={"j": judge}, rubrics=[TONE]).outputs("One.", "Two.")
    panel = site.panel(site.post("/runs/forecast"))
    assert f"About ${project.run('--dry-run')['usage']['cost']:.2f} in model calls" in panel
    basis = panel.split('name="basis" value="')[1][:32]
    project.outputs("One.", "Two.", "Three.")
    assert "has changed" in site.post("/runs", 400, basis=basis)["error"]
