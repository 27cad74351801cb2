from django.db import models

from memory.core.access.models import Workspace


class TokenUsage(models.Model):
    """What one workspace has spent on one of the language model's tasks."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, db_index=False)
    task = models.CharField(max_length=20)
    requests = models.BigIntegerField(default=0)
    prompt_tokens = models.BigIntegerField(default=0)
    completion_tokens = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "task"], name="token_usage_once")]

    def __str__(self) -> str:
        return self.task


class TokenRate(models.Model):
    """How many tokens a model has been seen to charge for a Han character."""

    model = models.CharField(max_length=200, unique=True)
    per_han = models.FloatField()

    def __str__(self) -> str:
        return self.model


class ModelSlot(models.Model):
    """The right to have one request open at the model. It is free once `until` has passed."""

    number = models.PositiveIntegerField(primary_key=True)
    until = models.DateTimeField()
    holder = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"slot {self.number}"
