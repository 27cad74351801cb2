from django.db import models


class BackupSchedule(models.Model):
    """One row, so that of several processes only one makes each scheduled backup."""

    started_at = models.DateTimeField(null=True)
    succeeded_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True, default="")

    def __str__(self) -> str:
        return "backup schedule"
