"""Which rows hold which terms, in sorted arrays. Immutable, so readers need no lock."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

_ROW_BITS = np.uint64(32)
_MERGE_AT = 20_000


@dataclass(frozen=True)
class Run:
    """Each key is a term's code in the high half and a row in the low half."""

    keys: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    counts: NDArray[np.uint16] = field(default_factory=lambda: np.empty(0, np.uint16))

    @classmethod
    def of(cls, first_row: int, packed_terms: Sequence[bytes]) -> Self:
        codes = np.frombuffer(b"".join(packed_terms), np.uint32).astype(np.uint64)
        numbers = np.arange(first_row, first_row + len(packed_terms), dtype=np.uint64)
        rows = np.repeat(numbers, [len(packed) // 4 for packed in packed_terms])
        keys, counts = np.unique(codes << _ROW_BITS | rows, return_counts=True)
        return cls(keys, counts.astype(np.uint16))

    def merged(self, other: "Run") -> "Run":
        places = np.searchsorted(self.keys, other.keys)
        return Run(np.insert(self.keys, places, other.keys), np.insert(self.counts, places, other.counts))


@dataclass(frozen=True)
class Matches:
    """Parallel arrays: the query's term number `term` occurs `count` times in `row`."""

    term: NDArray[np.intp]
    row: NDArray[np.intp]
    count: NDArray[np.uint16]

    @classmethod
    def joined(cls, parts: Sequence[tuple["Matches", int]]) -> Self:
        """Each part comes with the number of its first row."""
        return cls(
            np.concatenate([part.term for part, _ in parts]),
            np.concatenate([part.row + offset for part, offset in parts]),
            np.concatenate([part.count for part, _ in parts]),
        )

    def within(self, rows: NDArray[np.bool_]) -> "Matches":
        keep = rows[self.row]
        return Matches(self.term[keep], self.row[keep], self.count[keep])


@dataclass(frozen=True)
class Postings:
    """New rows go to a small run, so one message never moves the whole index."""

    main: Run = field(default_factory=Run)
    recent: Run = field(default_factory=Run)

    @property
    def nbytes(self) -> int:
        return sum(run.keys.nbytes + run.counts.nbytes for run in (self.main, self.recent))

    def extended(self, first_row: int, packed_terms: Sequence[bytes]) -> "Postings":
        recent = self.recent.merged(Run.of(first_row, packed_terms))
        return (
            Postings(self.main.merged(recent))
            if len(recent.keys) > _MERGE_AT
            else Postings(self.main, recent)
        )

    def find(self, codes: NDArray[np.uint64]) -> Matches:
        return Matches.joined([(_find(run, codes), 0) for run in (self.main, self.recent)])


def _find(run: Run, codes: NDArray[np.uint64]) -> Matches:
    lowest = codes << _ROW_BITS
    starts = np.searchsorted(run.keys, lowest)
    sizes = np.searchsorted(run.keys, lowest | np.uint64(2**32 - 1), side="right") - starts
    places = np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    rows = run.keys[places].astype(np.uint32).astype(np.intp)
    return Matches(np.repeat(np.arange(len(codes)), sizes), rows, run.counts[places])
