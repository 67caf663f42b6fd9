"""Read a knowledge file of any supported kind as blocks of text."""

import io
import re
from dataclasses import dataclass
from pathlib import PurePath

from jurybox.errors import JuryboxError
from jurybox.files.blocks import Block
from jurybox.files.decoding import MEGABYTE, decode, plain_spaces
from jurybox.files.isolation import isolated
from jurybox.files.limits import MAX_DEPTH, over_limit, too_deep, within_means
from jurybox.files.office import count_markup

SUFFIXES = (".pdf", ".docx", ".md", ".markdown", ".txt", ".html", ".htm")
_MAX_TEXT_MEGABYTES = 50
_MAX_BLOCKS = 500_000
_MAX_WORD_TAGS = 2_000_000
_SECONDS_A_MEGABYTE = 10
_SECONDS_A_WORD_TAG = 100e-6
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
    seconds = _SECONDS_A_MEGABYTE * len(data) / MEGABYTE
    if suffix == ".docx":
        tags = count_markup(data, name, [b"<", b"="], _MAX_TEXT_MEGABYTES * MEGABYTE).total()
        if tags > _MAX_WORD_TAGS:
            raise over_limit(name, _MAX_WORD_TAGS, "XML tags and attributes")
        seconds += tags * _SECONDS_A_WORD_TAG
    elif suffix != ".pdf" and len(data) > _MAX_TEXT_MEGABYTES * MEGABYTE:
        raise over_limit(name, _MAX_TEXT_MEGABYTES, "MB")
    with within_means(name):
        return isolated(name, seconds, _read, data, name, suffix)


def _read(data: bytes, name: str, suffix: str) -> Document:
    if suffix == ".pdf":
        document = _pdf(data, name)
    else:
        blocks = _plain(data, name) if suffix == ".txt" else _marked_up(data, name, suffix)
        document = Document(blocks, None if blocks else "holds no text.")
    if len(document.blocks) > _MAX_BLOCKS:
        raise over_limit(name, _MAX_BLOCKS, "paragraphs")
    if sum(len(block.text) for block in document.blocks) > _MAX_TEXT_MEGABYTES * MEGABYTE:
        raise over_limit(name, _MAX_TEXT_MEGABYTES, "MB of text")
    return document


def is_own_report(data: bytes) -> bool:
    return b'<meta name="generator" content="Jurybox">' in data[:1_000]


def text_blocks(text: str, most_breaks: int = 0) -> list[Block]:
    paragraphs = re.split(r"\n\s*\n", text, maxsplit=most_breaks)
    return [Block(paragraph.strip()) for paragraph in paragraphs if paragraph.strip()]


def _plain(data: bytes, name: str) -> list[Block]:
    return text_blocks(plain_spaces(decode(data, name)).strip(), _MAX_BLOCKS)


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
        return html_blocks(_docx_html(data, name), name)
    text = plain_spaces(decode(data, name))
    return html_blocks(text if suffix in (".html", ".htm") else _markdown_html(text, name), name)


def _docx_html(data: bytes, name: str) -> str:
    import mammoth

    file = io.BytesIO(data)
    try:
        result = mammoth.convert_to_html(file, style_map="p.Title => h1:fresh", convert_image=lambda image: [])
    except (MemoryError, RecursionError):
        raise
    except Exception as error:  # Mammoth passes on whatever its XML and ZIP readers raise.
        raise JuryboxError(f"{name} cannot be read as a Word document: {error}") from error
    return str(result.value)


def _markdown_html(text: str, name: str) -> str:
    from markdown_it import MarkdownIt

    if front := _FRONT_MATTER.match(text):
        title = _TITLE.search(front[1])
        text = (f"# {title[1]}\n\n" if title else "") + text[front.end() :]
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH}).enable(["table", "strikethrough"])
    tokens = parser.parse(text)
    if any(token.level >= MAX_DEPTH - 1 for token in tokens):  # The parser silently drops what lies deeper.
        raise too_deep(name)
    html = str(parser.renderer.render(tokens, parser.options, {}))
    # In "Send STOP <your number>", the brackets are text. A real element is closed, or needs no closing.
    real = {*_UNCLOSED, *re.findall(r"</(\w+)>", html.lower())}
    return re.sub(r"<(?=([A-Za-z]\w*))", lambda tag: "<" if tag[1].lower() in real else "&lt;", html)
