"""The guides to applications, and to where cases come from."""

import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from support import ROOT
from support.labelling import fill_in_workbook, write_sheet
from support.manual import follows, stand_in
from support.projects import TONE
from support.servers import Response, completion
from support.simulator import scripted_user
from support.writer import Writer

import jurybox

ANY_ANSWER = [{"name": "short", "max_words": 100}]
APP = """
import json, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"Started for " + asked["message"].encode())

HTTPServer(("127.0.0.1", int(sys.argv[1])), Echo).serve_forever()
"""


def answer_from(reader, application=None):
    """What the next example's target says to "Hi"."""
    if application:
        reader.connect(application)
    reader.spec(rubrics=ANY_ANSWER).cases([{"input": "Hi", "language": "Malay"}]).run()
    return reader.project.rows()[0]


@follows(
    "docs/guides/targets.md#http",
    "docs/guides/targets.md#streams",
    "docs/guides/targets.md#a-set-up-request",
    "docs/guides/targets.md#starting-the-application",
    "docs/guides/targets.md#aibots",
)
def test_targets_over_http(reader, monkeypatch):
    row = answer_from(reader, lambda request: {"reply": {"text": request.text, "sources": [{"text": "A page."}]}})
    assert json.loads(row["output"]) == {"messages": [{"role": "user", "content": "Hi"}], "language": "Malay"}
    assert row["context"] == ["A page."]

    events = [*(json.dumps({"choices": [{"delta": {"content": each}}]}) for each in ("Hel", "lo")), "[DONE]"]
    stream = Response("".join(f"data: {each}\n\n" for each in events), headers={"Content-Type": "text/event-stream"})
    assert answer_from(reader, lambda request: stream)["output"] == "Hello"

    def aibots(request):
        assert request.headers["X-ATLAS-Key"] == "an-atlas-key"
        if request.path.endswith("/chats"):
            return {"id": request.json["agents"][0]}
        return {"response": {"content": f"{request.path} {request.text}"}, "rag": {"chunks": ["A page."]}}

    for name, value in {"URL": reader.address, "BOT": "b1", "KEY": "an-atlas-key", "API_KEY": "an-atlas-key"}.items():
        monkeypatch.setenv(f"AIBOTS_{name}", value)
    assert answer_from(reader, aibots)["output"] == "/chats/b1/messages?streaming=false&cloak=false content=Hi"
    reader.project.write("app.py", APP)
    assert answer_from(reader)["output"] == "Started for Hi"
    assert answer_from(reader)["output"].startswith("/api/chats/my-bot-id/messages")


@follows(
    "docs/guides/targets.md#a-chat-model",
    "docs/guides/targets.md#a-python-function",
    "docs/guides/targets.md#tool-calls",
    "docs/guides/targets.md#a-kind-of-your-own",
)
def test_models_functions_and_plugins_as_targets(reader, project, monkeypatch):
    assert answer_from(reader)["output"] == "You are a help desk.Hi"
    project.write("my_app.py", "def answer(question):\n    return question + '!'")
    assert answer_from(reader)["output"] == "Hi!"

    project.spec(judges=["builtin:overlap"], rubrics=["accuracy"])
    reader.python(my_function=lambda question: {"output": "The fee is $40.", "context": ["The fee is $40."]})
    assert reader.shown == "1.0\n"
    reply = reader.python()["reply"]
    jurybox.run("jurybox.yaml", target=reply)
    assert [turn["content"] for turn in project.rows()[0]["messages"][-2:]] == [
        "Shipped on Monday.",
        "It was shipped on Monday.",
    ]

    def asks_for_the_tool(request):
        called = {"name": request.json["tools"][0]["function"]["name"], "arguments": '{"number": 17}'}
        return completion(None, "tool_calls", tool_calls=[{"id": "c1", "type": "function", "function": called}])

    reader.server.respond = asks_for_the_tool
    assert answer_from(reader)["messages"][-1]["tool_calls"][0]["function"]["name"] == "find_order"

    project.write("site/bots.py", "def make(bot, token):\n    return lambda text: f'{bot} has {len(token)}'")
    project.write("site/bots-1.dist-info/METADATA", "Name: bots\nVersion: 1")
    project.write("site/bots-1.dist-info/entry_points.txt", "[jurybox.targets]\nmy-platform = bots:make")
    monkeypatch.syspath_prepend(project.folder / "site")
    monkeypatch.setenv("PLATFORM_TOKEN", "twelve chars")
    assert answer_from(reader)["output"] == "help-desk has 12"


