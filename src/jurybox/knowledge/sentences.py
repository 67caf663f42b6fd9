"""Cut text into sentences that keep their offsets, in any script."""

import re
from itertools import pairwise

import sentencex

Span = tuple[int, int]

# A line break ends a sentence, unless it only wraps one.
_LINE_END = re.compile(r"\n(?![ \t]*[a-z](?![.)]\s))|(?<![\w,] )(?<![\w,])\n")
_BARE_MARKER = re.compile(r"\W*(?:\d{1,2}|[A-Za-z])[.)]\W*")
_PAUSES = (re.compile(r"[;；:：]\s|[；。]"), re.compile(r"[,，、]\s|[，、]"), re.compile(r"\s"))


def sentence_spans(text: str, longest: int) -> list[Span]:
    """Spans of at most about `longest` characters that cover all of the text but its white space."""
    cuts = {0, len(text)}
    for start, end in pairwise([0, *(match.end() for match in _LINE_END.finditer(text)), len(text)]):
        line = text[start:end].replace("\n", " ")
        cuts.add(start)
        cuts.update(start + found["end_index"] for found in sentencex.get_sentence_boundaries("en", line))
    spans = _join_fragments(text, [_trim(text, *span) for span in pairwise(sorted(cuts))])
    return [piece for span in spans for piece in _within(text, *span, longest)]


def _trim(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())


def _join_fragments(text: str, spans: list[Span]) -> list[Span]:
    """A list marker joins the sentence after it, and bare punctuation joins the one before."""
    joined: list[Span] = []
    had_words = False  # Remembered, since reading a long run of punctuation again for each piece takes minutes.
    for start, end in spans:
        if start == end:
            continue
        has_words = _has_words(text[start:end])
        if joined and (not had_words or not has_words or _is_marker(text, joined[-1], start)):
            start = joined.pop()[0]
        had_words = had_words or has_words
        joined.append((start, end))
    return joined


def _is_marker(text: str, span: Span, following: int) -> bool:
    return bool(_BARE_MARKER.fullmatch(text, *span)) and "\n" not in text[span[1] : following]


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _within(text: str, start: int, end: int, longest: int) -> list[Span]:
    """Cut an overlong sentence at its strongest pauses."""
    pieces = []
    while end - start > longest:
        pauses = (
            [match.end() for match in pause.finditer(text, start + longest // 3, start + longest)] for pause in _PAUSES
        )
        cut = next((found[-1] for found in pauses if found), start + longest)
        pieces.append(_trim(text, start, cut))
        start, end = _trim(text, cut, end)
    return [*pieces, (start, end)]
