"""Stand-in servers on loopback. They show that protocols and error paths work, and nothing about prompts."""

import json
import re
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: object
    text: str
    at: float
    data: bytes = b""

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def prompt(self):
        return "".join(message["content"] for message in self.json["messages"])

    @property
    def answer(self):
        return re.search(r"<answer>(.*)</answer>", self.json["messages"][1]["content"], re.DOTALL)[1]


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Bytes written to the socket as they are, before it closes."""

    data: bytes
    left_open: bool = False
    """Whether it is the client that must close it."""


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        with suppress(OSError):  # This wakes the server, which otherwise looks up only twice a second.
            self.socket.shutdown(socket.SHUT_RDWR)
        self.shutdown()
        self.server_close()

    def as_judge(self, **settings):
        return {"model": "openai:stand-in", "base_url": f"{self.url}/v1", **settings}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, data.decode(errors="replace"), time.monotonic(), data)
        self.server.requests.append(request)
        reply = self.server.respond(request)
        if isinstance(reply, Raw):
            self.wfile.write(reply.data)
            self.close_connection = not reply.left_open
            return
        reply = reply if isinstance(reply, Response) else Response(reply)
        is_text = isinstance(reply.body, str)
        data = (reply.body if is_text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        kind = "text/plain" if is_text else "application/json"
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_HEAD = do_CONNECT = do_POST

    def log_message(self, *_):
        pass


def completion(content, finish="stop", **message):
    content = content if content is None or isinstance(content, str) else json.dumps(content)
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}


def refusal(status, message, **headers):
    return Response({"error": {"message": message}}, status, {k.replace("_", "-"): v for k, v in headers.items()})


def word_judge(request):
    """Fails an answer, or a claim, that holds the word "bad". Rates an answer by the first number in it."""
    schema = request.json["response_format"]["json_schema"]["schema"]["properties"]
    if "claims" in schema:
        claims = re.findall(r'<claim id="(\d+)">(.*?)</claim>', request.answer, re.DOTALL)
        labels = {id: "unsupported" if "bad" in text else "supported" for id, text in claims}
        return completion({"claims": [{"id": id, "reason": "r", "quote": "", "label": labels[id]} for id in labels]})
    if "score" in schema:
        return completion({"reason": "r", "score": float(re.search(r"\d[\d.]*", request.answer)[0])})
    return completion({"reason": "Because.", "label": schema["label"]["enum"][-1 if "bad" in request.answer else 0]})


def always(label):
    return lambda request: completion({"reason": "r", "label": label})
