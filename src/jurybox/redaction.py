"""The filter that takes keys out of text. Replies pass through it, as does what enters the store or the terminal."""

import re
from collections.abc import Mapping
from functools import cache, cached_property
from html.entities import html5
from typing import Any, TypeVar

from jurybox.text import map_texts

T = TypeVar("T")
# Local servers are given keys such as "ollama" and "anything", which an answer may well hold as ordinary words.
_ORDINARY_WORD = re.compile(r".{,7}|[A-Z]?[a-z]{,15}|[A-Z]{,15}", re.DOTALL)


class KeyFilter:
    def __init__(
        self, replacements: Mapping[str, str] | None = None, in_errors: Mapping[str, str] | None = None
    ) -> None:
        """`replacements` has each key with the text that takes its place. Those `in_errors` may not be keys at all."""
        self._in_errors = KeyFilter(in_errors) if in_errors else None
        self._replacements = {key: shown for key, shown in (replacements or {}).items() if key}

    def hide(self, value: T) -> T:
        """Hide the keys in a text or a JSON value, except any that could be an ordinary word."""
        return _replaced(value, self._distinctive) if self._distinctive else value

    def hide_in_error(self, text: str) -> str:
        """No score depends on an error's words, so here a short key is hidden too, where it is a whole word."""
        hidden = str(_replaced(self.hide(text), self._words))
        return self._in_errors.hide(hidden) if self._in_errors else hidden

    @cached_property
    def _distinctive(self) -> list[tuple[re.Pattern[str], str]]:
        keys = sorted((key for key in self._replacements if not _ORDINARY_WORD.fullmatch(key)), key=len, reverse=True)
        return [(re.compile(_however_escaped(key)), self._replacements[key]) for key in keys]

    @cached_property
    def _words(self) -> list[tuple[re.Pattern[str], str]]:
        keys = filter(_ORDINARY_WORD.fullmatch, self._replacements)
        # The look-behind spares what an earlier pass has put in.
        return [
            (re.compile(rf"(?<!\w)(?<!\$\{{){_however_escaped(key)}(?!\w)"), self._replacements[key]) for key in keys
        ]


_of_process = KeyFilter()


def filter_process_with(keys: KeyFilter) -> None:
    """From now on, `redact` hides these keys. A command or a job calls this when it opens its project."""
    global _of_process
    _of_process = keys


def redact(value: T) -> T:
    """Hide the keys of the project that this process works on."""
    return _of_process.hide(value)


def _replaced(value: Any, patterns: list[tuple[re.Pattern[str], str]]) -> Any:
    def replace(text: str) -> str:
        for pattern, shown in patterns:
            text = pattern.sub(shown, text)
        return text

    return map_texts(value, replace)


def _however_escaped(key: str) -> str:
    """A pattern for the key as it is, or escaped for JSON, Python, a URL or HTML, even twice over."""
    return "".join(each if each.isascii() and each.isalnum() else _escapes_of(each) for each in key)


@cache
def _escapes_of(character: str) -> str:
    code, units = ord(character), character.encode("utf-16-be", "surrogatepass").hex()
    entities = [f"#0*{code};", f"#x0*{code:x};", *(name for name, each in html5.items() if each == character)]
    coded = [
        "".join(rf"\\{{1,4}}u{units[at : at + 4]}" for at in range(0, len(units), 4)),
        rf"\\{{1,4}}x{code:02x}",
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="surrogatepass")),
        rf"(?:&|\\{{1,4}}u0026)(?:amp;)?(?:{'|'.join(entities)})",
    ]
    plain = "[ +]" if character == " " else re.escape(character)
    return rf"(?:(?i:{'|'.join(coded)})|\\{{0,7}}{plain})"
