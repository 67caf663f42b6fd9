"""Read a knowledge file of any supported kind as blocks of text."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from jurybox.errors import JuryboxError
from jurybox.files.blocks import Block
from jurybox.files.decoding import decode, office_file, plain_spaces

SUFFIXES = (".pdf", ".docx", ".md", ".markdown", ".txt", ".html", ".htm")
_UNCLOSED = ("br", "hr", "img", "li", "p", "td", "th", "tr", "wbr")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=[\w-]+:)(.*?)\n---[ \t]*\n", re.DOTALL)
_TITLE = re.compile(r"^title:\s*[\"']?(.+?)[\"']?\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    blocks: list[Block]
    problem: str | None = None
    """Why some or all of the file gave no text. It reads on from the file's name."""


def read_document(data: bytes, name: str) -> Document:
    suffix = PurePath(name).suffix.lower()
    if suffix == ".pdf":
        return _pdf(data, name)
    try:
        blocks = text_blocks(plain_spaces(decode(data, name))) if suffix == ".txt" else _marked_up(data, name, suffix)
    except RecursionError as error:
        raise JuryboxError(f"{name} is nested too deeply to read.") from error
    return Document(blocks, None if blocks else "holds no text.")


def is_own_report(data: bytes) -> bool:
    return b'<meta name="generator" content="Jurybox">' in data[:1_000]


def text_blocks(text: str) -> list[Block]:
    return [Block(paragraph.strip()) for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip()]


def _pdf(data: bytes, name: str) -> Document:
    from jurybox.files.pdf import pdf_blocks

    blocks, scanned = pdf_blocks(data, name)
    if not blocks:
        return Document([], "has no text, so it is probably a scan. Run it through OCR first.")
    pages = ", ".join(map(str, scanned))
    return Document(
        blocks, f"has pages that are pictures with no text, which were not read: {pages}." if pages else None
    )


def _marked_up(data: bytes, name: str, suffix: str) -> list[Block]:
    from jurybox.files.html import html_blocks

    if suffix == ".docx":
        return html_blocks(_docx_html(data, name))
    text = plain_spaces(decode(data, name))
    return html_blocks(text if suffix in (".html", ".htm") else _markdown_html(text))


def _docx_html(data: bytes, name: str) -> str:
    import mammoth

    file = office_file(data, name)
    try:
        result = mammoth.convert_to_html(file, style_map="p.Title => h1:fresh", convert_image=lambda image: [])
    except Exception as error:  # Mammoth passes on whatever its XML and ZIP readers raise.
        raise JuryboxError(f"{name} cannot be read as a Word document: {error}") from error
    return str(result.value)


def _markdown_html(text: str) -> str:
    from markdown_it import MarkdownIt

    if front := _FRONT_MATTER.match(text):
        title = _TITLE.search(front[1])
        text = (f"# {title[1]}\n\n" if title else "") + text[front.end() :]
    html = str(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))
    # In "Send STOP <your number>", the brackets are text. A real element is closed, or needs no closing.
    real = {*_UNCLOSED, *re.findall(r"</(\w+)>", html.lower())}
    return re.sub(r"<(?=([A-Za-z]\w*))", lambda tag: "<" if tag[1].lower() in real else "&lt;", html)
