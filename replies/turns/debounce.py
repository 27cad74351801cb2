"""Waits for a user to pause, so that three quick messages get one answer."""

from datetime import datetime, timedelta

from django.db import transaction

from context.conversations.models import Message
from context.conversations.services import lock_if_exists
from replies.delivery import alarms
from replies.delivery.outbox import outbox_of
from replies.drafting.services import start_draft
from replies.events import log
from replies.events.models import EventType
from replies.turns.models import PendingTurn


def extend_turn(message: Message, now: datetime) -> None:
    """Needs the conversation's lock."""
    character = message.conversation.character
    if not character.debounce_ms:
        return
    whose = {"conversation": message.conversation, "person_id": message.author_id}
    turn = PendingTurn.objects.filter(**whose).first()
    old = alarm_of(turn) if turn else None
    turn = turn or PendingTurn(**whose, first_message=message.pk, began_at=now)
    turn.due_at = min(
        now + timedelta(milliseconds=character.debounce_ms),
        turn.began_at + timedelta(milliseconds=character.max_wait_ms),
    )
    turn.save()
    alarms.move(old, alarm_of(turn))


@transaction.atomic
def end_due_turns(conversation_id: int) -> None:
    if not (conversation := lock_if_exists(conversation_id)):
        return
    with outbox_of(conversation) as outbox:
        due = PendingTurn.objects.filter(conversation=conversation, due_at__lte=outbox.now)
        for turn in due.select_related("person"):
            said = conversation.messages.filter(
                author=turn.person, pk__gte=turn.first_message, starts_turn=True
            )
            if messages := list(said.order_by("pk")):
                data = {"user_id": turn.person.ref, "message_ids": [message.ref for message in messages]}
                outbox.events.append(log.new_event(conversation, EventType.TURN_READY, turn.person_id, data))
                if conversation.character.auto_reply:
                    start_draft(outbox, messages[-1], messages[0].pk)
            turn.delete()


def alarm_of(turn: PendingTurn) -> alarms.Alarm:
    return alarms.Alarm("replies.end_due_turns", turn.conversation_id, turn.due_at)
