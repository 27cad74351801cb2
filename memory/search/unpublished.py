"""Hides an import's rows from readers until their `Batch` is published."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np
from django.db import models

from memory.search.columns import Columns
from memory.search.models import Batch

M = TypeVar("M", bound=models.Model)


class _IsPublished(models.Func):
    # Plain SQL, since the ORM would build the subquery again for every query of a message or a memory.
    template = (
        "(%(expressions)s IS NULL OR %(expressions)s NOT IN "
        f"(SELECT id FROM {Batch._meta.db_table} WHERE state <> '{Batch.State.PUBLISHED}'))"
    )
    output_field = models.BooleanField()


class PublishedManager(models.Manager[M]):
    """The default manager of a model that has a `batch`."""

    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(_IsPublished("batch"))


class Unpublished:
    """The documents of one index that may still be hidden. While there are none, it costs no query."""

    def __init__(self) -> None:
        self._ids: dict[int, set[int]] = defaultdict(set)

    def note(self, documents: Iterable[tuple[int, int | None]]) -> None:
        """Takes the id and the batch of each document that the index has read."""
        for pk, batch in documents:
            if batch:
                self._ids[batch].add(pk)

    def hidden_in(self, columns: Columns) -> Columns:
        if not self._ids:
            return columns
        hidden = set(Batch.objects.exclude(state=Batch.State.PUBLISHED).values_list("pk", flat=True))
        for batch in self._ids.keys() - hidden:
            del self._ids[batch]
        for ids in self._ids.values():
            is_hidden = np.isin(columns.id, np.fromiter(ids, np.int64, len(ids)))
            columns = replace(columns, active=columns.active & ~is_hidden)
        return columns
