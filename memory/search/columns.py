"""What an index knows of each document besides its terms."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

# Each column is read from the Document field of the same name. A missing person or scene is 0.
STORED = {
    "id": np.int64,
    "kind": np.int8,
    "at": np.float64,
    "person": np.int64,
    "scene": np.int64,
    "group": np.int64,
    "thread": np.int64,
    "by_character": np.bool_,
    "digest": np.int64,
    "asks": np.bool_,
    "dated": np.bool_,
    "speaker": np.int64,
    "shareable": np.bool_,
    "inheritable": np.bool_,
    "active": np.bool_,
    "expires": np.float64,
    "importance": np.int8,
    "triggers": np.object_,
    "due": np.float64,
    "topic": np.int8,
    "salience": np.float32,
}


@dataclass(frozen=True)
class Columns:
    id: NDArray[np.int64]
    kind: NDArray[np.int8]
    at: NDArray[np.float64]
    person: NDArray[np.int64]
    scene: NDArray[np.int64]
    group: NDArray[np.int64]
    thread: NDArray[np.int64]
    by_character: NDArray[np.bool_]
    digest: NDArray[np.int64]
    asks: NDArray[np.bool_]
    dated: NDArray[np.bool_]
    speaker: NDArray[np.int64]
    shareable: NDArray[np.bool_]
    inheritable: NDArray[np.bool_]
    active: NDArray[np.bool_]
    expires: NDArray[np.float64]
    importance: NDArray[np.int8]
    triggers: NDArray[np.object_]
    due: NDArray[np.float64]
    topic: NDArray[np.int8]
    salience: NDArray[np.float32]
    length: NDArray[np.int32]
    # False for a row that was deleted, or replaced by a later one.
    alive: NDArray[np.bool_]

    @classmethod
    def of(cls, records: Sequence[Sequence[Any]], lengths: Sequence[int]) -> Self:
        """Each record starts with the values of STORED, in order."""
        arrays: dict[str, Any] = {
            name: np.array([record[place] or 0 for record in records], dtype)
            for place, (name, dtype) in enumerate(STORED.items())
        }
        return cls(**arrays, length=np.array(lengths, np.int32), alive=np.ones(len(records), np.bool_))

    @classmethod
    def joined(cls, parts: Sequence["Columns"]) -> "Columns":
        filled = [part for part in parts if len(part)]
        if len(filled) <= 1:
            return filled[0] if filled else cls.of([], [])
        return cls(*(np.concatenate([getattr(part, field.name) for part in filled]) for field in fields(cls)))

    def has_id(self, ids: Collection[int]) -> NDArray[np.bool_]:
        """`np.isin`, at a fraction of its cost when the ids are few."""
        if not ids:
            return np.zeros(len(self), np.bool_)
        wanted = np.array(sorted(ids), np.int64)
        return np.asarray(wanted.take(wanted.searchsorted(self.id), mode="clip") == self.id)

    def __len__(self) -> int:
        return len(self.id)

    @property
    def nbytes(self) -> int:
        return sum(int(getattr(self, field.name).nbytes) for field in fields(self))
