"""The JSON of the conversation routes."""

from typing import Any

from rest_framework import serializers

from context.conversations.models import Role
from context.conversations.recall import KINDS
from memory import limits
from memory.api.fields import Choice, Flag, Integer, Name, Number, Ref, Shape, Text, Time, Unset, Zone


class ConversationIn(Shape):
    user_id = Ref(required=False, help_text="Needed to open a direct conversation.")
    group = Flag(required=False, help_text="Set once, when the conversation is made.")
    scene_id = Ref(required=False, allow_null=True, help_text="Holds until changed. Null ends the scene.")
    timezone = Zone(required=False, allow_null=True, help_text="Holds until changed.")


class ConversationOut(serializers.Serializer):
    id = serializers.CharField(source="ref")
    character_id = serializers.CharField(source="character.ref")
    user_id = serializers.CharField(source="person.ref", allow_null=True)
    group = serializers.BooleanField(source="is_group")
    scene_id = serializers.CharField(source="scene.ref", allow_null=True)
    timezone = serializers.CharField(source="zone.key")
    created_at = Time()
    last_at = Time(allow_null=True)


class MessageOut(serializers.Serializer):
    id = serializers.CharField(source="ref")
    role = serializers.ChoiceField(Role.values)
    user_id = serializers.CharField(source="author.ref", allow_null=True)
    user_name = serializers.CharField(source="author_name")
    reply_id = Unset(source="reply_ref")
    text = serializers.CharField()
    sent_at = Time()
    interrupted = serializers.BooleanField(help_text="The rest of this reply was cancelled.")


class MessageEdit(Shape):
    text = Text()


class HistoryMessage(Shape):
    message_id = Ref(required=False, help_text="Derived from the content if left out.")
    role = Choice(Role.values)
    user_id = Ref(required=False, allow_null=True, help_text="Needed on each user message of a group.")
    user_name = Name(required=False, allow_null=True)
    text = Text()
    sent_at = Time(required=False)


class HistoryIn(ConversationIn):
    user_name = Name(required=False, allow_null=True)
    messages = HistoryMessage(many=True, max_length=limits.HISTORY_MESSAGES)  # type: ignore[call-arg]


class HistoryOut(serializers.Serializer):
    added = serializers.IntegerField()
    skipped = serializers.IntegerField(help_text="Already there.")


class RecallIn(Shape):
    query = Text()
    user_id = Ref(required=False, help_text="In a group: who is speaking.")
    limit = Integer(min_value=1, max_value=limits.RECALL_RESULTS, default=10)
    kinds = serializers.ListField(child=Choice(KINDS), allow_empty=False, default=list(KINDS))
    min_score = Number(min_value=0, max_value=1, default=0)


class RecollectionOut(serializers.Serializer):
    kind = serializers.ChoiceField(KINDS)
    id = serializers.CharField()
    conversation_id = serializers.CharField(allow_null=True)
    role = serializers.ChoiceField(Role.values, allow_null=True)
    user_id = serializers.CharField(allow_null=True)
    memory_type = serializers.CharField(allow_null=True)
    text = serializers.CharField()
    at = Time()
    score = serializers.FloatField(help_text="0 to 1, comparable between queries.")
    why = serializers.JSONField()


class RecallOut(serializers.Serializer):
    results = RecollectionOut(many=True)


class ContextOptions(Shape):
    max_tokens = Integer(min_value=16, max_value=2_000_000, default=2000)
    alternate_roles = Flag(
        default=False, help_text="For chat templates that need user and assistant in turns."
    )


class ContextSwitch(ContextOptions):
    """Options, or true for the defaults, or false to build no context."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return False if data is False else super().run_validation({} if data is True else data)


class ContextIn(ContextOptions):
    user_id = Ref(required=False, help_text="In a group: who is speaking.")


class ChatMessageOut(serializers.Serializer):
    role = serializers.CharField(help_text="system, user or assistant")
    content = serializers.CharField()


class ContextItemOut(serializers.Serializer):
    kind = serializers.CharField()
    id = serializers.CharField()
    conversation_id = serializers.CharField(allow_null=True)
    text = serializers.CharField()
    score = serializers.FloatField()
    tokens = serializers.IntegerField()
    why = serializers.JSONField()


class ContextOut(serializers.Serializer):
    messages = ChatMessageOut(many=True, help_text="Goes unchanged into a chat-completions API.")
    items = ContextItemOut(many=True, help_text="What was recalled into it, and why.")
    token_count = serializers.IntegerField()


class PresentContextOut(ContextOut):
    meta = serializers.DictField()
