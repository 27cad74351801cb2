"""An index's vectors: one matrix with room to grow, so that a new message copies nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from memory.core.db.queries import batches
from memory.embeddings.embedder import Vectors, unpack


@dataclass(frozen=True)
class Matrix:
    """Snapshots share it. A row only ever goes from empty to filled, so an older one reads it safely."""

    values: Vectors = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    def filled(self, packed: Sequence[tuple[int, bytes]]) -> "Matrix":
        """Takes rows and their vectors."""
        width = self.values.shape[1] or (len(packed[-1][1]) if packed else 0)
        if not (packed := [(row, vector) for row, vector in packed if len(vector) == width]):
            return self
        values, needed = self.values, max(row for row, _ in packed) + 1
        if needed > len(values):
            values = np.zeros((needed + needed // 8 + 8, width), np.float32)
            values[: len(self.values), : self.values.shape[1]] = self.values
        for batch in batches(packed, 4096):
            values[[row for row, _ in batch]] = unpack([vector for _, vector in batch])
        return Matrix(values)

    def similarities(self, vector: Vectors, rows: int) -> NDArray[np.float32]:
        """Exactly 0 for a row that has no vector."""
        found = np.zeros(rows, np.float32)
        if len(vector) == self.values.shape[1]:
            found[: len(self.values)] = self.values[:rows] @ vector
        return found
