"""Blanks any number of events, in short transactions."""

from django.db.models import QuerySet

from memory.core.db.steps import erase_in_steps
from replies.events.log import blank
from replies.events.models import Event, EventType


def blank_events(events: QuerySet[Event]) -> None:
    left = events.exclude(type=EventType.ERASED, conversation_ref="", person=None)
    erase_in_steps(left, lambda ids: blank(Event.objects.filter(pk__in=ids)), 200)
