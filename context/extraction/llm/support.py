"""What a model says of a message counts only if it quotes it. Pure: no database, and no model."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import regex

from context.extraction.rules import Rule
from context.extraction.statements import FIRST_PERSON, asserted, facts_in
from memory.language.dates import periods
from memory.language.scripts import is_chinese
from memory.language.sentences import sentences
from memory.language.terms import fold
from memory.memories.facts import Fact

# A topic's type, and for one that has a single answer at a time, the Chinese of the slot that the rules use.
TOPICS = {
    "name": ("NAME", "名字"),
    "birthday": ("BIRTHDAY", "生日"),
    "age": ("BIRTHDAY", "年龄"),
    "home": ("HOME", "住"),
    "hometown": ("HOME", "老家"),
    "job": ("WORK", "工作"),
    "employer": ("WORK", "工作"),
    **{name: (name.upper(), "") for name in "family pet health preference plan promise event".split()},
    "other": ("GENERAL", ""),
}
_LONGEST = 300
_CLAUSE_BREAK = regex.compile(r"(?i)[,;，；]|\b(?:and|but|because|while|where|who)\b")
_NOT_NOW = regex.compile(
    r"(?i)\b(?:not|never|used to|once|was|were|will|want|hope)\b|n't|[不没想]|以前|曾经|打算"
)
_OF_ONESELF = regex.compile(
    r"(?i)\b(?:I|we|call me)\b|\b(?:my|our) (?:new )?(?:name|birthday|home|flat|house|job|boss)"
    r"|我(?!的?[姐妹哥弟爸妈爷奶朋同儿女男])"
)


def sentence_quoted(text: str, quote: Any) -> str | None:
    """The whole sentence: a few words of it could have lost their "not"."""
    if not isinstance(quote, str) or len(wanted := _spelling(quote)) < 3:
        return None
    for sentence in sentences(text):
        said = _spelling(sentence)
        if wanted in said or (len(said) > 8 and wanted.startswith(said) and wanted in _spelling(text)):
            return sentence.strip() if len(sentence) <= _LONGEST else None
    return None


def fact_of(claim: Mapping[str, Any], text: str, today: date) -> Fact | None:
    """None if the claim cites words or a date that the message lacks, or if the rules have it already."""
    sentence = sentence_quoted("\n".join(asserted(text)), claim.get("quote"))
    if not sentence or not FIRST_PERSON.search(text) or facts_in(sentence, today):
        return None
    topic, value = str(claim.get("topic")).lower(), str(claim.get("value") or "")
    if _spelling(value) not in _spelling(sentence) or not _names(sentence, claim.get("date"), today):
        return None
    kind, chinese = TOPICS.get(topic, TOPICS["other"])
    # Only a plain statement about oneself may supersede an earlier one.
    clause = next((part for part in _CLAUSE_BREAK.split(sentence) if _spelling(value) in _spelling(part)), "")
    if chinese and value and _OF_ONESELF.search(clause) and not _NOT_NOW.search(clause):
        slot, period = f"{topic} {chinese}" if is_chinese(sentence) else topic, None
    else:
        kind, slot, value = "GENERAL" if chinese else kind, ":{x}", sentence
        period = next(iter(periods(sentence, today, ahead=kind in ("PLAN", "PROMISE"))), None)
    return Rule(kind, slot, regex.compile("")).fact(sentence.rstrip(".。"), {"x": value}, period)


def _names(sentence: str, cited: Any, today: date) -> bool:
    if not cited or _spelling(str(cited)) in _spelling(sentence):
        return True
    try:
        day = date.fromisoformat(str(cited))
    except ValueError:
        return False
    return any(p.start <= day < p.end for ahead in (False, True) for p in periods(sentence, today, ahead))


def _spelling(text: str) -> str:
    """Models change case, spaces and punctuation when they copy."""
    return regex.sub(r"\W+", "", fold(text))
