from django.db import models

from context.conversations.models import Conversation
from memory.characters.models import Person


class PendingTurn(models.Model):
    """A user who may still be typing. At `due_at` the row becomes a `turn.ready` event."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    person = models.ForeignKey(Person, models.CASCADE)
    first_message = models.BigIntegerField()
    began_at = models.DateTimeField()
    due_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "person"], name="one_turn_per_user")]

    def __str__(self) -> str:
        return f"turn {self.pk}"
