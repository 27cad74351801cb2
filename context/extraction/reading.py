"""Reads one message, with those around it, for what is worth remembering. It needs no database and no LLM."""

from dataclasses import replace

from context.conversations.models import Message, Role
from context.extraction.classifier import Text
from context.extraction.findings import NOTABLE, Reading, Surroundings
from context.extraction.judges import Judge
from context.extraction.labels import TYPES
from context.extraction.secrets import safe_to_cut
from context.extraction.statements import (
    Statement,
    clauses,
    own_sentences,
    size_of,
)
from context.extraction.user_messages import read_user_message
from memory.memories.topics import topic_of
from memory.redaction.rules import Redactor
from memory.search.models import Topic


def read_message(message: Message, around: Surroundings, judge: Judge | None, redact: Redactor) -> Reading:
    text = safe_to_cut(message.text, redact)
    if message.role == Role.CHARACTER:
        reading = _read_character(message, text, judge) if judge else Reading()
    else:
        reading = read_user_message(message, text, around, judge, redact)
    # A gist is a place in the stored text.
    return reading if text == message.text else replace(reading, gist=None)


def _read_character(message: Message, text: str, judge: Judge) -> Reading:
    sentences = own_sentences(text)
    said = [
        clause for sentence in sentences[:40] for clause in clauses(sentence) if size_of(clause.text) >= 3
    ]
    odds = [judge.of_character(Text(c.text), message.conversation.character.workspace_id) for c in said]
    ratings = [max(found["self"], found["promise"]) for found in odds]
    if (salience := max(ratings, default=0)) < NOTABLE:
        return Reading()
    kept = [
        clause.sentence for clause, rating in zip(said, ratings, strict=True) if rating >= min(salience, 0.5)
    ]
    whole = [sentence for sentence in sentences if kept[0] <= sentence.sentence <= kept[-1]]
    is_promise = any(found["promise"] >= min(salience, 0.6) for found in odds)
    gist = Statement(text[whole[0].start : whole[-1].end], whole[0].start)
    label = max(TYPES, key=odds[ratings.index(salience)].__getitem__)
    return Reading([], gist, salience, Topic.OWN_PROMISE if is_promise else topic_of(TYPES[label]))
