"""Facts in plain first-person clauses, by rule. A rule also knows the fact's slot, which no classifier does."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from types import ModuleType

import regex

from context.extraction import chinese, english
from context.extraction.statements import FIRST_PERSON, Statement, own_sentences
from memory.memories.facts import Fact

_MOST_FACTS = 12
_LONGEST_CLAUSE = 200
_TRAILING = regex.compile(r"(?r)[\s.!。！~～…,，\p{Extended_Pictographic}\p{Emoji_Modifier}\u200d\ufe0f]+$")
_HAN = regex.compile(r"\p{Han}")


def facts_in(text: str, today: date) -> list[Fact]:
    found = {fact.slot: fact for sentence in own_sentences(text) for fact in _facts_of(sentence, today)}
    return list(found.values())[:_MOST_FACTS]


def _language_of(sentence: str) -> ModuleType:
    is_chinese = _HAN.search(sentence) and ("我" in sentence or not FIRST_PERSON.search(sentence))
    return chinese if is_chinese else english


def _facts_of(said: Statement, today: date) -> Iterator[Fact]:
    plain = said.text.replace("’", "'")
    language = _language_of(plain)
    sentence = language.ASIDE.sub("", plain)
    if not FIRST_PERSON.search(sentence) or language.UNSURE.search(sentence):
        return
    for part in language.CLAUSE_BREAK.split(sentence):
        clause = language.FILLER.sub("", _TRAILING.sub("", part.strip()))
        facts = (
            (rule.apply(clause, today) for rule in language.RULES) if len(clause) <= _LONGEST_CLAUSE else ()
        )
        if fact := next(filter(None, facts), None):
            start = plain.index(clause)
            yield replace(fact, quote=said.text[start : start + len(clause)])
