"""Finds plain first-person statements in a message. When in doubt it finds nothing."""

from collections.abc import Iterator
from datetime import date

import regex

from context.extraction import chinese, english
from memory.language.sentences import sentences
from memory.memories.facts import Fact

FIRST_PERSON = regex.compile(r"(?i)\b(?:i|i'?m|my|we|our|call me)\b|我")
_MOST_FACTS = 12
_LONGEST_CLAUSE = 200
# Someone else's words, code, and role-play actions. What is quoted inside a clause, such as a title, stays.
_NOT_SAID = regex.compile(
    r"```.*?(?:```|$)|(?m:^[ \t]*>[^\n]*)|\*[^*\n]{1,300}\*|\[[^\]\n]{1,300}\]"
    r"""|["“「](?=[^"”」]{0,300}?(?:\b(?:I|[Mm]y|[Ww]e)\b|我))[^"”」]{1,300}["”」]""",
    regex.DOTALL,
)
_TRAILING = regex.compile(r"(?r)[\s.!。！~～…,，\p{Extended_Pictographic}\p{Emoji_Modifier}\u200d\ufe0f]+$")
_HAN = regex.compile(r"\p{Han}")


def facts_in(text: str, today: date) -> list[Fact]:
    found: dict[str, Fact] = {}
    for sentence in sentences(_NOT_SAID.sub("\n", text.replace("’", "'"))):
        for fact in _facts_of(sentence, today) if FIRST_PERSON.search(sentence) else ():
            found[fact.slot] = fact
    return list(found.values())[:_MOST_FACTS]


def _facts_of(sentence: str, today: date) -> Iterator[Fact]:
    language = chinese if "我" in sentence and _HAN.search(sentence) else english
    if language.UNSURE.search(sentence):
        return
    for part in language.CLAUSE_BREAK.split(sentence):
        clause = language.FILLER.sub("", _TRAILING.sub("", part.strip()))
        if len(clause) <= _LONGEST_CLAUSE and (
            fact := next(filter(None, (r.apply(clause, today) for r in language.RULES)), None)
        ):
            yield fact
