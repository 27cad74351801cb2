import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import memory.refs


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("memory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Conversation",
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
                ("is_group", models.BooleanField(verbose_name="group")),
                (
                    "timezone",
                    models.CharField(blank=True, default="", max_length=64, verbose_name="time zone"),
                ),
                ("user_messages", models.PositiveIntegerField(default=0, verbose_name="user messages")),
                ("revision", models.BigIntegerField(default=0)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                ("last_at", models.DateTimeField(null=True, verbose_name="last message")),
                (
                    "character",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.character",
                        verbose_name="character",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.person",
                        verbose_name="user",
                    ),
                ),
                (
                    "scene",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="memory.scene",
                        verbose_name="scene",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="memory.scope"
                    ),
                ),
            ],
            options={
                "verbose_name": "conversation",
                "verbose_name_plural": "conversations",
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "document",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="memory.document",
                    ),
                ),
                (
                    "ref",
                    models.CharField(
                        max_length=128, validators=[memory.refs.validate_ref], verbose_name="id"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("user", "user"), ("character", "character")],
                        max_length=9,
                        verbose_name="role",
                    ),
                ),
                (
                    "author_name",
                    models.CharField(blank=True, default="", max_length=200, verbose_name="name"),
                ),
                ("sent_at", models.DateTimeField(verbose_name="sent")),
                ("turn_index", models.PositiveIntegerField(default=0)),
                ("starts_turn", models.BooleanField(default=False)),
                ("reply_ref", models.CharField(blank=True, default="", max_length=128, verbose_name="reply")),
                ("interrupted", models.BooleanField(default=False, verbose_name="interrupted")),
                ("awaits_extraction", models.BooleanField(default=False)),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.person",
                        verbose_name="user",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="context.conversation",
                        verbose_name="conversation",
                    ),
                ),
            ],
            options={
                "verbose_name": "message",
                "verbose_name_plural": "messages",
            },
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(fields=("character", "ref"), name="conversation_ref"),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("is_group", True), ("person", None)),
                    models.Q(("is_group", False), ("person__isnull", False)),
                    _connector="OR",
                ),
                name="direct_has_one_user",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["conversation", "role", "sent_at", "document"], name="message_order"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                fields=["author", "conversation", "sent_at", "document"], name="message_author"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("awaits_extraction", True)),
                fields=["conversation", "document"],
                name="message_unextracted",
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(fields=("conversation", "ref"), name="message_ref"),
        ),
    ]
