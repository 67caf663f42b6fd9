"""The guides to runs, and to what changes between them."""

import shutil
from datetime import datetime, time, timedelta
from xml.etree import ElementTree

import pytest
import yaml
from support import ROOT
from support.labelling import answer
from support.manual import follows
from support.projects import TONE
from support.servers import completion

POLITE = {"name": "tone", "not_contains": "rude"}


@follows("docs/guides/runs.md")
def test_running_and_deleting(reader, project):
    cases = [answer(0), answer(1, rude=True) | {"id": "c81f3a"}]
    project.cases(cases).spec(judges={"j": "openai:gpt-5-mini"}, rubrics=[TONE])
    assert "run 1: 2 cases, 2 answered" in reader.run("--resume")
    assert len(reader.server.requests) == 2
    assert "Answer 1 is rude" in reader.run("jurybox results")
    reader.run("jurybox export")
    assert "Answer 1 is rude" in (project.folder / "report.html").read_text("utf-8")

    project.run()
    assert "This deletes run 2" in reader.run("--run", typed="y")
    assert "No run is that old" in reader.run("--older-than")
    assert "delete them yourself: cases.jsonl, report.html" in reader.run("--case", typed="y")
    assert b"Answer 1 is rude" not in project.stored_bytes()
    reader.run("--project", typed="y")
    assert not (project.folder / "jurybox.yaml").exists()


@follows("docs/guides/comparing.md#compare")
def test_comparing(reader, project):
    project.spec(rubrics=[POLITE])
    for is_rude in (True, True, True, True, False):
        project.cases(
            answer(n, is_rude) | {"id": f"q{n}", "topic": ["fees", "hours"][n % 2]} for n in range(10, 22)
        ).run()
    project("export", "baseline.jsonl", "--run", 1)
    assert "Run 5 against run 4, on 12 shared cases Tone. Better" in reader.run("jurybox compare")
    assert "fees 6 +100" in reader.run("--by topic")
    assert "Answer 17" in reader.run("--case q17") and "Answer 10" not in reader.shown
    assert "Run 5 against baseline.jsonl" in reader.run("baseline.jsonl")
    assert "Run 6 against run 5" in reader.run("run --compare")


@pytest.mark.slow
@follows("docs/guides/comparing.md#choosing-between-variants")
def test_variants(reader, project):
    project.cases([{"input": "Why?", "plan": "free"}])
    reader.spec(rubrics=[POLITE])("run")
    assert project.rows("--run", "gpt-5-mini+terse")[0]["output"].endswith(
        "sentence.A customer on the free plan asks: Why?"
    )
    assert project.rows("--run", "claude-haiku-4-5+kind")[0]["output"] == "Claude."
    reader.connect(lambda request: "Live.")
    project.write("app.py", "def answer(question):\n    return 'Next.'")
    reader.spec(rubrics=[POLITE])("run")
    assert [project.rows("--run", name)[0]["output"] for name in ("live", "next")] == ["Live.", "Next."]


@pytest.mark.slow
@follows("docs/guides/improving.md")
def test_improving(reader, project):
    """The stand-ins repeat the counts of the page's run, so the interval and the wording must be the page's."""
    shutil.copytree(ROOT / "examples/routing", project.folder, dirs_exist_ok=True)
    assert reader.take("text") == (project.folder / "system.md").read_text("utf-8")
    cases = {row["id"]: row for row in project.sheet("cases.csv")}
    queues, new_prompt = {row["input"]: row["reference"] for row in cases.values()}, "Know each queue".ljust(924, ".")

    def respond(request):
        if request.json["model"] == "gpt-5":
            return completion({"idea": "Define the queues.", "prompt": new_prompt})
        prompt, message = (each["content"] for each in request.json["messages"])
        return completion(queues[message] if new_prompt in prompt or message in right_before else "other")

    reader.server.respond = respond
    budget, search, adopt = (reader.take("sh").replace("accuracy", "queue") for _ in range(3))
    assert "8 rounds and at most 488 answers" in reader.execute(budget)
    assert not reader.server.requests
    right_before = set()
    held_out = project("improve", "queue", "--no-test", "--json").json["splits"]["held_out"]
    right_before |= {cases[id]["input"] for id in held_out[8:]}
    reader.execute(search)
    reader.quotes()
    reader.execute(adopt)
    assert (project.folder / "system.md").read_text("utf-8").strip() == new_prompt


@follows("docs/guides/ci.md#a-gate-for-ci", "docs/guides/ci.md#github-actions")
def test_the_gate(reader, project, monkeypatch):
    cases = [answer(n) | {"reference": answer(n)["output"]} for n in range(12)]
    project.cases(cases).cases([{"input": "Hi", "output": "It is $4.", "reference": "It is $4."}], "saved.jsonl")
    reader.spec(judges={"j": "openai:gpt-5-mini"}, rubrics=["accuracy"], sets={"regressions": "saved.jsonl"}).run()
    project("check", "--accept")

    shutil.rmtree(project.folder / ".jurybox")
    project.cases(cases[:6] + [answer(n, rude=True) | {"reference": answer(n)["output"]} for n in range(6, 12)])
    steps = yaml.safe_load(reader.take("yaml"))["jobs"]["evaluate"]["steps"]
    install, run, check = (step["run"] for step in steps if "run" in step)
    assert install.startswith("pip install")
    reader.execute(run.removesuffix(" || test $? = 3"))
    reader.execute(check.replace("$GITHUB_STEP_SUMMARY", "summary.md"), status=1)
    assert len(ElementTree.parse("jurybox.xml").findall(".//failure")) == 2
    assert "the minimum is 0.8" in (summary := (project.folder / "summary.md").read_text("utf-8"))
    assert "Worse: the judges prefer baseline.jsonl" in summary and "1 answer passed" in summary


@follows("docs/guides/over-time.md")
def test_the_nightly_check(reader, project):
    (collector,) = map(yaml.safe_load, reader.not_run("# otelcol.yaml"))
    spec = reader.take("yaml")
    folder = yaml.safe_load(spec)["cases"]
    assert collector["exporters"]["file"]["path"].startswith(f"{folder}/")
    project.spec(**yaml.safe_load(spec.replace(folder, "traces")), rubrics=[POLITE])
    noon = datetime.combine(datetime.now().astimezone(), time(12))
    for days_ago in (1, 3):
        rows = (answer(n, rude=days_ago == 1) for n in range(days_ago * 30, days_ago * 30 + 30))
        project.cases((row | {"time": str(noon - timedelta(days_ago))} for row in rows), f"traces/{days_ago}.jsonl")

    history, compare, check, seed = (reader.take("sh") for _ in range(4))
    assert "100% of 30 answers pass" in reader.execute(seed)
    *schedule, command = reader.take("text").split(maxsplit=5)
    assert schedule[2:] == ["*"] * 3
    assert "a drop beyond chance" in reader.execute(command.partition("&& ")[2], status=1)
    assert "Worse: -100 points" in reader.execute(history)
    assert "Run 2 against run 1, on different cases" in reader.execute(compare)
    assert "a drop beyond chance" in reader.execute(check, status=1)
