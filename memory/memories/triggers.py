"""Lorebook keys: a memory that has them enters the context when one is said, and only then."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import regex

from memory.core.errors import Problem
from memory.language.patterns import compiled
from memory.language.scripts import CJK

LOGICS: dict[str, Callable[[list[bool]], bool]] = {
    "AND_ANY": any,
    "AND_ALL": all,
    "NOT_ANY": lambda found: not any(found),
    "NOT_ALL": lambda found: not all(found),
}
SCAN_DEPTH = 2
_PATTERN = re.compile(r"/(.+)/([gimsuy]*)", re.DOTALL)
_SPACED = rf"[[\p{{L}}\p{{N}}]--[{CJK}]]"


def check(triggers: Mapping[str, Any]) -> None:
    for key in (*triggers.get("keys", ()), *triggers.get("secondary", ())):
        try:
            _matcher(key, False)
        except ValueError as error:
            raise Problem.at("triggerKeys", f"{key}: {error}") from None


def fires(stored: str, latest_first: Sequence[str]) -> bool:
    triggers = _parsed(stored)
    text, exact = (
        "\n".join(latest_first[: triggers.get("depth", SCAN_DEPTH)]),
        triggers.get("case_sensitive", False),
    )
    if not any(_matcher(key, exact)(text) for key in triggers["keys"]):
        return False
    found = [bool(_matcher(key, exact)(text)) for key in triggers.get("secondary", ())]
    return not found or LOGICS[triggers.get("logic", "AND_ANY")](found)


_parsed = lru_cache(maxsize=10_000)(json.loads)


@lru_cache(maxsize=20_000)
def _matcher(key: str, case_sensitive: bool) -> Callable[[str], object]:
    if pattern := _PATTERN.fullmatch(key):
        flags = "".join(sorted(set(pattern[2]) & set("ims")))
        return compiled(f"(?{flags}){pattern[1]}" if flags else pattern[1]).search  # type: ignore[no-any-return]
    # Whole words only, where the script has words: "cat" is not in "category", but 北京 is in 在北京工作.
    key = key.strip()
    before, after = (bool(regex.match(_SPACED, edge, regex.V1)) for edge in (key[0], key[-1]))
    source = f"(?<!{_SPACED})" * before + regex.escape(key) + f"(?!{_SPACED})" * after
    return regex.compile(source, regex.V1 | (0 if case_sensitive else regex.IGNORECASE)).search