@follows("docs/guides/simulation.md")
def test_simulated_users(reader, project):
    def respond(request):
        if request.json.get("model") == "gpt-5":
            return scripted_user(request, lambda goal: ["Cancel my order.", goal[-4:-1], "goal met"])
        return stand_in(request) or {"reply": "Cancelled." if "101" in request.json["message"] else "Which one?"}

    reader.server.respond = respond
    project.write("cases.csv", reader.take("text"))
    assert reader.spec().run()["rubrics"]["solved"]["jury_score"] == 1
    assert [turn["content"] for turn in project.rows()[0]["messages"]][1:] == ["Which one?", "101", "Cancelled."]
    assert len({each.json["chat"] for each in reader.server.requests if each.path == "/chat"}) == 1


@pytest.mark.slow
@follows("docs/guides/generation.md")
def test_generating(reader, project):
    reader.server.respond = Writer()
    project.write("docs/codes.md", "# Codes\n\nA security code is sent by text message, and it lasts for ten minutes.")
    project.write("manual_app.py", "def reply(question, history):\n    return 'It lasts for ten minutes.'")
    reader.spec(cases=None, target="manual_app:reply", judges=["builtin:overlap"])
    reader.run("personas approve")
    reader.execute(reader.take("sh").replace("--count 100", "--count 10"))
    reader.run("cases export")
    fill_in_workbook("cases.xlsx", lambda row: "approved", "status")
    assert "10 answered" in reader.run("jurybox run")

    project.spec(**yaml.safe_load(reader.take("yaml") + reader.take("yaml")))
    planned = project("generate", "cases", "--count", 90, "--dry-run", "--json").json
    plan = planned["plan"]
    assert (plan["persona"]["Ruth"], plan["type"]["edge"], plan["language"]["Spanish"]) == (10, 36, 45)
    assert "cant get my code" in planned["prompt"]


def logged(number, days_ago, text="Fine."):
    return {
        "request": {"messages": [{"role": "user", "content": f"Where is my parcel number {number}?"}]},
        "response": {"choices": [{"message": {"content": text}}]},
        "metadata": {"model": "small", "session": f"s{number}"},
        "created": int((datetime.now(UTC) - timedelta(days_ago)).timestamp()),
    }


@follows("docs/guides/traffic.md")
def test_real_traffic(reader, project):
    judging = {"judges": {"j": "openai:gpt-5-mini"}, "rubrics": [TONE]}
    spans = gzip.decompress((ROOT / "tests/logs/traces/openai-spans.jsonl.gz").read_bytes()).decode()
    batches = [json.loads(line) for line in spans.splitlines()]
    for group in (group for batch in batches for group in batch["resourceSpans"]):
        group["resource"]["attributes"].append({"key": "cloud.region", "value": {"stringValue": "west"}})
        for span in (span for scope in group["scopeSpans"] for span in scope["spans"]):
            span.setdefault("attributes", []).append({"key": "app.plan", "value": {"stringValue": "free"}})
    project.cases(batches, "traces/monday.jsonl")
    reader.spec(**judging).run(status=None)
    assert {(row["tags"]["plan"], row["tags"]["region"]) for row in project.rows()} == {("free", "west")}

    project.cases([logged(n, n + 0.5, "Too bad." if n < 2 else "Fine.") for n in range(10)], "logs/app.jsonl")
    reader.spec(**judging)
    assert "The judges pass 71% of 7 answers" in reader.run("--since 7d")
    assert [row["tags"]["model"] for row in project.rows()] == ["small"] * 7
    assert "Saved 2 cases in the set regressions" in reader.run("--save all")
    assert "real requests that no test case has" in reader.run("coverage")


@pytest.mark.slow
@follows("docs/guides/promptfoo-inspect.md")
def test_results_from_other_tools(reader, project):
    project.write("results.json", gzip.decompress((ROOT / "tests/logs/results/promptfoo.json.gz").read_bytes()))
    project.write("jurybox.yaml", "name: capitals")
    assert "plain+careful (run 1) 67%" in reader.run("--cases results.json", status=3)  # One provider had an error.
    assert "of run 4" in reader.run("jurybox sample")
    fill_in_workbook("sample.xlsx", lambda row: "pass", "overall")
    assert "promptfoo is unproven: it agreed with your reviewers on 1 of 2" in reader.run("jurybox label")
    assert not reader.server.requests

    write_sheet(project, [{"input": "Hi", "output": "What?", "score": "rude", "why": "Abrupt."}], "scored.csv")
    reader.spec(rubrics=[TONE]).run()
    assert (project.rows()[0]["verdict"], project.rows()[0]["judges"]["old"]["reason"]) == ("rude", "Abrupt.")
