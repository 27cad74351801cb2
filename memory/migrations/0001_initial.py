import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import memory.language.zones
import memory.refs


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Character",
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
                ("name", models.CharField(blank=True, default="", max_length=200, verbose_name="name")),
                (
                    "persona",
                    models.TextField(
                        blank=True,
                        default="",
                        help_text="Who the character is. It opens every context.",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="persona",
                    ),
                ),
                (
                    "greeting",
                    models.TextField(
                        blank=True,
                        default="",
                        help_text="What a bot may open a new chat with.",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="greeting",
                    ),
                ),
                (
                    "timezone",
                    models.CharField(
                        default="UTC",
                        max_length=64,
                        validators=[memory.language.zones.validate_zone],
                        verbose_name="time zone",
                    ),
                ),
                (
                    "meta_enabled",
                    models.BooleanField(
                        default=True,
                        help_text="Give each turn its meta, and the context the time.",
                        verbose_name="sense of time",
                    ),
                ),
                (
                    "follow_up_seconds",
                    models.PositiveIntegerField(
                        default=60,
                        validators=[django.core.validators.MaxValueValidator(86400)],
                        verbose_name="follow-up window (s)",
                    ),
                ),
                (
                    "sitting_gap_seconds",
                    models.PositiveIntegerField(
                        default=1800,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2592000),
                        ],
                        verbose_name="silence that ends a sitting (s)",
                    ),
                ),
                ("extract_memories", models.BooleanField(default=True, verbose_name="extract memories")),
                (
                    "debounce_ms",
                    models.PositiveIntegerField(
                        default=0,
                        validators=[django.core.validators.MaxValueValidator(600000)],
                        verbose_name="pause that ends a user's turn (ms)",
                    ),
                ),
                (
                    "max_wait_ms",
                    models.PositiveIntegerField(
                        default=8000,
                        validators=[django.core.validators.MaxValueValidator(600000)],
                        verbose_name="longest turn (ms)",
                    ),
                ),
                ("auto_reply", models.BooleanField(default=False, verbose_name="reply by itself")),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="updated")),
            ],
            options={
                "verbose_name": "character",
                "verbose_name_plural": "characters",
            },
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.BigIntegerField()),
                ("edition", models.BigIntegerField()),
                (
                    "kind",
                    models.SmallIntegerField(
                        choices=[
                            (0, "Passage"),
                            (1, "Message"),
                            (2, "Self Memory"),
                            (3, "Interaction Memory"),
                            (4, "Scene Memory"),
                            (5, "Relationship Memory"),
                        ]
                    ),
                ),
                ("text", models.TextField()),
                ("at", models.FloatField()),
                ("group", models.BigIntegerField(default=0)),
                ("shareable", models.BooleanField(default=False)),
                ("inheritable", models.BooleanField(default=False)),
                ("active", models.BooleanField(default=True)),
                ("expires", models.FloatField(default=0)),
                ("importance", models.SmallIntegerField(default=1)),
                ("triggers", models.TextField(default="")),
                ("thread", models.BigIntegerField(default=0)),
                ("by_character", models.BooleanField(default=False)),
                ("speaker", models.BigIntegerField(default=0)),
                ("terms", models.BinaryField()),
                ("digest", models.BigIntegerField()),
                ("asks", models.BooleanField()),
                ("dated", models.BooleanField()),
                ("vector", models.BinaryField(default=b"")),
                ("embedded_by", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Person",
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
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="first seen"
                    ),
                ),
            ],
            options={
                "verbose_name": "chat user",
                "verbose_name_plural": "chat users",
            },
        ),
        migrations.CreateModel(
            name="Scene",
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
            ],
            options={
                "verbose_name": "scene",
                "verbose_name_plural": "scenes",
            },
        ),
        migrations.CreateModel(
            name="Staged",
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
                ("token", models.UUIDField(db_index=True)),
                ("active", models.BooleanField()),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ref", models.CharField(editable=False, max_length=32, unique=True, verbose_name="id")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("SELF_MEMORY", "about itself"),
                            ("INTERACTION_MEMORY", "about a user"),
                            ("SCENE_MEMORY", "about a scene"),
                        ],
                        max_length=18,
                        verbose_name="kind",
                    ),
                ),
                (
                    "content",
                    models.TextField(
                        validators=[django.core.validators.MaxLengthValidator(32000)], verbose_name="content"
                    ),
                ),
                ("type", models.CharField(default="GENERAL", max_length=64, verbose_name="type")),
                (
                    "importance",
                    models.CharField(
                        choices=[
                            ("TEMPORARY", "temporary"),
                            ("NORMAL", "normal"),
                            ("IMPORTANT", "important"),
                            ("CORE", "core (pinned)"),
                        ],
                        default="NORMAL",
                        max_length=9,
                        verbose_name="importance",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("ACTIVE", "active"),
                            ("SUPERSEDED", "superseded"),
                            ("ARCHIVED", "archived"),
                        ],
                        default="ACTIVE",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("deleted", models.BooleanField(default=False, editable=False)),
                ("group", models.BigIntegerField(default=0, editable=False)),
                (
                    "shareable",
                    models.BooleanField(
                        default=False,
                        help_text="Known in groups, when this user speaks.",
                        verbose_name="shareable",
                    ),
                ),
                (
                    "inheritable",
                    models.BooleanField(
                        default=False, help_text="Known in other scenes too.", verbose_name="inheritable"
                    ),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                ("triggers", models.JSONField(blank=True, default=dict, verbose_name="triggers")),
                (
                    "related_ref",
                    models.CharField(
                        blank=True,
                        default="",
                        max_length=128,
                        validators=[memory.refs.validate_ref],
                        verbose_name="about character",
                    ),
                ),
                ("tags", models.JSONField(blank=True, default=list, verbose_name="tags")),
                (
                    "structured_data",
                    models.JSONField(blank=True, default=dict, verbose_name="structured data"),
                ),
                ("metadata", models.JSONField(blank=True, default=dict, verbose_name="metadata")),
                ("user_data", models.JSONField(blank=True, default=dict, verbose_name="user-related data")),
                ("scene_context", models.TextField(blank=True, default="", verbose_name="scene context")),
                ("scene_metadata", models.JSONField(blank=True, default=dict, verbose_name="scene metadata")),
                (
                    "interaction_type",
                    models.CharField(
                        choices=[
                            ("CONVERSATION", "conversation"),
                            ("ACTION", "action"),
                            ("EVENT", "event"),
                            ("EMOTION", "emotion"),
                        ],
                        default="CONVERSATION",
                        max_length=12,
                        verbose_name="interaction type",
                    ),
                ),
                (
                    "session_ref",
                    models.CharField(blank=True, default="", max_length=128, verbose_name="conversation"),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="time")),
                ("source", models.CharField(default="API", max_length=64, verbose_name="source")),
                (
                    "source_ref",
                    models.CharField(blank=True, default="", max_length=128, verbose_name="source id"),
                ),
                (
                    "confidence",
                    models.FloatField(
                        default=1.0,
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                        verbose_name="confidence",
                    ),
                ),
                ("slot", models.CharField(blank=True, default="", editable=False, max_length=200)),
                ("value", models.CharField(blank=True, default="", editable=False, max_length=200)),
                ("curated", models.BooleanField(default=False, editable=False, verbose_name="curated")),
                ("reviewed", models.BooleanField(default=False, editable=False, verbose_name="reviewed")),
                ("stands_alone", models.BooleanField(default=False, editable=False)),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="updated"
                    ),
                ),
                (
                    "accessed_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last recalled"),
                ),
                (
                    "access_count",
                    models.PositiveBigIntegerField(default=0, editable=False, verbose_name="times recalled"),
                ),
                (
                    "character",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memories",
                        to="memory.character",
                        verbose_name="character",
                    ),
                ),
                (
                    "document",
                    models.OneToOneField(
                        editable=False, on_delete=django.db.models.deletion.CASCADE, to="memory.document"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.person",
                        verbose_name="user",
                    ),
                ),
                (
                    "scene",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.scene",
                        verbose_name="scene",
                    ),
                ),
            ],
            options={
                "verbose_name": "memory",
                "verbose_name_plural": "memories",
            },
        ),
        migrations.AddField(
            model_name="document",
            name="person",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, to="memory.person"
            ),
        ),
        migrations.CreateModel(
            name="Relationship",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ref", models.CharField(editable=False, max_length=32, unique=True, verbose_name="id")),
                (
                    "related_ref",
                    models.CharField(
                        max_length=128, validators=[memory.refs.validate_ref], verbose_name="other character"
                    ),
                ),
                (
                    "chosen_type",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("FRIEND", "friend"),
                            ("FAMILY", "family"),
                            ("COLLEAGUE", "colleague"),
                            ("ENEMY", "enemy"),
                            ("MENTOR", "mentor"),
                            ("STUDENT", "student"),
                            ("LOVER", "lover"),
                            ("ACQUAINTANCE", "acquaintance"),
                            ("UNKNOWN", "unknown"),
                        ],
                        default="",
                        help_text="Empty follows the strength.",
                        max_length=12,
                        verbose_name="type",
                    ),
                ),
                (
                    "strength",
                    models.FloatField(
                        default=0.0,
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                        verbose_name="strength",
                    ),
                ),
                (
                    "description",
                    models.TextField(
                        blank=True,
                        default="",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="description",
                    ),
                ),
                ("metadata", models.JSONField(blank=True, default=dict, verbose_name="metadata")),
                ("deleted", models.BooleanField(default=False, editable=False)),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="updated"
                    ),
                ),
                (
                    "character",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="relationships",
                        to="memory.character",
                        verbose_name="character",
                    ),
                ),
                (
                    "document",
                    models.OneToOneField(
                        editable=False, on_delete=django.db.models.deletion.CASCADE, to="memory.document"
                    ),
                ),
            ],
            options={
                "verbose_name": "relationship",
                "verbose_name_plural": "relationships",
            },
        ),
        migrations.CreateModel(
            name="Interaction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ref", models.CharField(max_length=128, verbose_name="id")),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("CONVERSATION", "conversation"),
                            ("ACTION", "action"),
                            ("EVENT", "event"),
                            ("EMOTION", "emotion"),
                        ],
                        default="CONVERSATION",
                        max_length=12,
                        verbose_name="type",
                    ),
                ),
                ("description", models.TextField(blank=True, default="", verbose_name="description")),
                ("metadata", models.JSONField(blank=True, default=dict, verbose_name="metadata")),
                ("at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="time")),
                (
                    "relationship",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="interactions",
                        to="memory.relationship",
                    ),
                ),
            ],
            options={
                "ordering": ["at", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ref", models.CharField(max_length=32, unique=True, verbose_name="id")),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("CREATE", "created"),
                            ("UPDATE", "changed"),
                            ("DELETE", "deleted"),
                            ("UNDO", "undone"),
                        ],
                        max_length=6,
                        verbose_name="action",
                    ),
                ),
                ("actor", models.CharField(max_length=200, verbose_name="by")),
                ("via", models.CharField(max_length=8, verbose_name="through")),
                ("reason", models.TextField(blank=True, default="", verbose_name="reason")),
                ("before", models.JSONField(null=True, verbose_name="before")),
                ("after", models.JSONField(verbose_name="after")),
                ("at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="time")),
                (
                    "character",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.character",
                        verbose_name="character",
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="memory.memory",
                        verbose_name="memory",
                    ),
                ),
                (
                    "relationship",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="memory.relationship",
                        verbose_name="relationship",
                    ),
                ),
            ],
            options={
                "verbose_name": "change",
                "verbose_name_plural": "changes",
            },
        ),
        migrations.AddField(
            model_name="document",
            name="scene",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, to="memory.scene"
            ),
        ),
        migrations.CreateModel(
            name="Scope",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80, unique=True)),
                ("revision", models.BigIntegerField(default=0)),
                ("token", models.UUIDField(default=uuid.uuid4)),
                (
                    "character",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="memory.character"
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="memory.person"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="document",
            name="scope",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memory.scope"
            ),
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.BigIntegerField()),
                ("document_id", models.BigIntegerField()),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memory.scope"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=128,
                        unique=True,
                        validators=[memory.refs.validate_ref],
                        verbose_name="name",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                (
                    "staff",
                    models.ManyToManyField(
                        blank=True,
                        related_name="workspaces",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="staff",
                    ),
                ),
            ],
            options={
                "verbose_name": "workspace",
                "verbose_name_plural": "workspaces",
            },
        ),
        migrations.AddField(
            model_name="scope",
            name="workspace",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memory.workspace"),
        ),
        migrations.AddField(
            model_name="scene",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, to="memory.workspace", verbose_name="workspace"
            ),
        ),
        migrations.CreateModel(
            name="Redaction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("find", models.CharField(max_length=1000, verbose_name="find")),
                (
                    "is_pattern",
                    models.BooleanField(
                        default=False, help_text="In RE2's syntax.", verbose_name="is a pattern"
                    ),
                ),
                (
                    "replacement",
                    models.CharField(
                        blank=True, default="[REDACTED]", max_length=200, verbose_name="replace with"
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
                "verbose_name": "redaction",
                "verbose_name_plural": "redactions",
            },
        ),
        migrations.AddField(
            model_name="person",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, to="memory.workspace", verbose_name="workspace"
            ),
        ),
        migrations.AddField(
            model_name="character",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, to="memory.workspace", verbose_name="workspace"
            ),
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                (
                    "prefix",
                    models.CharField(editable=False, max_length=16, unique=True, verbose_name="prefix"),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("rights", models.JSONField(verbose_name="rights")),
                ("characters", models.JSONField(blank=True, default=list, verbose_name="characters")),
                ("novels", models.JSONField(blank=True, default=list, verbose_name="novels")),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                ("revoked_at", models.DateTimeField(editable=False, null=True, verbose_name="revoked")),
                (
                    "user",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="key",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="memory.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "API key",
                "verbose_name_plural": "API keys",
            },
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("wording", models.TextField()),
                ("conversation_ref", models.CharField(max_length=128)),
                ("message_ref", models.CharField(max_length=128)),
                ("at", models.DateTimeField()),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="supports",
                        to="memory.document",
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="evidence",
                        to="memory.memory",
                    ),
                ),
            ],
            options={
                "ordering": ["at", "document_id"],
                "constraints": [models.UniqueConstraint(fields=("memory", "document"), name="evidence_once")],
            },
        ),
        migrations.AddConstraint(
            model_name="relationship",
            constraint=models.UniqueConstraint(fields=("character", "related_ref"), name="relationship_once"),
        ),
        migrations.AddConstraint(
            model_name="interaction",
            constraint=models.UniqueConstraint(fields=("relationship", "ref"), name="interaction_ref"),
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("memory", None), ("relationship__isnull", False)),
                    models.Q(("memory__isnull", False), ("relationship", None)),
                    _connector="OR",
                ),
                name="change_has_one_subject",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["person", "character", "slot"], name="memory_slot"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["character", "session_ref"], name="memory_session"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)), fields=["expires_at"], name="memory_expiry"
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("kind", "SELF_MEMORY"), ("person", None), ("scene", None)),
                    models.Q(("kind", "INTERACTION_MEMORY"), ("person__isnull", False)),
                    models.Q(("kind", "SCENE_MEMORY"), ("person", None), ("scene__isnull", False)),
                    _connector="OR",
                ),
                name="memory_owner_fits_kind",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(fields=["scope", "revision"], name="document_catch_up"),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("embedded_by", 0)), fields=["id", "scope"], name="document_unembedded"
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("kind__gt", 1)),
                fields=["scope", "digest", "revision"],
                name="document_memories",
            ),
        ),
        migrations.AddIndex(
            model_name="tombstone",
            index=models.Index(fields=["scope", "revision"], name="tombstone_catch_up"),
        ),
        migrations.AddConstraint(
            model_name="scene",
            constraint=models.UniqueConstraint(fields=("workspace", "ref"), name="scene_ref"),
        ),
        migrations.AddConstraint(
            model_name="person",
            constraint=models.UniqueConstraint(fields=("workspace", "ref"), name="person_ref"),
        ),
        migrations.AddConstraint(
            model_name="character",
            constraint=models.UniqueConstraint(fields=("workspace", "ref"), name="character_ref"),
        ),
    ]
