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
    # The code of the model that made each row.
    models: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))

    def filled(self, packed: Sequence[tuple[int, int, bytes]]) -> "Matrix":
        """Takes rows, each with its model and its vector."""
        width = self.values.shape[1] or (len(packed[-1][2]) if packed else 0)
        if not (packed := [entry for entry in packed if len(entry[2]) == width]):
            return self
        values, models, needed = self.values, self.models, max(row for row, *_ in packed) + 1
        if needed > len(values):
            values = np.zeros((needed + needed // 8 + 8, width), np.float32)
            values[: len(self.values), : self.values.shape[1]] = self.values
            models = np.pad(models, (0, len(values) - len(models)))
        for batch in batches(packed, 4096):
            rows, codes, vectors = zip(*batch, strict=True)
            values[list(rows)], models[list(rows)] = unpack(vectors), codes
        return Matrix(values, models)

    def similarities(self, vector: Vectors, model: int, rows: int) -> NDArray[np.float32]:
        """Exactly 0 for a row that has no vector from this model."""
        found = np.zeros(rows, np.float32)
        if len(vector) == self.values.shape[1]:
            found[: len(self.values)] = (self.values[:rows] @ vector) * (self.models[:rows] == model)
        return found
