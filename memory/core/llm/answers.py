"""Reads what a model wrote."""

import json
import re
from contextlib import suppress
from typing import Any

_NAME = "(?:think|thinking|thought|reasoning|reflection|seed:think)"
_OPEN = rf"<{_NAME}(?:\s[^<>]*)?>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis"
_CLOSE = rf"</{_NAME}\s*>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>"
_MARK = re.compile(f"({_OPEN})|{_CLOSE}", re.IGNORECASE)
_NOISE = re.compile(r"[\x00\ud800-\udfff]|<\|[a-z_]{1,24}\|>")


def without_reasoning(text: str) -> str:
    """A block may lack its end, if the answer was cut off, or its start, if the chat template wrote that."""
    kept, depth, start = "", 0, 0
    for mark in _MARK.finditer(text):
        if not depth:
            kept = kept + text[start : mark.start()] if mark[1] else ""
        depth, start = max(0, depth + (1 if mark[1] else -1)), mark.end()
    return _NOISE.sub("", kept if depth else kept + text[start:]).strip()


def objects_in(text: str) -> list[dict[str, Any]]:
    """Every innermost JSON object, whatever prose, fence or unfinished list is around it."""
    found = []
    for match in re.finditer(r'\{(?:[^{}"]|"(?:[^"\\]|\\.)*+")*+\}', text):
        with suppress(ValueError, RecursionError):
            item = json.loads(match[0])
            # An escape can spell what no database stores.
            found.append({k: _NOISE.sub("", v) if isinstance(v, str) else v for k, v in item.items()})
    return found
