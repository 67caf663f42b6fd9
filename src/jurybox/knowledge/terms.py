"""The words that carry a text's meaning, in a form that can be compared."""

import unicodedata
from functools import lru_cache

import regex
import Stemmer

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(rf"([{_UNSPACED}]+)|\d+(?:[.,]\d+)*|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+", regex.VERSION1)
_THOUSANDS = regex.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_FUNCTION_WORDS = frozenset(
    """a about also am an and any are as at be been being both but by can could d did do does each for from had has
    have he her here him his how i if in into is it its just ll m may me might my of on or our re s she should so some
    such t than that the their them then there these they this those to us ve very was we were what when where which
    while who why will with would you your""".split()  # noqa: SIM905
)


def terms(text: str) -> list[str]:
    """Stems and numbers. Scripts written without spaces give pairs of characters."""
    found: list[str] = []
    for match in _TOKEN.finditer(unicodedata.normalize("NFKC", text).casefold()):
        token = match[0]
        if match[1]:
            found += [token[index : index + 2] for index in range(max(len(token) - 1, 1))]
        elif token[0].isdigit():
            found.append(_number(token))
        elif token not in _FUNCTION_WORDS:
            found.append(_stem(token))
    return found


def _number(token: str) -> str:
    """1,200.50 and 1200.5 are one number."""
    plain = _THOUSANDS.sub("", token)
    return plain.rstrip("0").rstrip(".") if plain.count(".") == 1 else plain


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    # A stemmer may not be shared between threads.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))
