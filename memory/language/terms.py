"""Text to search terms: stems for spaced scripts, single characters and pairs for Chinese."""

import threading
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex
import Stemmer

from memory.language.scripts import CJK
from memory.language.vocabulary import BASE_FORMS, STOP_CHARACTERS, STOP_WORDS

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{CJK}\uFE0F]]"
_TOKEN = regex.compile(rf"([{CJK}]+)|({_LETTER}+(?:'{_LETTER}+)*)|(\p{{Emoji_Presentation}})", regex.V1)
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_CLITIC = regex.compile(r"'(?:s|m|d|re|ve|ll)$")

_stemmer = Stemmer.Stemmer("english")
_stemmer_lock = threading.Lock()


def fold(text: str) -> str:
    """One spelling for every width, case and accent."""
    if text.isascii():
        return text.lower()
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text.replace("’", "'")))
    return unicodedata.normalize("NFC", plain).casefold()


def terms(text: str) -> list[str]:
    found: list[str] = []
    for run, word, emoji in _TOKEN.findall(fold(text)):
        if run:
            found += [character for character in run if character not in STOP_CHARACTERS]
            pairs = (run[i : i + 2] for i in range(len(run) - 1))
            found += [pair for pair in pairs if not STOP_CHARACTERS.issuperset(pair)]
        elif term := emoji or _stem(word[:64]):
            found.append(term)
    return found


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    word = _CLITIC.sub("", word)
    if word in STOP_WORDS or word.endswith("n't"):
        return ""
    with _stemmer_lock:
        return str(_stemmer.stemWord(BASE_FORMS.get(word, word)))


def word_count(found: Iterable[str]) -> float:
    """About how many words these terms came from: a Chinese word gives three."""
    return sum(1 if term[0] < "\u2e80" else 0.34 for term in found)
