"""Cuts a reply where a person would press send."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from memory.language.sentences import sentence_ends
from memory.language.spans import protected
from replies.splitting.boundaries import BLANK_LINE, CLAUSE, SPACE, UNSPACED, ends, pieces, with_content

_LONG_SENTENCE = 240


def split(text: str, threshold: int, max_parts: int) -> list[str]:
    text = text.strip()
    if not threshold or len(text) <= threshold or max_parts == 1:
        return [text]
    whole = protected(text)
    cuts = with_content(text, ends(BLANK_LINE, text, whole, 0, len(text)))
    if 0 < len(cuts) < max_parts:
        return pieces(text, cuts)

    cuts = with_content(text, sentence_ends(text, whole))
    longest = max(_LONG_SENTENCE, threshold)
    inner = _within_long(text, whole, [0, *cuts, len(text)], longest, [CLAUSE, SPACE, UNSPACED])
    cuts = with_content(text, [*cuts, *inner])
    return pieces(text, _evenly(cuts, len(text), min(max_parts, math.ceil(len(text) / threshold))))


def _within_long(
    text: str, whole: Sequence[bool], edges: Sequence[int], longest: int, marks: Sequence[regex.Pattern[str]]
) -> Iterator[int]:
    """Cuts inside each piece that is too long, by the first kind of mark that is enough."""
    for start, end in pairwise(edges):
        if marks and len(text[start:end].strip()) > longest:
            found = list(ends(marks[0], text, whole, start, end))
            yield from found
            yield from _within_long(text, whole, [start, *found, end], longest, marks[1:])


def _evenly(cuts: Sequence[int], length: int, parts: int) -> Iterator[int]:
    """Each chunk ends at the cut nearest to an equal share of what is left."""
    position, first = 0, 0
    for left in range(min(parts, len(cuts) + 1), 1, -1):
        target = position + (length - position) / left
        last = len(cuts) - (left - 1)
        chosen = bisect_left(cuts, target, first, last)
        if chosen > first and target - cuts[chosen - 1] < cuts[chosen] - target:
            chosen -= 1
        position, first = cuts[chosen], chosen + 1
        yield position
