"""The rolling summary: the gist of a long conversation before its recent transcript.

It is chosen afresh from what the character may know just now, so an unsent message or another scene is never
in it. What a language model has highlighted goes first. The cache holds positions, and no words.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from context.compression.budget import Budget
from context.compression.summaries import Source, compress, join, main_sentences
from context.extraction.llm.models import Highlight
from context.prompts.sections import Section
from context.recall.recollections import Recollection, recollect
from context.recall.retriever import Retriever
from memory.core.cache import cached
from memory.core.db.prepared import Prepared
from memory.language.tokens import count_tokens
from memory.redaction.rules import Redactor

# It moves on in steps, so that most turns find it cached.
_STEP = 20
_CANDIDATES = 16
_LINE_TOKENS = 12
_CACHE_SECONDS = 6 * 3600
_highlights = Prepared(
    lambda thread: Highlight.objects.filter(thread=thread).values_list("pk", "start", "end")
)


def rolling_summary(
    retriever: Retriever, recent_ids: Sequence[int], tokens: int, redact: Redactor
) -> list[Recollection]:
    columns = retriever.columns
    rows = np.flatnonzero(
        retriever.known & (columns.thread == retriever.conversation.pk) & ~columns.has_id(recent_ids)
    )
    rows = rows[np.argsort(columns.at[rows], kind="stable")][: len(rows) // _STEP * _STEP]
    if not len(rows):
        return []
    # Statements of some length, the user's above all. The further back, the longer the stretch that one stands for.
    promise = (
        np.minimum(columns.length[rows], 24)
        * (1 - 0.5 * columns.by_character[rows])
        * (1 - 0.3 * columns.asks[rows])
    )
    promise = promise * (1 + 0.4 * columns.dated[rows]) * (columns.length[rows] >= 4)
    highlights = {pk: slice(start, end) for pk, start, end in _highlights(retriever.conversation.pk)}
    if highlights:
        promise = promise + 100 * columns.has_id(highlights)[rows]
    edges = np.unique((len(rows) * (1 - np.linspace(1, 0, _CANDIDATES + 1) ** 2)).astype(int))
    best = [start + int(promise[start:end].argmax()) for start, end in pairwise(edges)]
    chosen = rows[[place for place in best if promise[place]]]
    found = recollect(columns.id[chosen].tolist())
    texts = {
        pk: _part(found[pk].text, highlights.get(pk), redact)
        for pk in columns.id[chosen].tolist()
        if pk in found
    }
    favoured = sorted(texts.keys() & highlights.keys())
    spans, _ = cached(
        "summary", (texts, favoured, tokens), _CACHE_SECONDS, lambda: _choose(texts, favoured, tokens)
    )
    return [
        found[pk]._replace(
            kind="summary",
            text=join([texts[pk][start:end] for start, end in where]),
            section=Section.SUMMARY,
            why={"summary": True},
        )
        for pk, where in sorted(
            spans, key=lambda span: (span[0] in favoured, found[span[0]].at), reverse=True
        )
    ]


def _part(text: str, highlight: slice | None, redact: Redactor) -> str:
    """It is redacted first, so that no cut splits a secret."""
    redacted = redact(text)
    return text[highlight] if highlight and redacted == text else redacted[:2000]


def _choose(
    texts: dict[int, str], favoured: list[int], tokens: int
) -> list[tuple[int, list[tuple[int, int]]]]:
    sources = [
        # Every other one first, so that a small budget still reaches the whole way back.
        Source(
            str(pk),
            0.5 + 0.2 * (place % 2) + place / 200 + 0.3 * (pk in favoured),
            [(a, text[a:b]) for a, b in main_sentences(text, 2)],
            "." * _LINE_TOKENS,
        )
        for place, (pk, text) in enumerate(texts.items())
    ]
    summaries = compress(sources, Budget(tokens, count_tokens))
    return [
        (int(s.source.id), [(start, start + len(text)) for start, text in sorted(s.sentences)])
        for s in summaries
    ]
