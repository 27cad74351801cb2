"""Finds plain first-person statements in a message. When in doubt it finds nothing."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import pairwise
from types import ModuleType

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
_TAKEN_BACK = regex.compile(
    r"(?i)\W*(?:(?:just |only |I'm )?(?:kidding|joking)|jk\b|not really|开玩笑|骗你|才怪)"
)
_HAN = regex.compile(r"\p{Han}")


def facts_in(text: str, today: date) -> list[Fact]:
    said = (sentence for sentence in asserted(text) if FIRST_PERSON.search(sentence))
    found = {fact.slot: fact for sentence in said for fact in _facts_of(sentence, today)}
    return list(found.values())[:_MOST_FACTS]


def asserted(text: str) -> Iterator[str]:
    """The sentences that the writer stands by: no question, supposition, quotation or joke."""
    said = sentences(_NOT_SAID.sub("\n", text.replace("’", "'")))
    for sentence, following in pairwise([*said, ""]):
        language = _language_of(sentence)
        if not _TAKEN_BACK.match(following) and not language.UNSURE.search(language.ASIDE.sub("", sentence)):
            yield sentence


def _language_of(sentence: str) -> ModuleType:
    is_chinese = _HAN.search(sentence) and ("我" in sentence or not FIRST_PERSON.search(sentence))
    return chinese if is_chinese else english


def _facts_of(sentence: str, today: date) -> Iterator[Fact]:
    language = _language_of(sentence)
    sentence = language.ASIDE.sub("", sentence)
    for part in language.CLAUSE_BREAK.split(sentence):
        clause = language.FILLER.sub("", _TRAILING.sub("", part.strip()))
        facts = (
            (rule.apply(clause, today) for rule in language.RULES) if len(clause) <= _LONGEST_CLAUSE else ()
        )
        if fact := next(filter(None, facts), None):
            yield fact
            if fact.type == "WORK" and fact.value == "none":  # Leaving a job ends the employer too.
                yield replace(fact, slot=fact.slot.replace("job", "employer"), ends="*")
