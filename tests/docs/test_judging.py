"""The guides to rubrics, judges and labels."""

import json
import sys
from types import SimpleNamespace

import pytest
from support.labelling import answer, fill_in_workbook, judged, write_sheet
from support.manual import follows
from support.servers import completion
from support.tool_calls import call, conversation

FEE = "The fee is $40."


def verdicts(project, case=0):
    """Of a new run, by rubric."""
    project.run()
    return {row["rubric"]: row["verdict"] for row in project.rows() if row["case"] == str(case)}


@follows(
    "docs/guides/judges.md#rubrics",
    "docs/guides/judges.md#rubrics-that-need-no-judge",
    "docs/guides/judges.md#additive-rubrics",
)
def test_rubrics(reader, project):
    project.outputs("The fee is $4. [1]", reference=FEE, must_say="fee", latency=4)
    assert verdicts(reader.spec()) == {"accuracy": "Accurate", "tone": "polite", "coverage": 4}
    assert verdicts(reader.spec()) == {"cites": "pass", "complete": "pass", "brisk": "fail"}
    assert verdicts(reader.spec().outputs("Billing", reference="billing")) == {"queue": "pass"}
    reader.server.respond = lambda request: completion({"reason_1": "r", "points_1": 3, "reason_2": "r", "points_2": 4})
    assert verdicts(reader.spec()) == {"relevance": 7}


@pytest.mark.slow
@follows("docs/guides/judges.md#judges", "docs/guides/judges.md#judges-of-your-own")
def test_judges(reader, project):
    project.outputs(FEE, reference=FEE)
    assert verdicts(reader.spec()) == {"accuracy": "Accurate", "empathy": "Empathetic"}
    assert [each.json["model"] for each in reader.server.requests if "bereaved" in each.text] == ["claude-haiku-4-5"]
    project.write("my_judges.py", "def is_polite(output):\n    return 'please' in output")
    assert verdicts(reader.spec()) == {"tone": "fail"}


@follows("docs/guides/judges.md#what-is-your-ragas-metric-worth")
def test_a_ragas_metric(reader, project, monkeypatch):
    class RougeScore:
        async def ascore(self, *, reference, response):
            return SimpleNamespace(value=float(reference == response), reason=None)

    monkeypatch.setitem(sys.modules, "ragas.metrics.collections", SimpleNamespace(RougeScore=RougeScore))
    cases = [{"input": f"Q{n}", "output": "Yes" if n % 3 else "No", "reference": "Yes"} for n in range(50)]
    result = reader.python(cases=cases)["result"]
    rows = [row | {"right": "pass" if row["output"] == "Yes" else "fail"} for row in project.sheet("sample.csv")]
    write_sheet(project, rows, "sample.csv")
    reader.python(result=result)
    assert reader.shown == "trusted 1.0 1.0\n"


@follows("docs/guides/judges.md#probing-a-judge")
def test_probing(reader, project):
    judges = {"builtin": "builtin:overlap", "mini": "openai:gpt-5-mini"}
    project.outputs(FEE, "The fee is $99.", reference=FEE).spec(judges=judges, rubrics=["accuracy"]).run()
    reader.server.requests.clear()
    assert "model calls" in reader.run("--dry-run") and not reader.server.requests
    assert "mini, on accuracy: It often misses an invented sentence" in reader.run("jurybox probe")
    assert "caught a changed number in 1 of 1" in reader.run("--judge builtin") and "mini," not in reader.shown


@follows("docs/guides/labels.md", "docs/guides/alignment.md")
def test_labelling_and_aligning(reader, project):
    judged(project, reader.server, [answer(n, rude=n % 5 < 2) for n in range(51)])
    reader.run("jurybox sample")
    assert len(fill_in_workbook("sample.xlsx")) == 50
    assert "This rests on 50 random answers labelled by Ana" in reader.run("--reviewer Ana")

    write_sheet(project, [{"old": 5, "new": n % 5 + 1, "expert": n % 5 + 1} for n in range(20)], "ratings.csv")
    assert "== old == The judge agrees with reviewers on pass or fail for 8 of 20" in reader.run("ratings.csv")
    reader.run("--html")
    assert "tone" in (project.folder / "alignment.html").read_text("utf-8")


@follows("docs/guides/pairs.md")
def test_pairs(reader, project):
    def prefers_kindness(request):
        is_first = request.prompt.rindex("is kind") < request.prompt.rindex("is curt")
        return completion({"reason": "r", "label": "first" if is_first else "second"})

    reader.server.respond = prefers_kindness
    reader.spec()
    for name, word in {"v1": "curt", "v2": "kind"}.items():
        write_sheet(
            project, [{"id": n, "input": f"Q{n}", "output": f"A{n} is {word}."} for n in range(12)], "cases.csv"
        )
        project.run("--name", name)
    assert "The judges prefer v2 for 100% of inputs" in reader.run("jurybox compare")
    reader.run("jurybox sample")
    fill_in_workbook("pairs.xlsx", lambda row: "first" if "kind" in row["first answer"] else "second", "helpful")
    assert "Your reviewers would prefer v2 for about 100% of inputs" in reader.run("jurybox compare")
    project("export", "baseline.jsonl", "--run", "v1")
    assert "helpful, minimum: The jury's score is 1.000" in reader.run("jurybox check")
    reader.python()
    assert reader.shown == "1.0\n"


@follows("docs/guides/conversations.md#recorded-conversations")
def test_recorded_conversations(reader, project):
    project.cases([json.loads(reader.take("json")) | {"id": "0"}], "conversations.jsonl")
    assert verdicts(reader.spec()) == {"solved": "Solved", "accuracy": "Accurate"}
    assert any("Get order 17 refunded." in each.prompt for each in reader.server.requests)


@follows("docs/guides/tool-calls.md")
def test_tool_calls(reader, project):
    earlier = [{"role": "system", "content": "Help."}, *conversation(*[call("search")] * 8)]
    messages = earlier + conversation(call("book_reservation", nonfree_baggages=1))
    expected = [call("book_reservation", nonfree_baggages=0)]
    project.cases([{"id": "0", "messages": messages, "expected_tools": expected}])
    assert verdicts(reader.spec()) == {"tools": "fail", "safe": "pass"}
    reader.execute("jurybox results")
    reader.quotes()

    tries = [
        {"id": n, "repeat": repeat, "messages": conversation(call(tool), ask=f"Q{n}"), "expected_tools": ["book"]}
        | {"reward": int(tool == "book")}
        for n in range(10)
        for repeat, tool in enumerate(["book", "book" if n % 2 else "cancel"], start=1)
    ]
    project.cases(tries, "airline.jsonl")
    reader.spec(cases="airline.jsonl").run()
    reader.run("--all-repeats")
    assert len(fill_in_workbook("sample.xlsx", lambda row: "Solved", "solved")) == 20
    assert "About 100% of cases pass in both tries" in reader.run("jurybox label")
    project("label", "sample.xlsx", "--withdraw")
    assert "About 50% of cases pass in both tries" in reader.run("--column solved=reward")
