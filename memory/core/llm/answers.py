"""Reads what a model wrote."""

import json
import re
from contextlib import suppress
from typing import Any

_NAME = "(?:think|thinking|thought|reasoning|reflection|seed:think)"
# How each family of models opens its reasoning, and closes it.
_BLOCKS = [
    (rf"<{_NAME}(?:\s[^<>]*)?>", rf"</{_NAME}\s*>"),
    (r"\[THINK\]", r"\[/THINK\]"),  # Magistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|channel>", r"<channel\|>"),  # Gemma 4
]
# gpt-oss writes messages in channels, and only the one named `final` is for the user.
_OTHER_CHANNEL = r"(?:<\|start\|>assistant[^<]{0,100})?<\|channel\|>(?!final)"
_FINAL_CHANNEL = re.compile(
    # Some servers drop the tokens, and leave the words between them.
    r"<\|channel\|>final(?:[^<]{0,20}<\|constrain\|>)?[^<]{0,20}<\|message\|>|assistantfinal"
)
_OPEN = "|".join([*(opening for opening, _ in _BLOCKS), _OTHER_CHANNEL])
_CLOSE = "|".join(closing for _, closing in _BLOCKS)
_MARK = re.compile(f"({_OPEN})|{_CLOSE}", re.IGNORECASE)
_NOISE = re.compile(r"[\x00\ud800-\udfff]|<\|[A-Za-z_]{1,24}\|>|<\|turn>(?:model)?|<turn\|>")


def has_reasoning(text: str) -> bool:
    return bool(_MARK.search(text) or _FINAL_CHANNEL.search(text))


def without_reasoning(text: str) -> str:
    """A block may lack its end, if the answer was cut off, or its start, if the chat template wrote that."""
    text = _FINAL_CHANNEL.split(text)[-1]
    kept, depth, start = "", 0, 0
    for mark in _MARK.finditer(text):
        if not depth:
            kept = kept + text[start : mark.start()] if mark[1] else ""
        depth, start = max(0, depth + (1 if mark[1] else -1)), mark.end()
    return without_noise(kept if depth else kept + text[start:]).strip()


def without_noise(text: str) -> str:
    """Without control tokens, and what no database stores."""
    return _NOISE.sub("", text)


def objects_in(text: str) -> list[dict[str, Any]]:
    """Every innermost JSON object, whatever prose, fence or unfinished list is around it."""
    found = []
    for match in re.finditer(r'\{(?:[^{}"]|"(?:[^"\\]|\\.)*+")*+\}', text):
        with suppress(ValueError, RecursionError):
            item = json.loads(match[0])
            # An escape can spell what no database stores.
            found.append({k: without_noise(v) if isinstance(v, str) else v for k, v in item.items()})
    return found
