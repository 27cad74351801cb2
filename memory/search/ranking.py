"""The one ranking engine: a pure function of a corpus, a visibility mask and a query."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.search.columns import Columns
from memory.search.corpus import Corpus
from memory.search.documents import term_code
from memory.search.models import Kind
from memory.search.postings import Matches
from memory.search.query import Query

Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]

_K1 = 0.6


@dataclass(frozen=True)
class Hit:
    document_id: int
    kind: int
    score: float
    why: dict[str, Any]


@dataclass(frozen=True)
class Ranking:
    columns: Columns
    scores: Scores
    signals: dict[str, Scores]
    terms: list[str]
    matches: Matches

    def best(self, among: Mask, limit: int, min_score: float = 0) -> list[Hit]:
        """Best first, the newer on a tie. The same words from the same speaker appear once."""
        rows = np.flatnonzero(among & (self.scores > 0) & (self.scores >= min_score))
        hits: dict[tuple[int, ...], Hit] = {}
        columns = self.columns
        for row in rows[np.lexsort((-columns.at[rows], -self.scores[rows]))]:
            if len(hits) == limit:
                break
            key = (columns.digest[row], columns.person[row], columns.by_character[row])
            if key not in hits:
                hits[key] = self._hit(row)
        return list(hits.values())

    def _hit(self, row: int) -> Hit:
        why: dict[str, Any] = {name: round(float(s[row]), 3) for name, s in self.signals.items() if s[row]}
        why["terms"] = [self.terms[term] for term in self.matches.term[self.matches.row == row][:12]]
        score = round(float(self.scores[row]), 4)
        return Hit(int(self.columns.id[row]), int(self.columns.kind[row]), score, why)


def rank(corpus: Corpus, known: Mask, query: Query, sitting_gap: float) -> Ranking:
    columns, terms = corpus.columns, list(query.terms)
    matches = corpus.find(np.array([term_code(term) for term in terms], np.uint64)).within(known)
    idf = _idf(np.bincount(matches.term, minlength=len(terms)), int(known.sum()))
    raw = np.bincount(matches.row, idf[matches.term] * _saturated(matches.count), len(columns))
    keyword = _unit(raw)

    order = np.flatnonzero(known & (columns.kind == Kind.MESSAGE))
    order = order[np.lexsort((columns.id[order], columns.at[order], columns.thread[order]))]
    joined = (np.diff(columns.thread[order]) == 0) & (np.diff(columns.at[order]) < sitting_gap)
    before, after = order[:-1][joined], order[1:][joined]
    neighbours = np.zeros(len(columns))
    neighbours[after] += np.where(columns.asks[before], 0.7, 0.4) * keyword[before]
    neighbours[before] += 0.2 * keyword[after]

    signals = {"keyword": keyword, "neighbours": neighbours}
    # The best match is as relevant as the share of the question that it covers.
    confidence = min(1.0, raw.max(initial=0) / np.sort(idf)[-3:].sum()) ** 0.5 if terms else 0.0
    return Ranking(columns, _unit(keyword + neighbours) * confidence, signals, terms, matches)


def _idf(holders: NDArray[np.intp], total: int) -> Scores:
    return np.log1p((total - holders + 0.5) / (holders + 0.5))


def _saturated(counts: NDArray[Any]) -> Scores:
    return np.asarray(counts * (_K1 + 1) / (counts + _K1), np.float64)


def _unit(scores: NDArray[Any]) -> Scores:
    return np.asarray(scores / (scores.max(initial=0) or 1.0), np.float64)
