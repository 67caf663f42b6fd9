"""The README, and the pages for reference and for developers. The tutorial is tested beside `diagnose`."""

import ast
import json
import re
import shlex

import pytest
from support import ROOT
from support.labelling import fill_in_workbook, write_sheet
from support.manual import follows

import jurybox
from jurybox.judges import registry

FEE = "The permit fee is $40 a year."


@pytest.fixture
def light_jury(monkeypatch):
    """`builtin:overlap` does the work of `builtin:jury`, whose models have tests of their own."""
    for rubric in ("accuracy", "answered"):
        monkeypatch.setitem(registry._BUILTIN, ("builtin:jury", rubric), registry._BUILTIN["builtin:overlap", rubric])


def help_desk(reader, size):
    """An application that is rude to every fifth question."""

    def reply(request):
        is_rude = int(re.search(r"\d+", request.json["message"])[0]) % 5 == 0
        return {"reply": {"text": FEE + " Too bad, rude one!" * is_rude, "sources": [{"text": FEE}]}}

    reader.connect(reply)
    reader.project.write("docs/fees.md", f"# Fees\n\n{FEE}")
    write_sheet(reader.project, [{"input": f"What is the permit fee in zone {n}?"} for n in range(size)], "cases.csv")


@pytest.mark.slow
@follows("README.md")
def test_the_readme(reader, light_jury):
    targets = re.findall(r"(?m)^(\w+):", (ROOT / "Makefile").read_text("utf-8"))
    assert {each.split()[1] for each in reader.not_run("make")} <= {*targets}

    cases = [{"input": "What is the fee?", "reference": FEE}]
    result = reader.python(jurybox=jurybox, cases=cases, my_bot=lambda question: f"{FEE} [1]")["result"]
    assert [each.jury_score for each in result.rubrics.values()] == [1, 1]

    reader.run("cd my-project")
    help_desk(reader, 15)
    reader.spec(embeddings="none")
    assert "15 answered" in reader.run("jurybox run")
    reader.run("jurybox sample")
    fill_in_workbook("sample.xlsx")
    assert "reviewers would pass about 80%" in reader.run("jurybox label")
    assert "Run 1 passed" in reader.run("jurybox check")


@follows("docs/reference/spec.md")
def test_the_spec(reader, light_jury, monkeypatch):
    monkeypatch.setenv("APP_TOKEN", "a-token-for-the-app")
    history = json.loads(reader.take("json"))
    help_desk(reader, 2)
    project = reader.spec(embeddings="none")
    rubrics = project.run()["rubrics"]
    assert ([*rubrics["accuracy"]["judges"]], rubrics["tone"]["jury_score"]) == (["mini", "builtin"], 0.5)
    assert reader.server.requests[0].headers["Authorization"] == "Bearer a-token-for-the-app"

    target = project.settings["target"] | {"body": {"message": "{{input}}", "history": "{{history}}"}}
    project.cases([{"input": "And order 1?", "history": history}]).spec(cases="cases.jsonl", target=target).run()
    assert [each.json["history"] for each in reader.server.requests if "history" in each.json] == [history]


@follows("docs/reference/models.md")
def test_the_models(reader, monkeypatch):
    monkeypatch.setenv("AZURE_ENDPOINT", reader.address)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "for the stand-in")
    reader.spec(rubrics=["empathy"]).outputs("Sorry to hear it.").run()
    seeds = {each.json["model"]: each.json.get("seed") for each in reader.server.requests}
    assert seeds == {"gpt-5-mini": None, "llama3.3": 123, "my-deployment": None}


@follows("docs/reference/python.md")
def test_the_python_reference(reader):
    assert reader.python()["result"].rubrics["tone"].estimate.labels == 50
    reader.project.outputs(FEE, reference=FEE).spec(judges=["builtin:overlap"])
    reader.python()
    assert "accuracy 1.0, not yet corrected by labels" in reader.shown
    names = reader.python()
    assert (names["found"].labels, names["judge"].status) == (3, "unproven")
    reader.python()
    assert "agrees with reviewers on pass or fail for 5 of" in reader.shown and "unclear" in reader.shown


@follows("docs/built-in-judges.md")
def test_the_built_in_judges(reader, light_jury):
    assert reader.spec().outputs(FEE, reference=FEE).run()["rubrics"]["accuracy"]["jury_score"] == 1
    for command in reader.not_run("python benchmarks/"):
        _, script, *arguments = shlex.split(command)
        flags = re.findall(r'add_argument\(\s*"(--[\w-]+)"(.*)', (ROOT / script).read_text("utf-8"))
        needed = {flag for flag, rest in flags if "required=True" in rest}
        assert needed <= {each for each in arguments if each.startswith("--")} <= {*dict(flags)}, command


@follows("docs/architecture.md", "docs/development.md")
def test_the_pages_for_developers(reader):
    reader.not_run("cases ─► target")
    reader.python()
    assert "Hello" in reader.shown
    reader.python()
    assert "Inaccurate" in reader.shown and "It guesses." in reader.shown
    (command,) = reader.not_run(".venv/bin/python docs/images/screenshots.py")
    assert ast.parse((ROOT / command.split()[1]).read_text("utf-8")).body
