"""Mask e-mail addresses, and phone, card and national ID numbers.

A mask keeps its detail's shape, so JSON stays valid and a pattern still matches. It depends only on the detail, so a
question, a tool's result and an answer that agreed before masking agree after it.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import regex

from jurybox.records import Case
from jurybox.text import digest, map_texts

T = TypeVar("T")
MASKED_FIELDS = ("input", "history", "reference", "goal", "tags", "recorded")
_DOMAIN = "masked.example"
_DIGITS_COMPARED = 7
"""Two ways to write a phone number differ only before its last digits."""
_DIGITS_VARIED, _DIGITS_OF_CARD = 4, 16

# In JSON text, a detail may follow an escape such as \n. Chinese and Japanese have no space before one.
_WORD = r"[\p{Latin}\d]"
_START = rf"(?:(?<=\\[nrt]|\\u[\da-fA-F]{{4}}|%20|%2B)|(?<!{_WORD}|\\))"
_LABEL = r"(?i:tel|(?:tele)?phone|ph|hp|mobile|cell|fax|call(?: me)?(?: on| at)?|whatsapp|my number|nric|dni|ssn)"
_NUMBER_START = rf"(?=.{{0,5}}\d)(?:{_START}|(?<={_START}{_LABEL}))"
"""The look ahead is only for speed."""
_LETTER = r"(?:[\p{Latin}\p{Cyrillic}\p{Greek}]|\\u0(?:0[c-fC-F]|[134][\da-fA-F])[\da-fA-F])"
_EMAIL = regex.compile(
    rf"{_START}(?:{_LETTER}|[\d_])(?:{_LETTER}|[\d_.+'-]|\\_){{0,63}}+(@|%40|＠|\\u0040|&#64;| @ | ?[\[(]at[\])] ?)"
    rf"(?:(?:{_LETTER}|[\d_-]){{1,63}}+\.){{1,8}}{_LETTER}{{2,24}}"
)
_NATIONAL_ID = regex.compile(
    rf"(?i){_NUMBER_START}(?:"
    r"[STFGM]\d{7}[A-Z]|(?-i:[STFGM] ?\d{7} ?[A-Z])"  # Singapore's NRIC and FIN
    r"|[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]"  # The UK's National Insurance number
    r"|[A-Z]{3}[ABCFGHLJPT][A-Z]\d{4}[A-Z]"  # India's PAN
    r"|(?:\d{8}|[XYZ]\d{7})-?[A-HJ-NP-TV-Z]"  # Spain's DNI and NIE
    r"|[A-Z]{1,2}\d{6}\([\dA]\)"  # Hong Kong's identity card
    r"|\d{17}X"  # China's resident identity number. Those of digits alone are found as numbers.
    rf")(?!{_WORD})"
)
_CARD = regex.compile(r"(?<!\d)[2-6]\d{3}([^\p{L}\d]{1,2})\d{4}\1\d{4}\1\d{4}(?!\d)")
_GAP = r"[\p{Zs}\p{Pd}.ー−]"
_RUN = regex.compile(
    rf"{_NUMBER_START}\+?[(（]?(?:(?:0\d{{2,4}}|9{{3,5}}) ?/ ?)?"  # Only an area code is followed by a slash.
    rf"\d++(?:(?:[)）]{_GAP}?|{_GAP}?[(（]|{_GAP}| - )\d++){{0,20}}"
    rf"(?:(?!{_WORD})|(?=\p{{Latin}}{{3,}}\b|(?:x|ext)\d))"  # A word or an extension may follow with no space.
)
_GROUP = regex.compile(r"\d+")
_NOT_NUMBERS = regex.compile(
    r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<![\d-])(?:19|20)\d\d-[01]\d-[0-3]\d(?!\d)"
    r"|(?<=\d{7})\.0(?!\d)"  # A table with gaps turns its whole numbers into floats.
)
_DATE_OR_HOURS = regex.compile(
    r"(?:(?:19|20)\d\d[-.][01]\d[-.][0-3]\d|\d\d?[-.]\d\d?[-.](?:19|20)\d\d)(?: \d\d?)?"
    r"|\d\d?\.\d\d ?[-–] ?\d\d?\.\d\d|[0-2]\d[03]0 ?[-–] ?[0-2]\d[03]0"
)
_LIKELY_OTHER_NUMBER = regex.compile(
    r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?: \d\d?)?"  # A date, perhaps with its hour
    r"|(?:19|20)\d\d(?:\D{1,3}(?:19|20)\d\d)+"  # Years
    r"|\d{7}|\d+\.\d+|\d{1,3}(?:[ .\xa0\u202f]000)+|\d{1,3}(?:\.\d{3})+"  # Amounts
    r"|\d*00 ?[-–] ?\d*00"  # Ranges
)
_BEFORE_DETAIL = regex.compile(rf"""(?i)(?:\+|{_START}{_LABEL}(?:[ _]?(?:number|no))?(?: is)?[ .:#"]*)$""")
_CURRENCY_NAME = "USD|EUR|GBP|SGD|MYR|IDR|INR|JPY|CNY|KRW|VND|Rp|Rs|euros|dollars|rupees|rupiah|yen"
_CURRENCY = rf"(?:\p{{Sc}}|{_START}(?:{_CURRENCY_NAME})(?!\p{{Latin}}))"
_AMOUNT = regex.compile(
    rf"(?<![\d,])\d{{1,3}}(?:,\d{{2,3}}){{1,7}},\d{{3}}(?!\d)"
    rf"|(?<![\d+])(?:\d++|\d{{1,3}}(?:\p{{Zs}}\d{{3}}){{1,5}}+)(?= ?{_CURRENCY}(?! ?\d))"
)
_BEFORE_OTHER_NUMBER = regex.compile(
    rf"(?i)(?:{_CURRENCY} ?|\d:|{_START}(?:order|invoice|ticket|booking|reference|tracking|ISBN|ORD|INV)"
    r"""(?:[ _]?(?:number|no\.?|id))?(?: is)?[ :#"-]*)$"""
)
_LAST_DIGITS = regex.compile(
    r"(?i)(?<=(?:\b(?:end(?:s|ing)|last (?:\w+ )?digits)\b[^\d\n]{0,20}|[*•x]{3}[ -]?))\d{3,4}\b"
)


class Masker:
    def __init__(self, public: Iterable[str] = (), seed: int = 0) -> None:
        """A detail that is in one of the `public` texts, such as a help line's number, is left as it is."""
        self._seed = seed
        self._public: set[str] = set()
        for text in public:
            numbers = (text[start:end] for start, end in _numbers(text))
            self._public.update(map(_key, [*_details(text), *_AMOUNT.findall(text), *numbers]))

    def case(self, case: Case) -> Case:
        """Tags are masked with the texts, since a check may look for one in the answer."""
        parts = {name: getattr(case, name) for name in MASKED_FIELDS}
        return replace(case, id=self.name(case.id), group=case.group and self.name(case.group), **self.value(parts))

    def value(self, value: T) -> T:
        """Mask the texts in a JSON value. A detail that is found in one of them is masked in all."""
        texts: list[str] = []
        map_texts(value, lambda text: texts.append(text) or text)  # type: ignore[func-returns-value]
        found = {_key(each) for text in texts for each in _details(text) if not _is_mask(each)} - self._public
        if found:  # An answer may write as 67,000,000 what its source has as 67000000.
            found -= {_key(each) for text in texts for each in _AMOUNT.findall(text)}
        masked: T = map_texts(value, lambda text: self._text(text, found)) if found else value
        return masked

    def name(self, name: str) -> str:
        """Ids must stay distinct, which masks need not be."""
        return name if self.value(name) == name else f"masked-{digest(self._seed, name)[:12]}"

    def _text(self, text: str, found: set[str]) -> str:
        def email(match: regex.Match[str]) -> str:
            key = _key(match[0])
            return f"{self._letters(key)}{match[1]}{_DOMAIN}" if key in found else match[0]

        def last_digits(match: regex.Match[str]) -> str:
            whole = next((key for key in sorted(found) if key.isdecimal() and key.endswith(match[0])), None)
            return self._digits(whole)[-len(match[0]) :] if whole else match[0]

        text = _LAST_DIGITS.sub(last_digits, _EMAIL.sub(email, text))
        text = _NATIONAL_ID.sub(lambda match: self._number(match[0]) if _key(match[0]) in found else match[0], text)
        pieces, done = [], 0
        for start, end in _numbers(text):
            if _key(text[start:end]) in found:
                pieces += [text[done:start], self._number(text[start:end])]
                done = end
        return "".join([*pieces, text[done:]])

    def _number(self, written: str) -> str:
        length = sum(map(str.isdecimal, written))
        digits = iter(self._digits(_key(written)).rjust(length, "9"))
        # An ID keeps its first letter, so that a check which looks for such IDs still finds it.
        lettered = regex.sub(r"(?<=[A-Za-z].*)[A-Za-z]", lambda each: "A" if each[0].isupper() else "a", written)
        return regex.sub(r"\d", lambda _: next(digits), lettered)

    def _digits(self, key: str) -> str:
        return str(int(digest(self._seed, key), 16))[-_DIGITS_VARIED:]

    def _letters(self, key: str) -> str:
        """A digit here would be taken for a figure that needs a source."""
        return digest(self._seed, key)[:6].translate(str.maketrans("0123456789", "ghjkmnpqrs"))


def _details(text: str) -> Iterator[str]:
    yield from (match[0] for match in _EMAIL.finditer(text))
    yield from _NATIONAL_ID.findall(text)
    for start, end in _numbers(text):
        number, before = text[start:end], text[max(start - 30, 0) : start]
        is_other = _LIKELY_OTHER_NUMBER.fullmatch(number) or _BEFORE_OTHER_NUMBER.search(before)
        if _is_card(number) or (
            not _DATE_OR_HOURS.fullmatch(number) and (_BEFORE_DETAIL.search(before) or not is_other)
        ):
            yield number


def _numbers(text: str) -> list[tuple[int, int]]:
    """Where the text has a number of 7 to 19 digits, which may be written in groups."""
    for other in (_NATIONAL_ID, _NOT_NUMBERS):
        text = other.sub(lambda each: "_" * len(each[0]), text)
    cards = []  # Its check digit tells a card from whatever digits stand beside it.
    for card in _CARD.finditer(text, overlapped=True):
        if _is_card(text[card.start() : card.end()]):
            cards.append(card.span())
            text = text[: card.start()] + "_" * len(card[0]) + text[card.end() :]
    return sorted([*cards, *_runs_of_digits(text)])


def _runs_of_digits(text: str) -> list[tuple[int, int]]:
    spans = []
    for run in _RUN.finditer(text):
        groups = list(_GROUP.finditer(text, pos=run.start(), endpos=run.end()))
        start, end = groups[0].span()
        for group in groups[1:]:
            if text[end : group.start()].isspace() and _is_complete(text[start:end], group[0]):
                spans.append((start, end))
                start = group.start()
            end = group.end()
        spans.append((start, end))
    return [(start, end) for start, end in spans if _DIGITS_COMPARED <= len(_only_digits(text[start:end])) <= 19]


def _is_complete(number: str, following: str) -> bool:
    """Whether the digits after a space are another number, such as a card's expiry date or "24 hours"."""
    digits, last = _only_digits(number), _GROUP.findall(number)[-1]
    if len(digits) < _DIGITS_COMPARED:
        return False
    is_short = len(following) == 1 or (len(following) == 2 and len(last) > 3)
    is_hyphenated = len(digits) >= 10 and number.endswith(f"-{last}")
    return is_short or is_hyphenated or _is_card(digits) or len(last) >= 6 or len(digits + following) > _DIGITS_OF_CARD


def _is_card(number: str) -> bool:
    digits = list(map(int, _only_digits(number)))
    luhn = sum(digits[-1::-2]) + sum(sum(divmod(2 * each, 10)) for each in digits[-2::-2])
    return len(digits) in (15, 16, 19) and digits[0] in range(2, 7) and luhn % 10 == 0


def _only_digits(text: str) -> str:
    return "".join(str(unicodedata.decimal(each)) for each in text if each.isdecimal())


def _key(detail: str) -> str:
    if match := _EMAIL.fullmatch(detail):
        plain = detail.replace(match[1], "@").replace("\\_", "_")
        return regex.sub(r"\\u(\w{4})", lambda each: chr(int(each[1], 16)), plain).casefold()
    digits = _only_digits(detail)
    return _only_letters(detail) + (digits if len(digits) >= _DIGITS_OF_CARD else digits[-_DIGITS_COMPARED:])


def _only_letters(text: str) -> str:
    return "".join(regex.findall("[A-Za-z]", text)).casefold()


def _is_mask(detail: str) -> bool:
    if _EMAIL.fullmatch(detail):
        return detail.endswith(_DOMAIN)
    return set(_only_digits(detail)[:-_DIGITS_VARIED]) <= {"9"} and set(_only_letters(detail)[1:]) <= {"a"}
