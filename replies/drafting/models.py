from django.db import models

from replies.delivery.models import Reply


class Draft(models.Model):
    """A reply that the model has yet to write. The row goes when the reply leaves the state `drafting`."""

    reply = models.OneToOneField(Reply, models.CASCADE, primary_key=True)
    # Its conversation, and the first message of the turn that it answers.
    thread = models.BigIntegerField(db_index=True)
    first_message = models.BigIntegerField()
    # When a worker may take it on. One that has done so keeps pushing this ahead.
    due_at = models.DateTimeField()
    # Rises when a worker takes it on, and so also tells that worker whether it still holds it.
    attempts = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return f"draft {self.pk}"
