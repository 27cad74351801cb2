"""The one ranking engine: a pure function of a corpus, a visibility mask and a query.

Signals are scaled by the query's best match and summed, which gives the order. Scores are then scaled by
how good the best match is, so they can be compared between queries, and all be low when nothing fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.embeddings.embedder import likeness
from memory.language.terms import word_count
from memory.search.corpus import Corpus
from memory.search.keywords import Keywords
from memory.search.models import Kind
from memory.search.query import Query
from memory.search.timeline import Scores, Timeline

Mask = NDArray[np.bool_]

_LONG_QUERY_WORDS = 30
_WEEK = 7 * 86_400
# By Document.importance: temporary, normal, important, core.
_IMPORTANCE = np.array([-0.06, 0, 0.06, 0.1])


@dataclass(frozen=True)
class Weights:
    """docs/benchmarks.md says where these come from."""

    keyword: float = 0.7
    introduced: float = 1.2
    meaning: float = 2.4
    nearby_words: float = 1.6
    after_match: float = 0.6
    after_question: float = 1.6
    two_after: float = 1.4
    before_match: float = 0.1
    two_before: float = 0.5
    sitting_words: float = 1.0
    sitting_best: float = 1.9
    speaker: float = 2.5
    date: float = 3.0
    opening: float = 0.6
    tells_when: float = 0.4
    asked_when: float = 1.7
    only_asks: float = -0.6
    # How steeply scores fall from the best match.
    contrast: float = 2


CHAT = Weights()


@dataclass(frozen=True)
class Hit:
    document_id: int
    kind: int
    score: float
    why: dict[str, Any]


class Ranking:
    def __init__(
        self, corpus: Corpus, known: Mask, query: Query, sitting_gap: float, weights: Weights = CHAT
    ) -> None:
        self.columns, self.timeline = corpus.columns, Timeline(corpus.columns, known, sitting_gap)
        self.signals: dict[str, Scores] = {}
        # From 0 to 1, for each place: its score, and how much of the query's words and meaning it has.
        self.scores, self.coverage, self.likeness, self.cosines = np.zeros((4, self.timeline.size))
        self.keywords = Keywords(corpus, self.timeline, query.terms, query.entities)
        if self.timeline.size:
            self._score(corpus, query, weights)

    def best(self, among: Mask, limit: int, min_score: float = 0, distinct: bool = True) -> list[Hit]:
        """Best first, the newer on a tie. The same words from the same speaker appear once."""
        columns, rows = self.columns, self.timeline.rows
        places = np.flatnonzero(among[rows] & (self.scores >= max(min_score, 1e-4)))
        for most in (limit * 8, len(places)):
            least = np.partition(self.scores[places], -most)[-most] if len(places) > most else 0
            top = places[self.scores[places] >= least]
            top = top[np.lexsort((-columns.id[rows[top]], -columns.at[rows[top]], -self.scores[top]))]
            chosen: dict[Any, int] = {}
            for place in top.tolist():
                row = rows[place]
                key = (
                    (columns.digest[row], columns.person[row], columns.by_character[row]) if distinct else row
                )
                if chosen.setdefault(key, place) == place and len(chosen) == limit:
                    break
            if len(chosen) == limit or len(top) == len(places):
                break
        return self.hits(list(chosen.values()))

    def hit(self, place: int) -> Hit:
        return self.hits([place])[0]

    def hits(self, places: Sequence[int]) -> list[Hit]:
        rows = self.timeline.rows[places]
        shares = np.array([signal[places] for signal in self.signals.values()]).round(2).T.tolist()
        found = zip(
            self.columns.id[rows].tolist(),
            self.columns.kind[rows].tolist(),
            self.scores[places].round(4).tolist(),
            shares,
            self.keywords.found_in(places),
            strict=True,
        )
        return [
            Hit(
                pk,
                kind,
                score,
                {n: s for n, s in zip(self.signals, of_signals, strict=True) if s} | {"terms": terms},
            )
            for pk, kind, score, of_signals, terms in found
        ]

    def _score(self, corpus: Corpus, query: Query, w: Weights) -> None:
        timeline, keywords, columns, rows = self.timeline, self.keywords, self.columns, self.timeline.rows
        alone = keywords.alone()
        scale = alone.max() or 1.0
        keyword, asks = alone / scale, columns.asks[rows]
        introduced, nearby, of_sitting = (
            keywords.introduced(),
            keywords.with_neighbours(),
            keywords.of_sitting(),
        )
        self.coverage = keywords.coverage()
        meaning = self._meaning(corpus, query, keyword)
        match = (keyword + meaning) / 2
        self.signals = {
            "keyword": w.keyword * keyword + w.introduced * introduced / scale,
            # Most words of a long query are beside its point, so its meaning is trusted more.
            "meaning": w.meaning * (1 + min(word_count(query.terms) / _LONG_QUERY_WORDS, 1)) * meaning,
            "neighbours": w.nearby_words * nearby / scale
            + timeline.from_before(match * (w.after_match + w.after_question * asks), 1)
            + timeline.from_before(match * w.two_after, 2)
            + timeline.from_before(match * w.before_match, -1)
            + timeline.from_before(match * w.two_before, -2),
            "sitting": w.sitting_words * _unit(of_sitting) + w.sitting_best * timeline.best_of_sitting(match),
        }
        if meaning is keyword:  # No model had a say, so the words take its share.
            self.signals["keyword"] += self.signals.pop("meaning")
        dated = _within(columns.at[rows], query) * query.date_weight
        self.signals["date"] = w.date * dated
        evidence = sum(self.signals.values()) > 0
        # What follows only sorts texts that have some evidence. It makes none relevant by itself.
        if query.speaker is not None:
            self.signals["speaker"] = w.speaker * query.speaker[rows] * evidence
        form = w.opening * np.exp(timeline.depth() / -4) + w.only_asks * asks
        self.signals["form"] = (
            form + (w.tells_when + w.asked_when * query.asks_when) * columns.dated[rows]
        ) * evidence
        total = np.maximum(sum(self.signals.values()), 0)
        self.signals["importance"] = (
            total * _IMPORTANCE[columns.importance[rows]] * (columns.kind[rows] != Kind.MESSAGE)
        )
        by_date = dated * (0.12 if query.terms else 0.8)
        relevance = 1 - (1 - np.minimum(self.coverage * 1.2, 0.9)) * (1 - 0.9 * self.likeness) * (1 - by_date)
        self.scores = _unit(total + self.signals["importance"]) ** w.contrast * relevance.max()

    def _meaning(self, corpus: Corpus, query: Query, keyword: Scores) -> Scores:
        """A text with no vector, as yet or in its language, is judged by its words."""
        if not (meaning := query.meaning()):
            return keyword
        cosines = corpus.similarities(meaning.vector, meaning.model)[self.timeline.rows].astype(np.float64)
        if not (embedded := cosines != 0).any():
            return keyword
        self.cosines, self.likeness = cosines, likeness(cosines, meaning.floor)
        if (middle := np.count_nonzero(embedded) // 2) >= 10:
            usual = np.partition(cosines[embedded], middle)[middle]
        else:
            usual = min(meaning.floor, cosines.max() / 2)
        # The closest of unrelated texts is still unrelated, and must not be scaled up to a full match.
        reach = max(cosines.max() - usual, 0.25 * (1 - meaning.floor))
        return np.where(embedded, np.maximum(cosines - usual, 0) / reach, keyword)


def _within(at: Scores, query: Query) -> Scores:
    """People tell of a thing for some days after it, so the next week counts for half."""
    found = np.zeros(len(at))
    for start, end in query.spans:
        found = np.maximum(found, (at >= start) * ((at < end) * 0.5 + (at < end + _WEEK) * 0.5))
    return found


def _unit(scores: Scores) -> Scores:
    return np.asarray(scores / (scores.max(initial=0) or 1.0), np.float64)
