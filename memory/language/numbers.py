"""Small numbers, as people write them."""

import re

_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
)
_ENGLISH = {word: value for value, word in enumerate(f"{_WORDS} seventeen eighteen nineteen".split())}
_TENS = {
    word: 20 + 10 * n
    for n, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"])
}
_DIGITS = {
    **{digit: value for value, digit in enumerate("零一二三四五六七八九")},
    "〇": 0,
    "○": 0,
    "两": 2,
    "兩": 2,
}
_UNITS = {"十": 10, "百": 100, "千": 1000, "廿": 20, "卅": 30}

CHINESE = "[零〇○一二两兩三四五六七八九十百千廿卅]"
ENGLISH = (
    rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(list(_ENGLISH)[1:10])}))?|{'|'.join(reversed(_ENGLISH))})"
)


def number(text: str) -> int:
    """Digits, a run of CHINESE, or a match of ENGLISH."""
    if text.isdecimal():
        return int(text)
    if text.isascii():
        return sum(_TENS.get(word) or _ENGLISH[word] for word in re.split("[- ]", text.lower()))
    if not any(character in _UNITS for character in text):
        return int("".join(str(_DIGITS[digit]) for digit in text))
    total = digit = 0
    for character in text:
        if character in _UNITS:
            total, digit = total + (digit or 1) * _UNITS[character], 0
        else:
            digit = _DIGITS[character]
    return total + digit
