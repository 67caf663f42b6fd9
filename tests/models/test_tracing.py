"""Calls to models as spans, sent by the real exporter to a collector on loopback."""

import json
import sys

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.projects import TONE
from support.servers import Response, refusal, word_judge

KEY = "sk-a-key-that-must-stay-here"


@pytest.fixture
def traced(project, serve, monkeypatch):
    def run(reply="", **settings):
        collector = serve(lambda request: reply)
        judge = serve(lambda request: refusal(400, KEY) if "crash" in request.answer else word_judge(request))
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Basic%20abc")
        monkeypatch.setenv("JUDGE_KEY", KEY)
        project.outputs(f"Fine, says {KEY}", "crash").spec(rubrics=[TONE], **settings)
        return project.spec(judges={"j": judge.as_judge(api_key="${JUDGE_KEY}")}).run(status=3), collector.requests

    return run


def spans_in(requests):
    groups = (group for each in requests for group in ExportTraceServiceRequest.FromString(each.data).resource_spans)
    spans = sorted((span for group in groups for span in group.scope_spans[0].spans), key=lambda span: span.status.code)
    return [
        {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes} for span in spans
    ]


@pytest.mark.parametrize("content", ["", "true"])
def test_each_call_is_a_span_with_no_key_and_no_text_unless_asked(traced, monkeypatch, content):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", content)
    summary, requests = traced(tracing=True)
    worked, failed = spans_in(requests)
    assert (requests[0].path, requests[0].headers["Authorization"], summary["notes"]) == ("/v1/traces", "Basic abc", [])
    assert (worked["gen_ai.request.model"], worked["gen_ai.usage.input_tokens"]) == ("stand-in", 100)
    assert (worked["jurybox.caller"], failed["error.type"]) == ("Judge “j”", "400")
    sent = b"".join(each.data for each in requests)
    assert (KEY.encode() in sent, b"Fine, says" in sent) == (False, bool(content))
    if content:
        assert "polite" in json.loads(worked["gen_ai.output.messages"])[0]["parts"][0]["content"]


def test_the_variables_alone_export_nothing(traced):
    assert traced()[1] == []


def test_the_variable_that_turns_export_off_is_heeded(traced, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "none")
    assert traced(tracing=True)[1] == []


def test_a_collector_that_refuses_costs_a_warning_in_every_command_and_no_verdict(project, traced, caplog):
    summary, _ = traced(Response("Who are you?", 401), tracing=True)
    assert summary["rubrics"]["tone"]["scored"] == 1
    project.write("new.md", "Be strict.")
    project("try", "tone", "new.md", status=3)
    lost = "2 spans could not be exported: the collector answered HTTP 401"
    assert [each.partition(".")[0] for each in caplog.messages] == [lost, lost]


def test_what_cannot_be_traced_is_refused_before_any_call(project, serve, monkeypatch, caplog):
    judge = serve(word_judge)
    project.outputs("a").spec(judges={"j": judge.as_judge()}, rubrics=[TONE], tracing=True)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", judge.url)
    for name, value, said in [
        ("EXPORTER_OTLP_PROTOCOL", "grpc", "asks for grpc"),
        ("EXPORTER_OTLP_TRACES_ENDPOINT", judge.url.removeprefix("http://"), "TRACES_ENDPOINT must start with http"),
        ("EXPORTER_OTLP_HEADERS", f"Authorization: Bearer {KEY}", "HEADERS must look like"),
        ("BSP_MAX_QUEUE_SIZE", "0", "max_queue_size"),
    ]:
        with monkeypatch.context() as patch:
            patch.setenv(f"OTEL_{name}", value)
            error = project.error()
        assert (said in error, KEY in error + caplog.text) == (True, False)
    monkeypatch.setitem(sys.modules, "jurybox.models.tracing", None)
    assert ("[tracing]" in project.error(), judge.requests) == (True, [])
