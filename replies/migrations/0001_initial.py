import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import memory.refs
import replies.webhooks.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("context", "0001_initial"),
        ("memory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CharacterPacing",
            fields=[
                (
                    "character",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="pacing",
                        serialize=False,
                        to="memory.character",
                    ),
                ),
                ("overrides", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "ref",
                    models.CharField(
                        max_length=128, validators=[memory.refs.validate_ref], verbose_name="id"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("drafting", "drafting"),
                            ("scheduled", "scheduled"),
                            ("completed", "completed"),
                            ("cancelled", "cancelled"),
                            ("expired", "expired"),
                            ("failed", "failed"),
                        ],
                        default="scheduled",
                        max_length=9,
                        verbose_name="state",
                    ),
                ),
                ("reason", models.CharField(blank=True, default="", max_length=300, verbose_name="reason")),
                ("detail", models.CharField(blank=True, default="", max_length=300, verbose_name="cause")),
                (
                    "in_reply_to",
                    models.CharField(blank=True, default="", max_length=128, verbose_name="in reply to"),
                ),
                ("interruptible", models.BooleanField(default=True)),
                ("cancelled_by", models.CharField(blank=True, default="", max_length=128)),
                ("created_at", models.DateTimeField(verbose_name="created")),
                (
                    "answers",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.person",
                        verbose_name="answers",
                    ),
                ),
                (
                    "concerns",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memory.person",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replies",
                        to="context.conversation",
                        verbose_name="conversation",
                    ),
                ),
                (
                    "scene",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.scene",
                        verbose_name="scene",
                    ),
                ),
            ],
            options={
                "verbose_name": "reply",
                "verbose_name_plural": "replies",
            },
        ),
        migrations.CreateModel(
            name="EventLog",
            fields=[
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="memory.workspace",
                    ),
                ),
                ("newest", models.BigIntegerField(default=0)),
                ("pruned", models.BigIntegerField(default=0)),
                ("gaps", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                (
                    "reply",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="replies.reply",
                    ),
                ),
                ("thread", models.BigIntegerField(db_index=True)),
                ("first_message", models.BigIntegerField()),
                ("due_at", models.DateTimeField()),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Chunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("index", models.PositiveSmallIntegerField(verbose_name="index")),
                ("text", models.TextField(verbose_name="text")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "pending"),
                            ("sent", "sent"),
                            ("cancelled", "cancelled"),
                            ("expired", "expired"),
                            ("retracted", "taken back"),
                        ],
                        default="pending",
                        max_length=9,
                        verbose_name="state",
                    ),
                ),
                ("delay_ms", models.PositiveIntegerField()),
                ("due_at", models.DateTimeField(verbose_name="due")),
                ("sent_at", models.DateTimeField(null=True, verbose_name="sent")),
                ("message_ref", models.CharField(blank=True, default="", max_length=128)),
                ("waiting_in", models.BigIntegerField(null=True)),
                (
                    "reply",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="replies.reply",
                    ),
                ),
            ],
            options={
                "verbose_name": "chunk",
                "verbose_name_plural": "chunks",
                "ordering": ["reply_id", "index"],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.BigIntegerField(verbose_name="seq")),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("reply.typing", "reply.typing"),
                            ("reply.chunk", "reply.chunk"),
                            ("reply.completed", "reply.completed"),
                            ("reply.cancelled", "reply.cancelled"),
                            ("reply.expired", "reply.expired"),
                            ("reply.failed", "reply.failed"),
                            ("reply.retracted", "reply.retracted"),
                            ("turn.ready", "turn.ready"),
                            ("erased", "erased"),
                        ],
                        max_length=20,
                        verbose_name="type",
                    ),
                ),
                ("at", models.DateTimeField(verbose_name="time")),
                ("character_ref", models.CharField(max_length=128, verbose_name="character")),
                ("conversation_ref", models.CharField(max_length=128, verbose_name="conversation")),
                ("thread", models.BigIntegerField()),
                ("person", models.BigIntegerField(null=True)),
                ("data", models.JSONField(verbose_name="data")),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "event",
                "verbose_name_plural": "events",
            },
        ),
        migrations.CreateModel(
            name="PendingTurn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_message", models.BigIntegerField()),
                ("began_at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="context.conversation"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memory.person"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "ref",
                    models.CharField(
                        max_length=128, validators=[memory.refs.validate_ref], verbose_name="id"
                    ),
                ),
                ("url", models.CharField(max_length=2000, verbose_name="URL")),
                (
                    "character",
                    models.CharField(
                        blank=True,
                        default="",
                        help_text="A character's id, or empty for all.",
                        max_length=128,
                        validators=[memory.refs.validate_ref],
                        verbose_name="character",
                    ),
                ),
                (
                    "secret",
                    models.CharField(
                        default=replies.webhooks.models.new_secret,
                        editable=False,
                        max_length=100,
                        verbose_name="secret",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                (
                    "last_error",
                    models.CharField(
                        blank=True, default="", editable=False, max_length=300, verbose_name="last error"
                    ),
                ),
                ("lease_until", models.DateTimeField(editable=False, null=True)),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "webhook",
                "verbose_name_plural": "webhooks",
            },
        ),
        migrations.CreateModel(
            name="Dispatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("thread", models.BigIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[("pending", "pending"), ("delivered", "delivered"), ("failed", "failed")],
                        default="pending",
                        max_length=9,
                        verbose_name="state",
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0, verbose_name="attempts")),
                ("next_at", models.DateTimeField(null=True, verbose_name="next attempt")),
                ("status", models.PositiveSmallIntegerField(null=True, verbose_name="HTTP status")),
                ("error", models.CharField(blank=True, default="", max_length=300, verbose_name="error")),
                (
                    "event",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="replies.event", verbose_name="event"
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="dispatches",
                        to="replies.webhook",
                        verbose_name="webhook",
                    ),
                ),
            ],
            options={
                "verbose_name": "webhook delivery",
                "verbose_name_plural": "webhook deliveries",
            },
        ),
        migrations.CreateModel(
            name="Consumer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=128, verbose_name="name")),
                ("characters", models.TextField(blank=True, verbose_name="characters")),
                ("cursor", models.BigIntegerField(verbose_name="cursor")),
                ("holder", models.CharField(blank=True, default="", max_length=32)),
                ("lease_until", models.DateTimeField(null=True, verbose_name="held until")),
                ("offered", models.BigIntegerField(null=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "consumer",
                "verbose_name_plural": "consumers",
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "name", "characters"), name="consumer_name")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="reply",
            constraint=models.UniqueConstraint(fields=("conversation", "ref"), name="reply_ref"),
        ),
        migrations.AddIndex(
            model_name="chunk",
            index=models.Index(
                condition=models.Q(("waiting_in__isnull", False)),
                fields=["waiting_in", "due_at"],
                name="chunk_waiting",
            ),
        ),
        migrations.AddConstraint(
            model_name="chunk",
            constraint=models.UniqueConstraint(fields=("reply", "index"), name="chunk_index"),
        ),
        migrations.AddConstraint(
            model_name="chunk",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "pending"), ("waiting_in__isnull", False)),
                    models.Q(models.Q(("state", "pending"), _negated=True), ("waiting_in", None)),
                    _connector="OR",
                ),
                name="only_pending_chunks_wait",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["workspace", "thread"], name="event_thread"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["workspace", "person", "seq"], name="event_person"),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(fields=("workspace", "seq"), name="event_seq"),
        ),
        migrations.AddConstraint(
            model_name="pendingturn",
            constraint=models.UniqueConstraint(fields=("conversation", "person"), name="one_turn_per_user"),
        ),
        migrations.AddIndex(
            model_name="dispatch",
            index=models.Index(
                condition=models.Q(("next_at__isnull", False)),
                fields=["webhook", "thread", "id"],
                name="dispatch_waiting",
            ),
        ),
    ]
