"""A project's owner is not the server's owner."""

import json
from contextlib import closing

import pytest
from support.projects import TONE
from support.servers import Response, word_judge

from jurybox.models.address import ModelAddress
from jurybox.server.workspace import StoredWorkspace
from jurybox.spec.models import ModelSettings
from jurybox.store.database import Database

CASES = json.dumps({"input": "When?", "output": "At nine.", "reference": "At nine."}).encode()


@pytest.mark.slow
def test_a_spec_cannot_run_code_or_read_files(project, team, tmp_path_factory):
    private = tmp_path_factory.mktemp("server") / "private.md"
    private.write_text("Only for the server.")
    project.write("app.py", "open(__file__ + '.ran', 'w')\ndef answer(question): return question")
    project.inputs("Q").spec(target="app:answer", rubrics=[{"name": "same", "match": "exact"}])
    project.cases([{"input": "Q", "reference": "Q"}])
    admin = team().admin
    owner = admin.invite("owner", "Bo")
    admin.start_project("test\u00a0#2")  # In YAML, a plain space before # would start a comment.
    assert admin.call("GET", "")["name"] == "test #2"
    assert "would run code on the server" in owner.run()["error"]

    chat = {"model": "openai:m"}
    for settings in (
        {"target": "os:system"},
        {"target": {"plugin": "any"}},
        {"target": {"url": "http://x.example/{{input}}", "start": ["sh"]}},
        {"rubrics": [{"name": "r", "match": "os:system"}]},
    ):
        assert "would run code" in owner.put_spec(400, name="test", **settings)["error"]
    for path in (str(private), "../../private.md", "~/private.md", "docs/../../private.md", "C:\\private.md"):
        for settings in (
            *({name: path} for name in ("knowledge", "cases", "personas", "locale", "include")),
            {"sets": {"more": path}},
            {"generation": {"examples": path}},
            {"judges": {"j": {**chat, "prompt": path}}},
            {"target": {**chat, "system_prompt": path}},
        ):
            assert "outside the project" in owner.put_spec(400, name="test", **settings)["error"]
    assert "must stay `test`" in owner.put_spec(400, name="theirs")["error"]
    assert "app:answer" in owner.call("GET", "/spec")["text"]
    sampled = owner.post("/personas/sample", dataset=str(private.parent), count="1")
    assert "outside the project" in owner.panel(sampled)


def test_keys_and_addresses(project, serve, team, workers, cluster, postgres, monkeypatch):
    judge, other, closed, collector = serve(word_judge), serve(word_judge), serve(word_judge), serve(lambda _: "")
    allowed = f"127.0.0.1:{judge.server_port},localhost:{other.server_port},127.0.0.1:{collector.server_port}"
    monkeypatch.setenv("JURYBOX_ALLOW_HOSTS", allowed)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "SERVERS_OWN"):
        monkeypatch.setenv(name, "the-servers-own")
    started = team()
    owner = started.member("Bo")
    owner.start_project("Test")
    owner.upload("/drafts/case/upload", {"cases.jsonl": CASES})

    def judged_by(settings, **more):
        owner.put_spec(name="Test", cases="cases.jsonl", rubrics=[TONE], judges={"j": settings}, **more)
        return owner.run()

    def failures():
        return [each["cause"] for each in owner.call("GET", "/runs/latest/results")["failures"]]

    judges = {"j": judge.as_judge(api_key="sk-of-the-team")}
    owner.put_spec(name="Test", cases="cases.jsonl", rubrics=[TONE], judges=judges, tracing=True)
    job = owner.call("POST", "/runs", status=202)
    assert job["no_worker"]
    assert "No worker is running" in owner.get(f"/jobs/{job['id']}").text
    worker = workers()
    assert owner.finished(job)["complete"]
    assert judge.requests[0].headers["Authorization"] == "Bearer sk-of-the-team"
    assert "the-servers-own" not in str(judge.requests[0].headers)

    assert "Enter it again" in judged_by(other.as_judge(api_key="${JUDGES_J_API_KEY}"))["error"]
    assert "to be entered again" in owner.get("/settings").text
    echo = {"url": judge.url, "body": {"q": "{{input}} ${JUDGES_J_API_KEY}"}}
    assert "Enter it again" in judged_by(judge.as_judge(), target=echo)["error"]
    owner.put_spec(name="Test")
    owner.call("POST", "/cases", [{"goal": "To know when."}], 201)
    for key, problem in (("${JUDGES_J_API_KEY}", "Enter it again"), ("${SERVERS_OWN}", "There is no key")):
        target, simulation = {"url": judge.url, "body": "{{messages}}"}, {"user": other.as_judge(api_key=key)}
        owner.put_spec(
            name="Test", rubrics=[TONE], judges={"j": judge.as_judge()}, target=target, simulation=simulation
        )
        assert problem in owner.run()["error"]
    assert "There is no key for SERVERS_OWN" in judged_by(other.as_judge(api_key="${SERVERS_OWN}"))["error"]
    assert (
        "There is no key for OPENAI_API_KEY"
        in judged_by({"model": "openai:m", "api_key": "${OPENAI_API_KEY}", "base_url": other.url})["error"]
    )
    owner.post("/keys", name="OPENAI_API_KEY", value="sk-for-the-provider")
    owner.put_spec(name="Test", target={"url": other.url, "body": {"q": "{{input}}", "to": "${OPENAI_BASE_URL}"}})
    owner.post("/keys", name="OPENAI_BASE_URL", value=other.url)
    with closing(StoredWorkspace(project.folder, Database(project.folder))) as workspace:
        assert ModelAddress.of(ModelSettings(model="openai:m"), workspace.open("test").secrets()).base_url is None
    assert other.requests == []

    judged_by({"model": "openai:m", "base_url": f"http://localhost:{closed.server_port}"})
    assert failures() == ["blocked"]
    judged_by(judge.as_judge(), target={"url": closed.url + "/{{input}}"})
    assert failures() == ["blocked"]
    other.respond = lambda request: Response("", 307, {"Location": closed.url + request.path})
    assert not judged_by(other.as_judge())["complete"]
    assert (len(other.requests), closed.requests) == (1, [])
    assert [each.path for each in collector.requests] == ["/v1/traces"]  # Only the first run asked for tracing.

    tables = cluster.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", postgres)
    stored = str([cluster.execute(f"SELECT * FROM {name}", postgres) for (name,) in tables])
    shown = "".join(owner.get(page).text for page in ("/spec", "/settings", "/jury", "/record"))
    assert "JUDGES_J_API_KEY" in stored
    assert "sk-of-the-team" not in stored + shown + started.log_text + worker.log_text
