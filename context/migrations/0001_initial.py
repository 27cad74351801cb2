import django.core.validators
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
            name="Element",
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
                    "type",
                    models.CharField(
                        choices=[
                            ("character", "character"),
                            ("location", "location"),
                            ("plot_thread", "plot thread"),
                            ("arc", "arc"),
                            ("conflict", "conflict"),
                            ("theme", "theme"),
                            ("rule", "rule"),
                            ("culture", "culture"),
                            ("technology", "technology"),
                            ("event", "event"),
                        ],
                        max_length=11,
                        verbose_name="type",
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("aliases", models.JSONField(blank=True, default=list, verbose_name="aliases")),
                (
                    "description",
                    models.TextField(
                        blank=True,
                        default="",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="description",
                    ),
                ),
                ("role", models.CharField(blank=True, default="", max_length=200, verbose_name="role")),
                (
                    "personality",
                    models.TextField(
                        blank=True,
                        default="",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="personality",
                    ),
                ),
                (
                    "importance",
                    models.FloatField(
                        default=0.5,
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                        verbose_name="importance",
                    ),
                ),
                ("status", models.CharField(blank=True, default="", max_length=200, verbose_name="status")),
                (
                    "known_from",
                    models.CharField(
                        blank=True,
                        default="",
                        help_text="The id of the chapter that reveals it. Empty: always known.",
                        max_length=128,
                        verbose_name="known from",
                    ),
                ),
            ],
            options={
                "verbose_name": "story element",
                "verbose_name_plural": "story elements",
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
        migrations.CreateModel(
            name="Bookmark",
            fields=[
                (
                    "conversation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="context.conversation",
                    ),
                ),
                ("extracted_to", models.BigIntegerField()),
                ("summarised_to", models.BigIntegerField(default=0)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("failures", models.PositiveSmallIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Highlight",
            fields=[
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="context.message",
                    ),
                ),
                ("thread", models.BigIntegerField(db_index=True)),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Novel",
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
                ("title", models.CharField(blank=True, default="", max_length=200, verbose_name="title")),
                ("genre", models.CharField(blank=True, default="", max_length=200, verbose_name="genre")),
                (
                    "theme",
                    models.TextField(
                        blank=True,
                        default="",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="theme",
                    ),
                ),
                (
                    "setting",
                    models.TextField(
                        blank=True,
                        default="",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="setting",
                    ),
                ),
                (
                    "main_plot",
                    models.TextField(
                        blank=True,
                        default="",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="main plot",
                    ),
                ),
                ("sub_plots", models.JSONField(blank=True, default=list, verbose_name="sub-plots")),
                ("progress", models.FloatField(blank=True, null=True, verbose_name="progress")),
                (
                    "style_guide",
                    models.TextField(
                        blank=True,
                        default="",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="style guide",
                    ),
                ),
                ("front_matter", models.TextField(blank=True, default="", editable=False)),
                ("back_matter", models.TextField(blank=True, default="", editable=False)),
                ("revision", models.BigIntegerField(default=0, editable=False)),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                (
                    "scope",
                    models.OneToOneField(
                        editable=False, on_delete=django.db.models.deletion.RESTRICT, to="memory.scope"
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
                "verbose_name": "novel",
                "verbose_name_plural": "novels",
            },
        ),
        migrations.CreateModel(
            name="Link",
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
                ("relationship", models.CharField(max_length=200, verbose_name="relationship")),
                (
                    "strength",
                    models.FloatField(
                        default=0.5,
                        validators=[
                            django.core.validators.MinValueValidator(0.0),
                            django.core.validators.MaxValueValidator(1.0),
                        ],
                        verbose_name="strength",
                    ),
                ),
                (
                    "known_from",
                    models.CharField(
                        blank=True,
                        default="",
                        help_text="The id of the chapter that reveals it. Empty: always known.",
                        max_length=128,
                        verbose_name="known from",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="context.element",
                        verbose_name="source",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="context.element",
                        verbose_name="target",
                    ),
                ),
                (
                    "novel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="context.novel", verbose_name="novel"
                    ),
                ),
            ],
            options={
                "verbose_name": "link",
                "verbose_name_plural": "links",
            },
        ),
        migrations.AddField(
            model_name="element",
            name="novel",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, to="context.novel", verbose_name="novel"
            ),
        ),
        migrations.CreateModel(
            name="Chapter",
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
                    "number",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Its position. The others shift to make room.",
                        verbose_name="number",
                    ),
                ),
                ("title", models.CharField(blank=True, default="", max_length=200, verbose_name="title")),
                (
                    "text",
                    models.TextField(
                        blank=True,
                        default="",
                        validators=[django.core.validators.MaxLengthValidator(1000000)],
                        verbose_name="text",
                    ),
                ),
                (
                    "summary",
                    models.TextField(
                        blank=True,
                        default="",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="summary",
                    ),
                ),
                ("key_events", models.JSONField(blank=True, default=list, verbose_name="key events")),
                ("status", models.CharField(blank=True, default="", max_length=200, verbose_name="status")),
                (
                    "scene",
                    models.TextField(
                        blank=True,
                        default="",
                        validators=[django.core.validators.MaxLengthValidator(32000)],
                        verbose_name="scene",
                    ),
                ),
                ("mood", models.CharField(blank=True, default="", max_length=200, verbose_name="mood")),
                (
                    "perspective",
                    models.CharField(blank=True, default="", max_length=200, verbose_name="perspective"),
                ),
                ("tense", models.CharField(blank=True, default="", max_length=200, verbose_name="tense")),
                (
                    "written_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="written"),
                ),
                ("digest", models.JSONField(default=dict, editable=False)),
                ("word_count", models.PositiveIntegerField(default=0, editable=False, verbose_name="words")),
                ("revision", models.BigIntegerField(default=0, editable=False)),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memory.scope",
                    ),
                ),
                (
                    "novel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="context.novel", verbose_name="novel"
                    ),
                ),
            ],
            options={
                "verbose_name": "chapter",
                "verbose_name_plural": "chapters",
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
        migrations.AddConstraint(
            model_name="novel",
            constraint=models.UniqueConstraint(fields=("workspace", "ref"), name="novel_ref"),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.UniqueConstraint(fields=("source", "target", "relationship"), name="link_once"),
        ),
        migrations.AddConstraint(
            model_name="element",
            constraint=models.UniqueConstraint(fields=("novel", "ref"), name="element_ref"),
        ),
        migrations.AddIndex(
            model_name="chapter",
            index=models.Index(fields=["scope", "number", "revision"], name="chapter_order"),
        ),
        migrations.AddConstraint(
            model_name="chapter",
            constraint=models.UniqueConstraint(fields=("scope", "ref"), name="chapter_ref"),
        ),
    ]
