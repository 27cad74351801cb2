from datetime import UTC, date, datetime, time
from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery

TOPICS = {
    "NAME": 1,
    "REQUEST": 2,
    "HEALTH": 3,
    "FAMILY": 4,
    "PET": 5,
    "HOME": 6,
    "WORK": 7,
    "BIRTHDAY": 8,
    "PREFERENCE": 9,
    "HABIT": 10,
    "PLAN": 11,
    "PROMISE": 11,
    "EVENT": 12,
    "FEELING": 13,
}


def describe_documents(apps: Any, schema_editor: Any) -> None:
    """Only what is derived from a memory is written. The memory itself stays as it is."""
    memories, documents = (apps.get_model("memory", name).objects for name in ("Memory", "Document"))
    confidence = memories.filter(document=OuterRef("pk")).values("confidence")
    documents.filter(pk__in=memories.values("document")).update(salience=Subquery(confidence))
    for name, topic in TOPICS.items():
        documents.filter(pk__in=memories.filter(type__iexact=name).values("document")).update(topic=topic)
    dated = memories.filter(structured_data__has_keys=["from", "until"])
    for pk, data in list(dated.values_list("document", "structured_data")):
        try:
            start, end = date.fromisoformat(data["from"]), date.fromisoformat(data["until"])
        except (TypeError, ValueError):
            continue  # The caller's own data may hold anything.
        if (end - start).days <= 7:
            documents.filter(pk=pk).update(due=datetime.combine(start, time(), UTC).timestamp())


class Migration(migrations.Migration):
    dependencies = [("memory", "0002_knowing_the_user")]

    operations = [migrations.RunPython(describe_documents, migrations.RunPython.noop)]
