from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("context", "0004_import_batches"),
    ]

    operations = [
        migrations.AddField(
            model_name="message",
            name="original_sent_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
    ]
