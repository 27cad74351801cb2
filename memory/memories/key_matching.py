"""Finds the lorebook entries whose keys were said. One pass over the text looks for all plain keys."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import regex
from ahocorasick_rs import AhoCorasick, Implementation
from cachetools import LRUCache, cached

from memory.core import limits
from memory.language.scripts import CJK
from memory.memories.triggers import LOGICS, SCAN_DEPTH, is_pattern, pattern_of

_WORD = regex.compile(rf"([[\p{{L}}\p{{N}}]--[{CJK}]]+)", regex.V1)
# No stored text holds this character.
_EDGE = "\x00"
# Keys such as 哈, 哈哈 and 哈哈哈 all match at every place, so the text is searched in pieces.
_WINDOW = 2_000
_CACHED_CHARACTERS = 8_000_000
# A search cannot be interrupted. One that might take over a second or two is not started.
_MOST_STEPS = 100_000_000
# Plain keys are charged for their work, and not by a clock, so that a pause of the process cannot lose one.
_SECONDS_PER_MATCH, _SECONDS_PER_CHARACTER, _SECONDS_PER_KEY = 2e-7, 1e-9, 2e-6


class TooCostly(Exception):
    """An entry's keys could not be tried within the turn's limits."""


class Lorebook:
    """The entries of one scope, in the order given."""

    def __init__(self, stored: Sequence[str]) -> None:
        self.entries: list[dict[str, Any]] = json.loads(f"[{','.join(stored)}]")
        self.size = sum(map(len, stored))
        self.depth = max(entry.get("depth", SCAN_DEPTH) for entry in self.entries)
        self._with_patterns: set[int] = set()
        by_key = defaultdict(list)
        for place, entry in enumerate(self.entries):
            for key in entry["keys"]:
                if is_pattern(key):
                    self._with_patterns.add(place)
                elif word := key.strip():
                    by_key[_folded(_marked(word))].append(place)
        self._places = list(by_key.values())
        self._longest = max(map(len, by_key), default=0)
        self._automaton = AhoCorasick(
            by_key, store_patterns=False, implementation=Implementation.ContiguousNFA
        )

    def candidates(self, scan: "Scan") -> set[int]:
        """The places of the entries that may fire. `Scan.fires` decides."""
        found: set[int] = set()
        for window in scan.windows(self.depth, self._longest):
            matches = self._automaton.find_matches_as_indexes(window, overlapping=True)
            scan.seconds_left -= len(matches) * _SECONDS_PER_MATCH
            found.update(key for key, _, _ in matches)
        return self._with_patterns.union(*(self._places[key] for key in found))


@cached(
    LRUCache(_CACHED_CHARACTERS, lambda book: min(book.size + 1_000, _CACHED_CHARACTERS // 2)),
    lock=threading.Lock(),
)
def lorebook_of(stored: tuple[str, ...]) -> Lorebook:
    return Lorebook(stored)


class Scan:
    """The last messages of one turn, and the time that is left for matching keys in them."""

    def __init__(self, latest_first: Sequence[str]) -> None:
        text: Callable[[int], str] = cache(lambda depth: "\n".join(latest_first[:depth]))
        marked_message = cache(_marked)
        marked = cache(lambda depth: "\n".join(map(marked_message, latest_first[:depth])))
        self._bytes = cache(lambda depth: text(depth).encode())
        self._marked, self._folded = marked, cache(lambda depth: _folded(marked(depth)))
        # Patterns have their own time, so that they cannot use up that of plain keys.
        self.seconds_left = self._pattern_seconds = limits.LOREBOOK_SECONDS
        # False once a key was left untried.
        self.is_complete = True

    def windows(self, depth: int, overlap: int) -> Iterator[str]:
        """Newest first, so that it is the oldest text that is left out when time is up."""
        text = self._folded(depth)
        for start in range(0, len(text), _WINDOW):
            # Half of the time is kept for `fires`.
            if start and self.seconds_left < limits.LOREBOOK_SECONDS / 2:
                self.is_complete = False
                return
            yield text[start : start + _WINDOW + overlap]

    def fires(self, entry: Mapping[str, Any]) -> bool:
        """An entry that cannot be tried does not fire, whatever its logic."""
        depth, exact = entry.get("depth", SCAN_DEPTH), entry.get("case_sensitive", False)
        try:
            if not any(self._has(key, depth, exact) for key in entry["keys"]):
                return False
            secondary, logic = entry.get("secondary"), LOGICS[entry.get("logic", "AND_ANY")]
            return not secondary or logic(self._has(key, depth, exact) for key in secondary)
        except TooCostly:
            self.is_complete = False
            return False

    def _has(self, key: str, depth: int, exact: bool) -> bool:
        if is_pattern(key):
            return self._has_pattern(key, self._bytes(depth))
        word, text = _marked(key.strip()), self._marked(depth)
        if self.seconds_left < 0:
            raise TooCostly
        self.seconds_left -= _SECONDS_PER_KEY + len(text) * _SECONDS_PER_CHARACTER
        if exact:
            return word in text
        if _folded(word) not in self._folded(depth):
            return False
        # I is the capital of both i and ı, which are different letters. Folding cannot express that.
        if not any(letter in word or letter in text for letter in "ıİ"):
            return True
        self.seconds_left -= 100 * _SECONDS_PER_KEY + 20 * len(text) * _SECONDS_PER_CHARACTER
        return bool(regex.search(regex.escape(word), text, regex.V1 | regex.IGNORECASE))

    def _has_pattern(self, key: str, text: bytes) -> bool:
        if self._pattern_seconds < 0:
            raise TooCostly
        began = time.thread_time()
        try:
            pattern = pattern_of(key)
            if pattern.width * len(text) > _MOST_STEPS:
                raise TooCostly
            return bool(pattern.regexp.search(text))
        except ValueError:  # It was stored before patterns had a limit on their size.
            raise TooCostly from None
        finally:
            self._pattern_seconds -= time.thread_time() - began


def _marked(text: str) -> str:
    """With a mark around each word, a key is found only as whole words, where the script has words.

    So "cat" is not in "category", but 北京 is in 在北京工作.
    """
    return _EDGE.join(_WORD.split(text))


def _folded(text: str) -> str:
    return text.replace("İ", "i").replace("ı", "i").casefold()
