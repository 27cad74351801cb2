"""Counts tokens: by an estimate that errs high, or by the tokenizer that HUMANLIKE_TOKENIZER names."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from django.conf import settings

Counter = Callable[[str], int]

# Each match is one token: a short run of letters, or a single digit, mark or line end.
_ASCII_TOKEN = re.compile(
    r"[A-Z]?(?:[b-df-hj-np-tv-xz]{3}(?=[b-df-hj-np-tv-xz])|[a-z]{1,5})"
    r"|[A-Z]{1,2}|[\x00-\x1f!-~\x7f]| {2,4}| (?=\d)"
)
_HAN = re.compile(r"[\u4e00-\u9fff]+")
_WIDE_MARK = re.compile(r"[，。！？、：；“”‘’（）…—]")
# docs/conversations.md says which tokenizers this covers.
_TOKENS_PER_HAN = 1.1
# What the configured model has been seen to charge for a Han character, if anything.
measured_rate: float | None = None


def estimate(text: str, tokens_per_han: float = _TOKENS_PER_HAN) -> int:
    if text.isascii():
        return len(_ASCII_TOKEN.findall(text))
    # The slow pattern is spared the Chinese.
    rest, runs = _HAN.subn("\u4e00", text)
    count, han = len(_ASCII_TOKEN.findall(rest)), len(text) - len(rest) + runs
    marks = len(_WIDE_MARK.findall(text))
    other_bytes = len(text.encode()) - len(text.encode("ascii", "ignore")) - 3 * (han + marks)
    return count + marks + int(han * tokens_per_han + other_bytes * 0.75 + 0.999)


def count_tokens(text: str) -> int:
    if name := settings.HUMANLIKE_TOKENIZER:
        return counter(name)(text)
    return estimate(text, settings.HUMANLIKE_TOKENS_PER_100_HAN / 100 or measured_rate or _TOKENS_PER_HAN)


def han_characters(text: str) -> int:
    return sum(map(len, _HAN.findall(text)))


@cache
def counter(name: str) -> Counter:
    """`name` is a tokenizer.json, a folder that holds one, or a model on the Hugging Face Hub."""
    if not name:
        return estimate
    from tokenizers import Tokenizer

    path = Path(name).expanduser()
    path = path / "tokenizer.json" if path.is_dir() else path
    tokenizer = (
        Tokenizer.from_file(str(path)) if path.is_file() else Tokenizer.from_pretrained(name)
    ).compile()
    return lambda text: len(
        tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None).ids
    )
