"""Recognises a speaker's name in a text. Names are held as codes, so an index keeps none."""

import zlib
from typing import NamedTuple

import regex

from memory.language.scripts import CJK
from memory.language.terms import fold
from memory.language.vocabulary import STOP_WORDS

_WORD = regex.compile(rf"([{CJK}]+)|([[\p{{L}}\p{{N}}]--[{CJK}]]+)(?:['’]s\b)?", regex.V1)
_AFTER_ARTICLE = regex.compile(r"(?i)(?<=\b(?:my|the|an?|your|our) )")


class Mention(NamedTuple):
    code: int
    span: tuple[int, int]


def name_code(name: str) -> int:
    """People are called by their first word. 0 for no name."""
    word = _WORD.search(name)
    return _code(word[2] or word[1][:4]) if word else 0


def mentions(text: str) -> list[Mention]:
    """Every stretch of the text that could be a name."""
    found = []
    for word in _WORD.finditer(text):
        start, end = word.span()
        if word[1]:
            spans = [(at, at + size) for at in range(start, end) for size in (2, 3, 4) if at + size <= end]
            found += [Mention(_code(text[a:b]), (a, b)) for a, b in spans]
        # "my cat" is not the user who is called Cat.
        elif word[2].lower() not in STOP_WORDS and not _AFTER_ARTICLE.match(text, start):
            found.append(Mention(_code(word[2]), (start, end)))
    return found


def _code(word: str) -> int:
    return zlib.crc32(fold(word).encode()) + 1
