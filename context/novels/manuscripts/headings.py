"""Finds the lines that open chapters."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from memory.language.numbers import CHINESE, ENGLISH, number

_NUMBER = rf"(?:\d{{1,5}}|{CHINESE}{{1,9}})"
_CHINESE = re.compile(
    rf"[【\[]?(?:正文\s*)?(?:第{_NUMBER}[卷部集]\s*\S{{0,12}}\s+)?第\s*(?P<n>{_NUMBER})\s*(?P<unit>[回章节節])[】\]]?(?P<rest>.*)"
)
_ENGLISH = re.compile(
    rf"(?P<unit>chapter)\s+(?P<n>\d{{1,5}}|{ENGLISH}|[ivxlc]{{1,9}})\b(?P<rest>.*)", re.IGNORECASE
)
_NAMED = re.compile(
    rf"(?P<unit>楔\s*子|引\s*子|序[章幕]|尾\s*[声聲]|终章|后记|番外篇?{_NUMBER}?|Prologue|Epilogue|PROLOGUE|EPILOGUE)(?P<rest>$|[\s:.、—–-].*)"
)
_MARKDOWN = re.compile(r"(#{1,6})\s+(.*?)[\s#]*")
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
_SEPARATORS = " :.、·—–-"
_ENDS_SENTENCE = re.compile(r"""[.!?。！？…”"’」』)）*_]$""")


class Heading(NamedTuple):
    line: int
    title: str
    unit: str = ""
    number: int | None = None
    # It might be a sentence, and counts only where the numbering has a place for it.
    doubtful: bool = False

    @property
    def key(self) -> object:
        return (self.unit or self.title, self.number)


def find_headings(lines: Sequence[str]) -> list[Heading]:
    plain = [
        found
        for n, line in enumerate(lines)
        if len(line) < 200 and (found := _plain(n, line, lines[n - 1] if n else ""))
    ]
    marked = _markdown(lines)
    headings = marked if (len(marked) > 1 and len(marked) * 2 >= len(plain)) or not plain else plain
    # 节 is a chapter only in a book that has no 章 or 回.
    if any(heading.unit in ("章", "回") for heading in headings) and headings is plain:
        headings = [heading for heading in headings if heading.unit not in ("节", "節")]
    return _in_sequence(_without_contents(headings, lines))


def _plain(line: int, text: str, before: str) -> Heading | None:
    title = " ".join(text.strip().strip("#*_= ").split())
    folded = unicodedata.normalize("NFKC", title)
    if not (match := _CHINESE.fullmatch(folded) or _ENGLISH.fullmatch(folded) or _NAMED.fullmatch(folded)):
        return None
    rest, unit, digits = match["rest"], "".join(match["unit"].lower().split()), match.groupdict().get("n")
    words = rest.lstrip(_SEPARATORS)
    is_run_on = bool(rest) and rest[0] not in _SEPARATORS
    if unit.isascii():
        is_sentence = is_run_on or (rest[:1] == " " and rest[1:2].islower()) or words.endswith((",", ";"))
        doubtful = rest[:1] == " " and rest[1:2].isalpha() and words.endswith(".")
    else:
        is_sentence = (
            len(words) > 50
            or "。" in words.rstrip("。")
            or (is_run_on and bool(re.search("[,。!?“]|^合", words)))
        )
        doubtful = is_run_on or words.endswith(("。", ","))
    if is_sentence or (doubtful and not digits):
        return None
    continues = (
        len(before.strip()) > 25 and not _ENDS_SENTENCE.search(before.strip()) and not _plain(0, before, "")
    )
    return Heading(line, title, unit, _value(digits) if digits else None, doubtful or continues)


def _markdown(lines: Sequence[str]) -> list[Heading]:
    """The level that is numbered most often, or else the highest that is used twice."""
    levels: dict[int, list[Heading]] = {}
    fenced = False
    for n, line in enumerate(lines):
        fenced ^= line.startswith("```")
        if (
            not fenced
            and line.startswith("#")
            and len(line) < 300
            and (match := _MARKDOWN.fullmatch(line))
            and match[2]
        ):
            heading = _plain(n, match[2], "") or Heading(n, " ".join(match[2].split()))
            levels.setdefault(len(match[1]), []).append(heading._replace(doubtful=False))
    ranked = sorted(
        levels, key=lambda level: (-sum(bool(h.unit) for h in levels[level]), len(levels[level]) < 2, level)
    )
    return levels[ranked[0]] if ranked else []


def _without_contents(headings: list[Heading], lines: Sequence[str]) -> list[Heading]:
    """An entry of a table of contents has next to nothing under it, and comes again later."""
    kept, later, listed = [], Counter(heading.key for heading in headings), set[object]()
    for heading, following in pairwise([*headings, Heading(len(lines), "")]):
        later[heading.key] -= 1
        under = "".join(lines[heading.line + 1 : min(following.line, heading.line + 9)])
        is_empty = following.line - heading.line < 9 and not any(character.isalpha() for character in under)
        # The last entry has whatever follows the table under it.
        if later[heading.key] and (is_empty or (listed and heading.key not in listed)):
            listed.add(heading.key)
        else:
            kept.append(heading)
            listed.clear()
    return kept


def _in_sequence(headings: list[Heading]) -> list[Heading]:
    kept: list[Heading] = []
    last = 0
    for place, heading in enumerate(headings):
        if heading.doubtful and heading.number is not None:
            sure = next(
                (h.number for h in headings[place + 1 : place + 50] if h.number and not h.doubtful), None
            )
            if heading.number != last + 1 or sure == heading.number:
                continue
        kept.append(heading)
        last = heading.number or last
    return kept


def _value(digits: str) -> int:
    if not set(digits.lower()) <= set(_ROMAN):
        return number(digits)
    values = [_ROMAN[letter] for letter in digits.lower()]
    return sum(-value if value < following else value for value, following in pairwise([*values, 0]))
