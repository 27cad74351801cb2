"""The one budget packer. Callers offer pieces, most important first, and it keeps what fits."""

from collections.abc import Callable
from typing import Literal

import regex

Keep = Literal["start", "end", "both"]
_CUT = "…"
# A cut leaves no half of a word.
_LAST_WORD = regex.compile(r"(?r)(?<= )[A-Za-z]{1,20}$")
_FIRST_WORD = regex.compile(r"^[A-Za-z]{1,20}(?= )")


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
    if (whole := count(text)) <= tokens:
        return text
    # Tokens are spread nearly evenly, so a guess in proportion soon comes within a few of the limit.
    best, low, high, size = "", 1, len(text) - 1, len(text) * tokens // whole
    while low <= high:
        size = min(max(size, low), high)
        used = count(candidate := _cut(text, size, keep))
        if used <= tokens:
            best, low = candidate, size + 1
            if used >= tokens * 0.98:
                break
        else:
            high = size - 1
        guess = int(size * tokens * 0.99 / max(used, 1))
        size = guess if low <= guess <= high and abs(guess - size) > 2 else (low + high) // 2
    return best


def _cut(text: str, size: int, keep: Keep) -> str:
    head = {"start": size, "end": 0, "both": size // 2}[keep]
    start, end = text[:head], text[len(text) - (size - head) :]
    return _LAST_WORD.sub("", start).rstrip() + _CUT + _FIRST_WORD.sub("", end).lstrip()
