"""The words that a text keeps using, spelt as it spells them."""

from collections import Counter

import regex

from memory.language.terms import terms
from memory.language.vocabulary import STOP_CHARACTERS

_WORD = regex.compile(r"\p{Han}+|\p{Latin}{4,}(?![’']t)")
_PARTICLES = STOP_CHARACTERS | set("曰说道不一有人其乃遂便于以为此等来去上下")


def recurring_words(text: str, least: int = 2) -> Counter[str]:
    """For Chinese, runs of two to four characters that recur as a unit."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for run in _WORD.findall(text):
        if run[0] >= "\u2e80":
            grams = (run[at : at + size] for size in (2, 3, 4) for at in range(len(run) - size + 1))
            counts.update(gram for gram in grams if _PARTICLES.isdisjoint(gram))
        elif found := terms(run):
            counts[spellings.setdefault(found[0], run)] += 1
    counts = Counter({word: count for word, count in counts.items() if count >= least + (len(word) == 2)})
    # 诸葛 and 葛亮 are only parts of 诸葛亮, if they seldom occur outside it. And 玄德大 is a chance meeting.
    parts = set()
    for word, count in counts.items():
        if len(word) > 2 and word[0] >= "\u2e80":
            inner = [part for part in (word[:-1], word[1:]) if count >= 0.7 * counts[part]]
            parts.update(inner if len(inner) == 2 else [word, *inner])
    return Counter({word: count for word, count in counts.items() if word not in parts})
