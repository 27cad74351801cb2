"""The one budget packer. Callers offer pieces, most important first, and it keeps what fits."""

from collections.abc import Callable
from typing import Literal

Keep = Literal["start", "end", "both"]
_CUT = "…"


class Budget:
    def __init__(self, tokens: int, count: Callable[[str], int]) -> None:
        self.left = tokens
        self.count = count

    def take(self, text: str, *, extra: int = 1, at_most: int | None = None) -> int:
        """Returns the tokens spent, or 0 if the text does not fit. `extra` pays for its separator."""
        room = self.left if at_most is None else min(self.left, at_most)
        cost = extra + (self.count(text) if room > extra else room + 1)
        if cost > room:
            return 0
        self.left -= cost
        return cost

    def take_shortened(self, text: str, at_most: int, *, extra: int = 1, keep: Keep = "start") -> str:
        """Returns as much of the text as fits, which may be none of it."""
        text = shorten(text, min(self.left, at_most) - extra, self.count, keep)
        return text if text and self.take(text, extra=extra) else ""

    def give_back(self, tokens: int) -> None:
        self.left += tokens


def shorten(text: str, tokens: int, count: Callable[[str], int], keep: Keep = "start") -> str:
    if count(text) <= tokens:
        return text
    # No tokenizer packs more than a few characters of prose into a token, so the search can start low.
    best, low, high = "", 1, min(len(text) - 1, max(tokens, 0) * 8)
    while low <= high:
        size = (low + high) // 2
        candidate = _cut(text, size, keep)
        if count(candidate) <= tokens:
            best, low = candidate, size + 1
        else:
            high = size - 1
    return best


def _cut(text: str, size: int, keep: Keep) -> str:
    head = {"start": size, "end": 0, "both": size // 2}[keep]
    return text[:head].rstrip() + _CUT + text[len(text) - (size - head) :].lstrip()
