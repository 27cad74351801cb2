"""Makes a chunk fit a platform's length limit, which outranks every other rule."""

from bisect import bisect_right
from collections.abc import Iterator
from enum import IntEnum
from itertools import accumulate

from memory.language.sentences import sentence_ends
from memory.language.spans import Fence, fences, protected
from replies.splitting import boundaries

_LEAST_CODE = 8


class _Cut(IntEnum):
    CODE_POINT = 0
    GRAPHEME = 1
    SPACE_IN_SPAN = 2
    LINE_IN_SPAN = 3
    UNSPACED = 4
    SPACE = 5
    CLAUSE = 6
    SENTENCE = 7
    PARAGRAPH = 8


def units(text: str) -> int:
    """Telegram, Discord and Slack all count UTF-16 code units."""
    return len(text.encode("utf-16-le")) // 2


def fit(text: str, limit: int) -> list[str]:
    if units(text) <= limit:
        return [text]
    chunks, position = [], 0
    for fence in fences(text):
        if units(text[fence.start : fence.end]) > limit and (blocks := _refenced(text, fence, limit)):
            chunks += [*_prose(text[position : fence.start], limit), *blocks]
            position = fence.end
    return [*chunks, *_prose(text[position:], limit)]


def _prose(text: str, limit: int) -> list[str]:
    text = text.strip()
    stripped = (piece.strip() for piece in _slices(text, limit, _rate(text, protected(text))))
    return [piece for piece in stripped if piece]


def _refenced(text: str, fence: Fence, limit: int) -> list[str]:
    """Several blocks, each closed, and reopened with its language. Nothing if the fences leave no room."""
    opening, closing = text[fence.start : fence.body_start], f"\n{fence.marker}"
    room = limit - units(opening + closing)
    if room < _LEAST_CODE:
        return []
    code = text[fence.body_start : fence.body_end]
    slices = _slices(code, room, _rate(code, [True] * (len(code) + 1)))
    return [opening + piece.lstrip("\r\n").rstrip() + closing for piece in slices if piece.strip()]


def _rate(text: str, whole: list[bool]) -> list[_Cut]:
    """How good a cut each position would be."""
    rates = [_Cut.CODE_POINT] * (len(text) + 1)
    anywhere = [False] * len(rates)
    for rate, pattern, barred in (
        (_Cut.GRAPHEME, boundaries.GRAPHEME, anywhere),
        (_Cut.SPACE_IN_SPAN, boundaries.SPACE, anywhere),
        (_Cut.LINE_IN_SPAN, boundaries.LINE, anywhere),
        (_Cut.UNSPACED, boundaries.UNSPACED, whole),
        (_Cut.SPACE, boundaries.SPACE, whole),
        (_Cut.CLAUSE, boundaries.CLAUSE, whole),
        (_Cut.PARAGRAPH, boundaries.BLANK_LINE, whole),
    ):
        for end in boundaries.ends(pattern, text, barred, 0, len(text)):
            rates[end] = rate
    for end in sentence_ends(text, whole):
        rates[end] = max(rates[end], _Cut.SENTENCE)
    for space in boundaries.SPACE.finditer(text):
        # White space is dropped at a cut, so a word may end exactly at the limit.
        rates[space.start()] = max(rates[space.start() : space.end() + 1])
    for position in range(1, len(text)):
        if rates[position] == _Cut.GRAPHEME and whole[position - 1] != whole[position + 1] != whole[position]:
            rates[position] = _Cut.SPACE_IN_SPAN
    return rates


def _slices(text: str, limit: int, rates: list[_Cut]) -> Iterator[str]:
    used = list(accumulate((2 if character > "\uffff" else 1 for character in text), initial=0))
    start = 0
    while used[-1] - used[start] > limit:
        furthest = bisect_right(used, used[start] + limit) - 1
        # A natural cut near the start would leave a stub, so one further on is tried first.
        end = max(range(furthest, start + (furthest - start) // 3, -1), key=rates.__getitem__)
        if rates[end] < _Cut.UNSPACED:
            end = max(range(furthest, start, -1), key=rates.__getitem__)
        yield text[start:end]
        start = end
    yield text[start:]
