"""The same requests with one stored conversation and with a million, each with a user, two messages and a memory."""

import argparse
import os
import time
from itertools import count

import django
import psutil

from tests.benchmarks.measuring import fresh_service, megabytes, timed
from tests.clients import steady
from tests.service import until

# The copies' ids are this far apart, which is more than the original uses.
STEP = 10
BATCH = 50_000
PAGES = [
    "",
    "context/message/?conversation__id__exact=1",
    "context/conversation/",
    "context/message/",
    "memory/memory/",
    "memory/character/1/mind/",
]


def copy_statement(model, copied, vendor):
    """Copies the original's rows for each `n`. Through the API, a million would take half a day."""
    special = {
        "ref": "substr(ref, 1, 20) || '-' || n",
        "name": f"'character:' || character_id || ':user:' || (person_id + n * {STEP})",
        "token": "gen_random_uuid()" if vendor == "postgresql" else "lower(hex(randomblob(16)))",
        "thread": f"CASE WHEN thread > 0 THEN thread + n * {STEP} ELSE 0 END",
    }
    values = {
        f'"{field.column}"': f'"{field.column}" + n * {STEP}'
        if field.primary_key or field.related_model in copied
        else special.get(field.column, f'"{field.column}"')
        for field in model._meta.concrete_fields
    }
    personal = " AND person_id IS NOT NULL" if model.__name__ == "Scope" else ""
    return (
        "WITH RECURSIVE numbers(n) AS (SELECT CAST(%s AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n < %s) "
        f"INSERT INTO {model._meta.db_table} ({', '.join(values)}) SELECT {', '.join(values.values())} "
        f"FROM numbers CROSS JOIN {model._meta.db_table} WHERE {model._meta.pk.column} < {STEP}{personal}"
    )


def multiply(service, total):
    os.environ.update(service.env, DJANGO_SETTINGS_MODULE="humanlike_site.settings")
    django.setup()
    from django.core.management.color import no_style
    from django.db import connection, transaction

    from context.conversations.models import Conversation, Message
    from memory.memories.models import Evidence
    from memory.models import Document, Memory, Person, Scope

    copied = [Person, Scope, Conversation, Document, Message, Memory, Evidence]
    with connection.cursor() as cursor:
        for first in range(1000, total + 1000, BATCH):
            with transaction.atomic():
                for model in copied:
                    last = min(first + BATCH, total + 1000) - 1
                    cursor.execute(copy_statement(model, copied, connection.vendor), [first, last])
        for statement in connection.ops.sequence_reset_sql(no_style(), copied):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            # What autovacuum would have done while they came.
            cursor.execute("VACUUM ANALYZE")
    print(", ".join(f"{model.objects.count():,} {model._meta.verbose_name_plural}" for model in copied))
    connection.close()


def measure(api, stage):
    """Median milliseconds, by request."""
    service, started, returned, erased = api.service, count(), count(), count()

    def chat(numbers):
        return api.chat(name := f"{stage}{next(numbers)}", user=name)

    def read(path):
        return lambda: api.raw("GET", path).raise_for_status().text

    works = {
        "a new user's first turn": lambda: str(chat(started).say("I love sailing.")),
        "a later turn": lambda: str(chat(returned).say("What do I love?")),
        "a reply": lambda: str(api.chat().reply("Sailing.", pacing=steady(0, 0))),
        "a search of a user's memories": lambda: str(api.memories().search("cat", userId="u1")),
        "a list of a user's memories": lambda: str(api.memories().about("u1")),
        "a user's profile": read("/api/memory/v2/characters/mira/profile?userId=u1"),
        "exporting a user": read("/api/v1/users/u1/export"),
        "erasing a user": lambda: str(api.delete(f"/api/v1/users/{stage}{next(erased)}")),
    }
    paths = ["/api/v1/characters/mira/conversations", "/api/v1/status", "/metrics"]
    works |= {path: read(path) for path in paths + [f"/admin/{page}" for page in PAGES]}
    found = {name: timed(work, 5)[0] for name, work in works.items()}
    process = psutil.Process(service.processes["serve"].pid)
    process.cpu_percent()
    time.sleep(5)
    size = api.metrics()["database_bytes",] / 2**20
    print(
        f"{stage}: {process.cpu_percent():.0f}% CPU idle, {megabytes(service):.0f} MB in memory, {size:.0f} on disk"
    )
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=1_000_000)
    options = parser.parse_args()
    with fresh_service(HUMANLIKE_EMBEDDINGS="") as service:
        api = service.start().api()
        api.chat().say("I have a cat called Mochi.")
        api.chat().history([{"role": "character", "text": "What a lovely name."}])
        until(api.memories().about, "the memory")
        api.settle(600)
        assert service.log_in().status_code == 302
        before = measure(api, "before")
        service.crash()
        multiply(service, options.conversations)
        service.start().api().settle(600)
        for name, after in measure(api, "after").items():
            print(f"{name:52} {before[name]:5.0f} ms, then {after:6.0f} ms: {after / before[name]:.1f} times")


if __name__ == "__main__":
    main()
