from django.utils import timezone
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memory.core.access.models import Right
from memory.core.api.fields import Time
from memory.core.api.serializers import PageQuery
from memory.core.api.views import View, list_of, operation
from memory.core.errors import Problem, Reason
from replies.events.consumers import consumers_of, delete_consumer
from replies.events.models import Consumer, EventType
from replies.events.poll import PollQuery


class EventOut(serializers.Serializer):
    seq = serializers.IntegerField()
    type = serializers.ChoiceField(EventType.values)
    at = Time()
    character_id = serializers.CharField()
    conversation_id = serializers.CharField(allow_null=True)
    data = serializers.DictField()  # type: ignore[assignment]


class EventPageOut(serializers.Serializer):
    events = EventOut(many=True)
    cursor = serializers.IntegerField(help_text="The next request's `after`.")


class ConsumerOut(serializers.Serializer):
    name = serializers.CharField()
    characters = serializers.SerializerMethodField(help_text="Its filter. Empty for all.")
    key = serializers.CharField(source="key.prefix", allow_null=True, help_text="The prefix of its key.")
    cursor = serializers.IntegerField()
    reading = serializers.SerializerMethodField()

    def get_characters(self, consumer: Consumer) -> list[str]:
        return consumer.characters.split("/") if consumer.characters else []

    def get_reading(self, consumer: Consumer) -> bool:
        return bool(consumer.lease_until and consumer.lease_until > timezone.now())


class EventsView(View):
    """Describes the long poll to OpenAPI. The ASGI router hands its requests to `replies.events.poll`."""

    tag = "events"

    @operation("poll_events", Right.READ, {200: EventPageOut}, query=PollQuery)
    def get(self, request: Request) -> Response:
        """The events after a cursor. The websocket at `/ws/events` takes the same parameters but `wait` and `limit`."""
        raise Problem(Reason.UNAVAILABLE, "Events need the ASGI application. Run 'humanlike serve'.")


class ConsumersView(View):
    tag = "events"

    @operation("list_consumers", Right.READ, {200: list_of("consumers", ConsumerOut)}, query=PageQuery)
    def get(self, request: Request) -> Response:
        return self.page("consumers", consumers_of(self.access), ConsumerOut)


class ConsumerView(View):
    tag = "events"

    @operation("delete_consumer", Right.WRITE, {204: None})
    def delete(self, request: Request, name: str) -> Response:
        """Forgets the cursor, so that the next reader of this name starts afresh. Another key's gets 409."""
        delete_consumer(self.access, name)
        return Response(status=204)
