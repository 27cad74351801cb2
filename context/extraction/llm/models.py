from django.db import models

from context.conversations.models import Conversation, Message


class Bookmark(models.Model):
    """How far the model has read a conversation, as the primary keys of messages."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True)
    extracted_to = models.BigIntegerField()
    summarised_to = models.BigIntegerField(default=0)
    # When a worker may go on, or null if nothing is new. One that is at it has pushed this ahead.
    due_at = models.DateTimeField(null=True, db_index=True)
    # When the last sitting will have ended, and can be summarised.
    summary_at = models.DateTimeField(null=True, db_index=True)
    failures = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return f"bookmark {self.pk}"


# The name that the code uses. The class keeps its own, since its table and permissions are named after it.
ExtractionCursor = Bookmark


class Highlight(models.Model):
    """The part of a message that the model chose for the summary. It holds positions, and no words."""

    message = models.OneToOneField(Message, models.CASCADE, primary_key=True)
    thread = models.BigIntegerField(db_index=True)
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"highlight {self.pk}"
