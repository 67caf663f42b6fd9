"""Tumblewick's help desk: answers residents' questions from the help pages. It has two faults, marked below.

Run `python app.py PORT`, then POST {"message": "..."} to http://127.0.0.1:PORT/chat.
"""

import json
import math
import re
import sys
import zlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
GUESS_WHEN_UNSURE = True  # Fault 2. Set this to False, and the app says when it doesn't know.
GOOD_MATCH = 0.3  # The share of a question's weight that a section must match, with more than one stray word.
FILLER = """a about an and any anything apply are at be been but by can cost could do does for from get got has have
hello hi how i if in is it just long many me much my need of on or our please so take thanks that the their them
there they this to us want was we what when where which who will with would you your"""


class Section(NamedTuple):
    page: str
    text: str
    terms: set[str]


def words(text: str) -> list[str]:
    plain = re.sub(r"['’]\w+", "", text.lower())
    return [word for word in re.findall(r"\w+", plain) if word not in FILLER.split()]


def terms(text: str) -> set[str]:
    """Crude stems, so that "renewing" finds "renew"."""
    return {re.sub(r"(?<=\w{3})(ing|ed|es|e|(?<!s)s)$", "", word)[:8] for word in words(text)}


def prose(block: str) -> str:
    """A paragraph as it is, or a two-column table as a sentence for each row."""
    if not block.startswith("|"):
        return block
    (_, column), _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in block.splitlines())
    verb = "are" if column.endswith("s") else "is"
    rows = [[re.sub(r"^(A|The) ", lambda found: found[0].lower(), name), value] for name, value in rows]
    return " ".join(f"The {column.lower()} for {name} {verb} {value}." for name, value in rows)


def read_sections() -> list[Section]:
    # Fault 1. A page in outdated/ takes the place of the page of the same name in docs/.
    pages = {path.name: path for folder in ("docs", "outdated") for path in sorted((HERE / folder).glob("*.md"))}
    sections = []
    for name, path in pages.items():
        for part in re.split(r"^#+ ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
            heading, *blocks = part.strip().split("\n\n")
            text = " ".join(map(prose, blocks))
            sections.append(Section(name, text, terms(f"{path.stem} {heading} {text}")))
    return sections


SECTIONS = read_sections()
SECTIONS_WITH = Counter(term for section in SECTIONS for term in section.terms)


def weight(stems: set[str]) -> float:
    """Inverse document frequency: the rarer a term is in the pages, the more it counts."""
    return math.fsum(math.log(1 + len(SECTIONS) / (1 + SECTIONS_WITH[stem])) for stem in stems)


def sentences(section: Section) -> list[str]:
    return re.split(r"(?<=[.?!]) ", section.text)


def answer(question: str) -> dict[str, object]:
    asked = terms(question)
    dice = zlib.crc32(ascii(question).encode())  # Varies the wording, the same way every time.

    def match(text: str) -> float:
        return weight(asked & terms(text))

    best = max(SECTIONS, key=lambda section: weight(asked & section.terms) + max(map(match, sentences(section))))
    shared = asked & best.terms
    if weight(shared) > GOOD_MATCH * weight(asked) and len(shared) >= min(2, len(asked)):
        top = sorted(sentences(best), key=match, reverse=True)[:3]
        text = " ".join(line for line in sentences(best) if line in top and match(line) >= 0.75 * match(top[0]))
    elif GUESS_WHEN_UNSURE:
        subject = " ".join(words(question)[-2:]) or "general"
        text = f"You can make your {subject} application online. It costs £{20 + dice % 9 * 5}"
        text += f" and takes {4 + dice % 11} working days."
    else:
        return {"text": "Sorry, I don't know the answer to that.", "sources": []}
    text = {0: f"Thanks for asking! {text}", 1: f"{text} I hope that helps!"}.get(dice % 7, text)
    return {"text": text, "sources": [{"page": best.page, "text": best.text}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            message = json.loads(self.rfile.read(max(0, int(self.headers.get("Content-Length", 0)))))["message"]
        except (ValueError, KeyError, TypeError):
            message = None
        if self.path != "/chat":
            self.send_json(404, {"error": "Send questions to /chat."})
        elif not isinstance(message, str) or not message.strip():
            self.send_json(400, {"error": 'Send JSON such as {"message": "When is the library open?"}.'})
        else:
            self.send_json(200, {"reply": answer(message)})

    def send_json(self, status: int, content: object) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keep no access log."""


class Server(ThreadingHTTPServer):
    request_queue_size = 128


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdecimal():
        sys.exit("Usage: python app.py PORT")
    Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
