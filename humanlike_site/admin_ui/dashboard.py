"""The admin's front page. Each figure is worked out only if the page is drawn, which an agent's never is."""

from collections import Counter
from datetime import timedelta
from functools import cached_property
from statistics import median, quantiles
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from context.conversations.models import Message
from context.extraction import services as extraction
from memory.characters.models import Character
from memory.core.access.scoped_admin import access_of, reachable
from memory.core.db.long_lists import Head, Tally, head_of, starting_from, tally
from memory.embeddings.backend import embeddings_status
from memory.memories.curation import awaiting_review
from memory.memories.models import Memory
from memory.search import backlog
from memory.search.corpus import indexes
from memory.search.models import Document
from replies.delivery.models import Chunk, Reply
from replies.webhooks.models import Dispatch, Webhook

_DAYS = 14
# No figure reads more than the newest of these, so that the page opens as fast in a store of any size.
CHARTED = 5000
_TIMED_REPLIES = 200
_MOST_WAITING = 5000


def dashboard(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    return context | {
        "board": Board(request),
        "charted": f"{CHARTED:,}",
        "embeddings": embeddings_status(),
    }


class Board:
    def __init__(self, request: HttpRequest) -> None:
        self._request, self._access = request, access_of(request)

    @cached_property
    def characters(self) -> list[Character]:
        return list(self._access.scope(Character.objects.order_by("-updated_at"))[:8])

    @cached_property
    def charted(self) -> Head:
        return head_of(reachable(self._request, Message.objects.all()), CHARTED)

    def is_chart_cut(self) -> bool:
        return not self.charted.total.is_exact or self.charted.total > CHARTED

    @cached_property
    def activity(self) -> list[dict[str, Any]]:
        """Messages a day, in UTC."""
        first = (timezone.now() - timedelta(_DAYS - 1)).replace(hour=0, minute=0, second=0, microsecond=0)
        recent = Document.objects.filter(pk__in=self.charted.ids[:CHARTED], at__gte=first.timestamp())
        counts = Counter(
            int((at - first.timestamp()) // 86_400) for at in recent.values_list("at", flat=True)
        )
        most = max(counts.values(), default=1)
        return [
            {
                "day": first + timedelta(n),
                "count": counts.get(n, 0),
                "height": round(100 * counts.get(n, 0) / most),
            }
            for n in range(_DAYS)
        ]

    def pending_replies(self) -> Tally:
        waiting = Chunk.objects.filter(waiting_in__isnull=False).values("reply")
        return tally(starting_from(reachable(self._request, Reply.objects.all()), Q(pk__in=waiting)))

    @cached_property
    def lateness(self) -> dict[str, int] | None:
        """Of the newest replies' chunks, in milliseconds."""
        replies = head_of(reachable(self._request, Reply.objects.all()), _TIMED_REPLIES).ids[:_TIMED_REPLIES]
        sent = Chunk.objects.filter(state="sent", reply__in=replies)
        late = [(at - due).total_seconds() * 1000 for at, due in sent.values_list("sent_at", "due_at") if at]
        return (
            {"p50": round(median(late)), "p99": round(quantiles(late * 2, n=100, method="inclusive")[-1])}
            if late
            else None
        )

    def awaiting_review(self) -> Tally:
        return tally(awaiting_review(reachable(self._request, Memory.objects.all())))

    def unembedded(self) -> Tally:
        if embeddings_status().state == "off":
            return Tally(0)
        return self._backlog("scope__workspace", Document.objects.filter(embedded_by=0))

    @cached_property
    def refused(self) -> Tally:
        if embeddings_status().state == "off":
            return Tally(0)
        return self._backlog("scope__workspace", backlog.refused_documents())

    def unextracted(self) -> Tally:
        return self._backlog(Message.workspace_path, *map(Message.objects.filter, extraction.backlogs()))

    def index_megabytes(self) -> int:
        return round(indexes.nbytes / 2**20)

    @cached_property
    def webhooks(self) -> dict[str, int]:
        hooks = self._access.scope(Webhook.objects.all())
        dispatches = reachable(self._request, Dispatch.objects.all())
        waiting = tally(starting_from(dispatches, Q(next_at__isnull=False)))
        return {"total": hooks.count(), "failing": hooks.exclude(last_error="").count(), "waiting": waiting}

    def _backlog(self, workspace_path: str, *queues: QuerySet) -> Tally:
        """Filtering by workspace would make SQLite start there, and read all that it holds."""
        owners = [list(queue.values_list(workspace_path, flat=True)[:_MOST_WAITING]) for queue in queues]
        own = set(self._access.workspace_ids)
        count = sum(owner in own for queue in owners for owner in queue)
        return Tally(count, all(len(queue) < _MOST_WAITING for queue in owners))
