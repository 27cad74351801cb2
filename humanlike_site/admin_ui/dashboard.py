"""The admin's front page. Each figure is worked out only if the page is drawn, which an agent's never is."""

from datetime import timedelta
from functools import cached_property
from statistics import median, quantiles
from typing import Any

from django.db.models import Count, F
from django.db.models.functions import Floor
from django.http import HttpRequest
from django.utils import timezone

from context.conversations.models import Message
from context.extraction import services as extraction
from memory.characters.models import Character
from memory.core.access.rights import Access
from memory.core.access.scoped_admin import access_of
from memory.embeddings.backend import embeddings_status
from memory.memories.curation import awaiting_review
from memory.memories.models import Memory
from memory.search import backlog
from memory.search.corpus import indexes
from replies.delivery.models import Chunk, Reply
from replies.webhooks.models import Dispatch, Webhook

_DAYS = 14
# The chart counts no more than the newest of these, so that the page opens in a store of any size.
CHARTED = 100_000


def dashboard(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    return context | {
        "board": Board(access_of(request)),
        "charted": f"{CHARTED:,}",
        "embeddings": embeddings_status(),
    }


class Board:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._first_day = (timezone.now() - timedelta(_DAYS - 1)).replace(
            hour=0, minute=0, second=0, microsecond=0
        )
        self._recent = access.scope(Message.objects.filter(sent_at__gte=self._first_day))

    @cached_property
    def characters(self) -> list[Character]:
        return list(self._access.scope(Character.objects.order_by("-updated_at"))[:8])

    @cached_property
    def last_uncharted(self) -> int:
        newest_first = self._recent.order_by("-pk").values_list("pk", flat=True)
        return next(iter(newest_first[CHARTED : CHARTED + 1]), 0)

    @cached_property
    def activity(self) -> list[dict[str, Any]]:
        """Messages a day, in UTC."""
        first, recent = self._first_day, self._recent.filter(pk__gt=self.last_uncharted)
        days = recent.values_list(Floor((F("document__at") - first.timestamp()) / 86_400)).annotate(
            Count("pk")
        )
        counts = {int(day): count for day, count in days.order_by()}
        most = max(counts.values(), default=1)
        return [
            {
                "day": first + timedelta(n),
                "count": counts.get(n, 0),
                "height": round(100 * counts.get(n, 0) / most),
            }
            for n in range(_DAYS)
        ]

    def pending_replies(self) -> int:
        waiting = Chunk.objects.filter(waiting_in__isnull=False).values("reply")
        return self._access.scope(Reply.objects.filter(pk__in=waiting)).count()

    @cached_property
    def lateness(self) -> dict[str, int] | None:
        """Of the last 500 chunks, in milliseconds."""
        sent = Chunk.objects.filter(
            state="sent", reply__conversation__character__workspace__in=self._access.workspace_ids
        )
        late = [
            (at - due).total_seconds() * 1000
            for at, due in sent.order_by("-pk").values_list("sent_at", "due_at")[:500]
            if at
        ]
        return (
            {"p50": round(median(late)), "p99": round(quantiles(late * 2, n=100, method="inclusive")[-1])}
            if late
            else None
        )

    def awaiting_review(self) -> int:
        return awaiting_review(self._access.scope(Memory.objects.all())).count()

    def unembedded(self) -> int:
        return backlog.pending(self._access.workspace_ids)

    def unextracted(self) -> int:
        return extraction.pending(self._access.workspace_ids)

    def index_megabytes(self) -> int:
        return round(indexes.nbytes / 2**20)

    @cached_property
    def webhooks(self) -> dict[str, int]:
        hooks = self._access.scope(Webhook.objects.all())
        waiting = self._access.scope(Dispatch.objects.filter(next_at__isnull=False)).count()
        return {"total": hooks.count(), "failing": hooks.exclude(last_error="").count(), "waiting": waiting}
