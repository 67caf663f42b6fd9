"""Faults in a written input that need no model to find."""

import re
from collections.abc import Iterable

from jurybox.knowledge.terms import terms
from jurybox.text import fold

_SAME_TERMS, _SAME_LETTERS = 0.8, 0.75
_FEWEST_TERMS = 3
_REWORDED = 0.65
_SOURCE = r"(?:the|this|these) (?:documents?|documentation|text|context|article|source|section)"
_SPEAKS_OF_SOURCE = re.compile(
    r"\b(?:the|this) (?:passage|excerpt|knowledge base)\b"
    r"|\bthe (?:provided|given|above) (?:documents?|text|context|passage|information)\b"
    rf"|\b(?:according to|based on|(?:mentioned|described|stated|listed) in) {_SOURCE}\b(?! message)"
    rf"|\b(?:does|do) {_SOURCE} (?:say|mention|state|describe)\b"
    r"|根据(?:这份|该|上述)?(?:文档|文件|上文|段落)|文档中|menurut (?:dokumen|petikan)|ஆவணத்தின்படி"
)


class Seen:
    """Texts that a new one must not repeat."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._forms: dict[str, tuple[set[str], set[str]]] = {}
        self._names: dict[str, str] = {}
        for text in texts:
            self.add(text)

    def add(self, text: str, name: str = "") -> None:
        self._forms[_plain(text)] = _parts(text)
        self._names.setdefault(_plain(text), name)

    def repeat(self, text: str) -> str | None:
        if self.same(text) is not None:
            return "duplicate"
        return None if self.near(text) is None else "near duplicate"

    def same(self, text: str) -> str | None:
        """The name of the text that this one repeats."""
        return self._names.get(_plain(text))

    def near(self, text: str) -> str | None:
        words, letters = _parts(text)
        for form, (other_words, other_letters) in self._forms.items():
            # Shared words catch a reordering, and shared letters a typing error.
            same_words = len(words) >= _FEWEST_TERMS and _overlaps(words, other_words, _SAME_TERMS)
            if same_words or _overlaps(letters, other_letters, _SAME_LETTERS):
                return self._names[form]
        return None


def is_rewording(text: str, other: str) -> bool:
    pairs = zip(_parts(text), _parts(other), strict=True)
    return _plain(text) == _plain(other) or any(_overlaps(one, two, _REWORDED) for one, two in pairs)


def speaks_of_source(text: str, passage: str) -> bool:
    """Where the passage is about documents, such as passports, a user may well say "the document"."""
    plain = fold(text)
    bare = re.search(r"\b(?:the|this) documents?\b", plain) and "document" not in fold(passage)
    return bool(bare or _SPEAKS_OF_SOURCE.search(plain))


def unsourced_figures(reference: str, sources: str) -> list[str]:
    known = set(terms(sources))
    steps = re.sub(r"(?m)(?:^\s*|(?<=[.:;!?])\s+)\d\.\s|(?<!\S)\(?\d\)\s", " ", reference)
    return [each for each in re.findall(r"\d+(?:[.,]\d+)*", steps) if not known.issuperset(terms(each))]


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[.,;:!?'’\"“”()。，？！-]", " ", fold(text)).split())


def _parts(text: str) -> tuple[set[str], set[str]]:
    plain = _plain(text)
    return set(terms(text)), {plain[at : at + 3] for at in range(len(plain) - 2)}


def _overlaps(one: set[str], other: set[str], least: float) -> bool:
    """By Jaccard's index."""
    if not one or min(len(one), len(other)) < least * max(len(one), len(other)):
        return False
    shared = len(one & other)
    return shared >= least * (len(one) + len(other) - shared)
