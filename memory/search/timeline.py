"""The known rows in the order that they were said, cut into sittings. A memory is a sitting of its own."""

import numpy as np
from numpy.typing import NDArray

from memory.search.columns import Columns

Scores = NDArray[np.float64]


class Timeline:
    """A *place* is an index into `rows`."""

    def __init__(self, columns: Columns, known: NDArray[np.bool_], sitting_gap: float) -> None:
        rows = np.flatnonzero(known)
        # Rows are nearly in order already, which three stable sorts exploit and lexsort does not.
        for key in (columns.id, columns.at, columns.thread):
            rows = rows[np.argsort(key[rows], kind="stable")]
        self.rows, self.size = rows, len(rows)
        self.place_of = np.full(len(columns), -1)
        self.place_of[rows] = np.arange(self.size)
        thread = columns.thread[rows]
        opens = np.ones(self.size, np.bool_)
        opens[1:] = (thread[1:] == 0) | (np.diff(thread) != 0) | (np.diff(columns.at[rows]) >= sitting_gap)
        self.starts = np.flatnonzero(opens)
        self.sitting = np.cumsum(opens) - 1

    def from_before(self, values: Scores, distance: int) -> Scores:
        """Each place gets the value that far before it in its sitting, or after it if negative."""
        moved, step = np.zeros(self.size), abs(distance)
        together = self.sitting[step:] == self.sitting[:-step]
        if distance > 0:
            moved[step:] = values[:-step] * together
        else:
            moved[:-step] = values[step:] * together
        return moved

    def best_of_sitting(self, values: Scores) -> Scores:
        return np.asarray(np.maximum.reduceat(values, self.starts)[self.sitting])

    def depth(self) -> NDArray[np.intp]:
        """How many messages of its sitting came before each."""
        return np.asarray(np.arange(self.size) - self.starts[self.sitting])
