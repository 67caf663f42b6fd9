"""Follow a page of the manual as its reader would, with every example taken from the page itself."""

import io
import json
import os
import re
import shlex
import subprocess
from contextlib import redirect_stdout
from functools import cache, wraps
from pathlib import Path
from typing import NamedTuple

import yaml
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from support import ROOT
from support.postgres import SEARCHED
from support.projects import Project
from support.servers import Response, completion, word_judge

DOCS = ROOT / "docs"
_ADDRESS = re.compile(r"https?://[\w.-]+(:\d+)?(?![\w.:-])")


class Example(NamedTuple):
    """A block of code, or one command of a shell block."""

    section: str
    kind: str
    text: str


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


@cache
def examples(page):
    found, section = [], ""
    tokens = MarkdownIt().disable("inline").parse(page.read_text("utf-8"))
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            section = anchor(tokens[at + 1].content)
        elif token.info == "sh":
            steps = re.split("\n|&&", re.sub(r"(?m)(^| )#.*", "", token.content))
            found += [Example(section, "sh", step.strip()) for step in steps if step.strip()]
        elif token.type in ("fence", "code_block"):
            found.append(Example(section, {"py": "python"}.get(token.info, token.info), token.content))
    return found


def examples_at(address):
    """Those of `docs/PAGE.md`, or of `docs/PAGE.md#section` without its subsections."""
    page, _, section = address.partition("#")
    return [each for each in examples(ROOT / page) if section in ("", each.section)]


def follows(*addresses):
    """Gives the test's `reader` the examples of these pages or sections. The test fails if it leaves one unused."""

    def decorate(test):
        @wraps(test)
        def follow(**fixtures):
            left = fixtures["reader"].left = [each for address in addresses for each in examples_at(address)]
            assert left, f"There is no example at {addresses}."
            test(**fixtures)
            assert not left, f"The test did not use these examples: {left}"

        return follow

    return decorate


def stand_in(request):
    """Every provider's models. A judge is `word_judge`, and an application repeats its prompt."""
    if request.path.startswith("/v1/messages"):
        return _claude(request)
    if "/chat/completions" not in request.path:
        return None
    if "response_format" not in request.json:
        return completion(request.prompt)
    if "<answer>" in request.json["messages"][1]["content"]:
        return word_judge(request)
    claims = [{"id": id, "reason": "r", "label": "supported"} for id in re.findall(r'claim id="(\d+)"', request.prompt)]
    return completion({"claims": claims} if claims else {"reason": "r", "label": "Solved"})  # Of a conversation.


def _claude(request):
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    text = {"type": "text", "text": '{"reason": "r", "label": "Empathetic"}' if "format" in request.text else "Claude."}
    if not request.json.get("stream"):
        return message | {"content": [text], "stop_reason": "end_turn"}
    events = {
        "message_start": {"message": message | {"content": []}},
        "content_block_start": {"index": 0, "content_block": text},
        "message_delta": {"delta": {"stop_reason": "end_turn"}, "usage": usage},
    }
    lines = (f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items())
    return Response("".join(lines), headers={"Content-Type": "text/event-stream"})


class Reader:
    """Takes the examples of each kind in the page's order. `server` plays the providers, and every address in them."""

    def __init__(self, project, server, monkeypatch):
        self.project, self.server, self._monkeypatch = project, server, monkeypatch
        self.left, self.shown, self.address = [], "", server.url
        for provider in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{provider}_BASE_URL", server.url)
            monkeypatch.setenv(f"{provider}_API_KEY", "for the stand-in")

    def connect(self, application):
        """Have this function answer the requests that are not for a model."""
        self.server.respond = lambda request: stand_in(request) or application(request)

    def take(self, kind):
        example = next((each for each in self.left if each.kind == kind), None)
        assert example, f"The page has no more examples of the kind `{kind}`."
        self.left.remove(example)
        return _ADDRESS.sub(self.address, example.text)

    def not_run(self, start):
        """The examples that start so. Each `start` must have its reason in docs/development.md."""
        found = [each for each in self.left if each.text.startswith(start)]
        assert found, f"No example starts with `{start}`."
        self.left[:] = [each for each in self.left if each not in found]
        return [each.text for each in found]

    def spec(self, **settings):
        """Make the next YAML example the spec, word for word. `settings` are those that it leaves to the reader."""
        text = self.take("yaml")
        given = YAML(typ="safe", pure=True).load(text)
        assert given.keys().isdisjoint(settings)
        self.project.settings = {"name": "test", "cases": "cases.jsonl", **settings, **given}
        others = {name: value for name, value in self.project.settings.items() if name not in given and value}
        self.project.write("jurybox.yaml", text + (yaml.safe_dump(others) if others else ""))
        return self.project

    def python(self, **names):
        """Run the next Python example, which may use `names`. Gives the names that it ends with."""
        with redirect_stdout(io.StringIO()) as printed:
            exec(self.take("python"), names)
        self.shown = printed.getvalue()
        return names

    def quotes(self):
        """Check that each line of the next `text` block is in the last output."""
        for line in self.take("text").splitlines():
            assert " ".join(line.split()) in self.shown, f"{line}\nis not in:\n{self.shown}"

    def run(self, words, **options):
        """Run the page's commands, up to the next one that has these words. Gives that one's output, on one line."""
        while words not in (command := self.take("sh")):
            self.execute(command)
        return self.execute(command, **options)

    def execute(self, command, **options):
        """`jurybox` runs in this process, with the options of `Project`. Other programs run in a real shell."""
        program, shown = command.split()[0], ""
        if program == "jurybox":
            shown = self.project(*shlex.split(command)[1:], **options).out
        elif program == "cd":
            self._monkeypatch.chdir(command.split()[1])
            self.project = Project(Path.cwd())
        elif variable := re.match(r"(?:export )?(\w+)=", command):
            self._monkeypatch.setenv(variable[1], _shell(f'{command}; printf %s "${variable[1]}"'))
        else:
            shown = _shell(command)
        self.shown = " ".join(shown.split())
        return self.shown


def _shell(command):
    environment = os.environ | {"PATH": SEARCHED, "no_proxy": "127.0.0.1"}
    done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout
