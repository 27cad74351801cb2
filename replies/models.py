from replies.delivery.models import Chunk, Reply
from replies.events.models import Consumer, Event, EventLog
from replies.pacing.models import CharacterPacing
from replies.turns.models import PendingTurn
from replies.webhooks.models import Dispatch, Webhook

__all__ = [
    "CharacterPacing",
    "Chunk",
    "Consumer",
    "Dispatch",
    "Event",
    "EventLog",
    "PendingTurn",
    "Reply",
    "Webhook",
]
