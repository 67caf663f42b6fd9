"""Export each call to a model as an OpenTelemetry span, in the GenAI conventions. Only `tracing: true` imports this."""

import asyncio
import json
import logging
import os
import re
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.util.re import parse_env_headers

from jurybox.calls.session import CallSession
from jurybox.conversations import Turn
from jurybox.errors import CallError, Cause, JuryboxError
from jurybox.logs import log
from jurybox.models.address import ModelAddress
from jurybox.models.protocol import ModelReply, ProviderError
from jurybox.text import count, storable

_CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_PROVIDERS = {"azure": "azure.ai.openai", "gemini": "gcp.gemini", "bedrock": "aws.bedrock"}
_FINISH_REASONS = {"whole": "stop", "cut off": "length", "refused": "content_filter", "filtered": "content_filter"}
_STATUS = re.compile(r"code: (\d{3})")
_caught: ContextVar[list[str] | None] = ContextVar("caught", default=None)


def _catch(record: logging.LogRecord) -> bool:
    if (messages := _caught.get()) is not None:
        messages.append(record.getMessage())
    return messages is None


for _module in (OTLPSpanExporter.__module__, parse_env_headers.__module__):
    logging.getLogger(_module).addFilter(_catch)


@contextmanager
def _sdk_messages() -> Iterator[list[str]]:
    """Collect what the SDK would log for this thread: it reports every retry, and quotes a wrong header's key."""
    messages: list[str] = []
    token = _caught.set(messages)
    try:
        yield messages
    finally:
        _caught.reset(token)


class _CountingExporter(OTLPSpanExporter):
    exported, problem = 0, "did not take them in time"
    is_closing = _has_given_up = False

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        if self._has_given_up:
            return SpanExportResult.FAILURE
        with _sdk_messages() as messages:
            result = super().export(spans)
        if result is SpanExportResult.SUCCESS:
            self.exported += len(spans)
        else:
            status = _STATUS.search(" ".join(messages))
            self.problem = f"answered HTTP {status[1]}" if status else "could not be reached, or kept failing"
            self._has_given_up = self.is_closing  # Each batch that is left would hold up the command as long again.
        return result


class Tracing:
    """One session's spans. It has a provider of its own, so a program that traces its own work is left alone."""

    def __init__(self, session: CallSession) -> None:
        _check_variables()
        self._session, self._recorded = session, 0
        self._has_content = os.environ.get(_CONTENT_VARIABLE, "").lower() in ("true", "span_only", "span_and_event")
        resource = Resource({"service.name": "jurybox"}).merge(OTELResourceDetector().detect())
        sampler = ALWAYS_OFF if os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower() == "none" else None
        try:
            self._exporter = _CountingExporter()
            self._provider = TracerProvider(sampler, Resource.create(resource.attributes), shutdown_on_exit=False)
            self._provider.add_span_processor(BatchSpanProcessor(self._exporter))
        except ValueError as error:
            raise JuryboxError(f"One of the OTEL variables is wrong: {error}") from None
        self._tracer = self._provider.get_tracer("jurybox")
        session.push_async_callback(self._close)

    async def traced(
        self, title: str, model: ModelAddress, turns: Sequence[Turn], sent: dict[str, Any], call: Awaitable[ModelReply]
    ) -> ModelReply:
        """Await one attempt. `title` says who is called, such as a judge."""
        asked = {f"gen_ai.request.{name}": sent[name] for name in ("temperature", "seed", "max_tokens") if name in sent}
        about = {"gen_ai.provider.name": _PROVIDERS.get(model.provider, model.provider), "jurybox.caller": title}
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model.name, **about, **asked}
        span = self._tracer.start_span(f"chat {model.name}", kind=SpanKind.CLIENT, attributes=attributes)
        if self._has_content:
            span.set_attribute("gen_ai.input.messages", self._messages(turns))
        try:
            reply = await call
            reason = _FINISH_REASONS[reply.ending]
            span.set_attribute("gen_ai.response.finish_reasons", [reason])
            span.set_attribute("gen_ai.usage.input_tokens", reply.input_tokens)
            span.set_attribute("gen_ai.usage.output_tokens", reply.output_tokens)
            if self._has_content:
                said = Turn(role="assistant", content=reply.text, tool_calls=reply.tool_calls)
                span.set_attribute("gen_ai.output.messages", self._messages([said], finish_reason=reason))
            return reply
        except BaseException as error:
            span.set_attribute("error.type", _kind_of(error))
            span.set_status(StatusCode.ERROR)
            raise
        finally:
            self._recorded += span.is_recording()
            span.end()

    def _messages(self, turns: Sequence[Turn], **more: str) -> str:
        messages = [{"role": turn["role"], "parts": _parts(turn), **more} for turn in turns]
        return storable(json.dumps(self._session.secrets.filter.hide(messages), ensure_ascii=False))

    async def _close(self) -> None:
        self._exporter.is_closing = True
        await asyncio.to_thread(self._provider.shutdown)
        if lost := self._recorded - self._exporter.exported:
            # It is logged, and kept out of the results, since it is for whoever set the variables.
            log(
                f"{count(lost, 'span')} could not be exported: the collector {self._exporter.problem}. Check the "
                "OTEL_EXPORTER_OTLP variables. No result is affected.",
                logging.WARNING,
            )


def _exporter_variable(setting: str) -> tuple[str, str]:
    """The name and the value of the variable that decides a setting. The one for traces outranks the general one."""
    name = f"OTEL_EXPORTER_OTLP_TRACES_{setting}"
    name = name if os.environ.get(name) else f"OTEL_EXPORTER_OTLP_{setting}"
    return name, os.environ.get(name, "").strip()


def _check_variables() -> None:
    """Refuse the mistakes that would lose every span. An address or a header may hold a key, so none is quoted."""
    name, protocol = _exporter_variable("PROTOCOL")
    if protocol not in ("", "http/protobuf"):
        raise JuryboxError(f"Spans are sent as http/protobuf, and {name} asks for {protocol}.")
    name, endpoint = _exporter_variable("ENDPOINT")
    if endpoint and not endpoint.lower().startswith(("http://", "https://")):
        raise JuryboxError(f"{name} must start with http:// or https://.")
    name, headers = _exporter_variable("HEADERS")
    with _sdk_messages() as complaints:
        parse_env_headers(headers, liberal=True)
    if complaints:
        raise JuryboxError(f"{name} must look like Authorization=Basic%20KEY,Another-Header=value.")


def _kind_of(error: BaseException) -> str:
    """No more of an error is exported, since a provider's message may quote the prompt or a key."""
    if isinstance(error, ProviderError):
        return str(error.status)
    if isinstance(error, CallError):
        return error.cause.value
    return type(error).__name__ if isinstance(error, Exception) else Cause.STOPPED.value


def _parts(turn: Turn) -> list[dict[str, Any]]:
    if turn["role"] == "tool":
        return [{"type": "tool_call_response", "id": turn.get("tool_call_id"), "response": turn["content"]}]
    calls = [{"type": "tool_call", "id": each.get("id"), **each["function"]} for each in turn.get("tool_calls", [])]
    return [{"type": "text", "content": turn["content"]}] * bool(turn["content"]) + calls
