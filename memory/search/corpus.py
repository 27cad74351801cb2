"""Opens scopes for searching, through a cache of indexes that is bounded in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from uuid import UUID

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from memory.prepared import Prepared
from memory.search.columns import Columns
from memory.search.index import Index, Snapshot
from memory.search.models import Scope
from memory.search.postings import Matches


class Corpus:
    """Several scopes as one table of rows."""

    def __init__(self, parts: Sequence[Snapshot]) -> None:
        self.parts = list(parts) or [Snapshot()]
        self.columns = Columns.joined([part.columns for part in self.parts])
        self._offsets = list(accumulate((len(part.columns) for part in self.parts[:-1]), initial=0))

    def find(self, codes: NDArray[np.uint64]) -> Matches:
        found = (part.postings.find(codes) for part in self.parts)
        return Matches.joined(list(zip(found, self._offsets, strict=True)))


class IndexCache:
    def __init__(self) -> None:
        self._indexes: OrderedDict[UUID, Index] = OrderedDict()
        self._sizes: dict[UUID, int] = {}
        self._lock = threading.Lock()
        self.nbytes = 0

    def snapshot(self, scope_id: int, token: UUID, revision: int) -> Snapshot:
        with self._lock:
            index = self._indexes.get(token) or Index(scope_id)
            self._indexes[token] = index
            self._indexes.move_to_end(token)
        snapshot = index.at_least(revision)
        with self._lock:
            if token in self._indexes:
                self.nbytes += snapshot.nbytes - self._sizes.get(token, 0)
                self._sizes[token] = snapshot.nbytes
            # The last two stay even if too large, as one turn reads two scopes.
            while self.nbytes > settings.HUMANLIKE_INDEX_MB * 2**20 and len(self._indexes) > 2:
                self.nbytes -= self._sizes.pop(self._indexes.popitem(last=False)[0], 0)
        return snapshot


indexes = IndexCache()
_named = Prepared(lambda name: Scope.objects.filter(name=name).values_list("pk", "token", "revision"))


def open_corpus(scope_names: Iterable[str]) -> Corpus:
    """Never call this after a write in the same transaction: a rollback would not reach the cache."""
    return Corpus([indexes.snapshot(*scope) for name in sorted(scope_names) for scope in _named(name)])
