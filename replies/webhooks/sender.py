"""Sends one webhook's events: conversations side by side, and each in order."""

import asyncio
import json
import time
from datetime import timedelta
from typing import NamedTuple

import httpx2
from django.db import transaction
from django.utils import timezone
from standardwebhooks import Webhook as Signer

from memory.core import http_client, metrics
from memory.core.db.leases import Lease
from replies.events.log import frame
from replies.webhooks.models import Dispatch, Webhook
from replies.webhooks.queue import due, give_up, is_free, remind

GIVE_UP_AFTER = timedelta(minutes=15)
_LEASE = timedelta(seconds=6)
_AT_ONCE = 96
_RETRIES_AT_ONCE = 16
_LONGEST_BACK_OFF = 60
# Then the thread goes to the back of the queue, so that one busy webhook cannot keep it.
_TURN_SECONDS = 600


class Outcome(NamedTuple):
    status: int | None
    error: str


def send_webhooks(webhook_id: int) -> None:
    lease = Lease(Webhook.objects.filter(pk=webhook_id), "lease_until", _LEASE)
    if not lease.acquire(is_free(timezone.now())):
        return
    try:
        _Sender(webhook_id, lease).run()
    finally:
        lease.release()
    # A task for an event that came just now may have found the lease taken.
    remind(timezone.now(), webhook=webhook_id)


class _Sender:
    def __init__(self, webhook_id: int, lease: Lease) -> None:
        self.webhook_id, self.lease = webhook_id, lease
        self.flying: dict[asyncio.Task[Outcome], Dispatch] = {}

    def run(self) -> None:
        """The loop runs only while waiting, so the queries in between are ordinary ones."""
        stop_at = time.monotonic() + _TURN_SECONDS
        with asyncio.Runner() as runner:
            http = http_client.client()
            try:
                while self._renew_lease():
                    if time.monotonic() < stop_at:
                        for dispatch in self._next():
                            self.flying[runner.get_loop().create_task(_attempt(http, dispatch))] = dispatch
                    if not self.flying:
                        break
                    done, _ = runner.run(
                        asyncio.wait(self.flying, timeout=0.05, return_when="FIRST_COMPLETED")
                    )
                    for task in done:
                        _record(self.flying.pop(task), task.result())
            finally:
                runner.run(http.aclose())

    def _renew_lease(self) -> bool:
        """It is asked twenty times a second, and writes only when a third of the lease has gone."""
        is_fresh = self.lease.until is not None and self.lease.until - timezone.now() >= _LEASE * 2 / 3
        return is_fresh or self.lease.renew()

    def _next(self) -> list[Dispatch]:
        waiting = due(timezone.now(), webhook=self.webhook_id).exclude(
            pk__in=[d.pk for d in self.flying.values()]
        )
        first = waiting.select_related("webhook", "event").order_by("attempts", "next_at")[
            : _AT_ONCE - len(self.flying)
        ]
        # Retries have few of the slots, so that failing conversations leave room for the others.
        room = _RETRIES_AT_ONCE - sum(dispatch.attempts > 0 for dispatch in self.flying.values())
        return [d for d in first if not d.attempts] + [d for d in first if d.attempts][: max(room, 0)]


async def _attempt(http: httpx2.AsyncClient, dispatch: Dispatch) -> Outcome:
    webhook, now = dispatch.webhook, timezone.now()
    # ASCII, so that a receiver that decodes it any way at all still verifies the signature.
    body, message_id = json.dumps(frame(dispatch.event)), f"{webhook.ref}_{dispatch.event.seq}"
    headers = {
        "content-type": "application/json",
        "user-agent": "Humanlike",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(webhook.secret).sign(message_id, now, body),
    }
    try:
        status = await http_client.post(http, webhook.url, body.encode(), headers)
    except (http_client.AddressRefused, http_client.Unreachable) as error:
        return Outcome(None, str(error)[:300])
    return Outcome(status, "" if 200 <= status < 300 else f"Answered {status}.")


@transaction.atomic
def _record(dispatch: Dispatch, outcome: Outcome) -> None:
    metrics.WEBHOOKS.labels("error" if outcome.error else "ok").inc()
    now, webhook = timezone.now(), Webhook.objects.filter(pk=dispatch.webhook_id)
    back_off = timedelta(seconds=min(2**dispatch.attempts, _LONGEST_BACK_OFF))
    result = (
        {"next_at": now + back_off} if outcome.error else {"next_at": None, "state": Dispatch.State.DELIVERED}
    )
    waiting = Dispatch.objects.filter(webhook=dispatch.webhook_id, next_at__isnull=False)
    waiting.filter(pk=dispatch.pk).update(attempts=dispatch.attempts + 1, **outcome._asdict(), **result)
    if outcome.error != dispatch.webhook.last_error:
        webhook.update(last_error=outcome.error)
    if outcome.status == 410:
        webhook.update(enabled=False)
        give_up(waiting, "The endpoint answered 410, which disables it.")
    elif outcome.error and dispatch.event.at < now - GIVE_UP_AFTER:
        give_up(waiting.filter(event__at__lt=now - GIVE_UP_AFTER), outcome.error)
