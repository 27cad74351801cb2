"""A whole turn in a large store, beside a trivial authenticated POST. Each turn writes before it reads."""

import argparse
import itertools
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np

from tests.benchmarks.chats import answerable, read_sets
from tests.benchmarks.measuring import Stopwatch, fresh_service, megabytes, spread


def fill(chat, texts, count):
    """Sittings of 25 messages, a few hours apart."""
    start = datetime(2020, 1, 1, tzinfo=UTC)
    rows = [
        {
            "role": "character" if n % 2 else "user",
            "text": text,
            "sent_at": (start + timedelta(minutes=n, hours=n // 25 * 4)).isoformat(),
        }
        for n, text in enumerate(itertools.islice(texts, count))
    ]
    for first in range(0, count, 5000):
        chat.history(rows[first : first + 5000])


def copy_vectors(service):
    """The store repeats a few thousand texts. Embedding each again would take an hour, and change nothing."""
    with closing(sqlite3.connect(service.home / "humanlike.sqlite3")) as database, database:
        database.executescript("""
            CREATE TEMP TABLE known AS SELECT text, vector, embedded_by FROM memory_document WHERE embedded_by > 0;
            UPDATE memory_document SET vector = known.vector, embedded_by = known.embedded_by
            FROM known WHERE known.text = memory_document.text AND memory_document.embedded_by = 0;
        """)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="see chats.py")
    parser.add_argument("--total", type=int, default=200_000)
    parser.add_argument("--scopes", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    chats = max(read_sets(options.data).values(), key=len)
    texts = [turn["text"] for data in chats for turn in data["turns"]]
    questions = [question for data in chats for question, _ in answerable(data)][::3]
    with fresh_service(embedded=True, HUMANLIKE_EMBEDDINGS="") as service:
        api, endless = service.start().api(), itertools.cycle(texts)
        # The first user has each text once, and is learnt from. Learning from the repeats would take hours.
        fill(api.chat("seed", user="u0"), endless, len(texts))
        api.settle(3600)
        service.crash()
        service.env["HUMANLIKE_EMBEDDINGS"] = "off"
        service.start().api().character(extract_memories=False)
        others = [1000] * ((options.total - sum(options.scopes)) // 1000)
        for number, size in enumerate([options.scopes[0] - len(texts), *options.scopes[1:], *others]):
            fill(api.chat(f"c{number}", user=f"u{number}"), endless, size)
        api.character(extract_memories=True)
        service.crash()
        copy_vectors(service)
        service.env["HUMANLIKE_EMBEDDINGS"] = ""
        service.start().api().settle(3600)
        watch = Stopwatch(api)
        for number, size in enumerate(options.scopes):
            path, turns, trivial = f"{api.chat(f'c{number}').path}/messages", [], []
            # Half are questions, and half are what people really say, which gives extraction work to do.
            for text in itertools.chain.from_iterable(zip(questions, texts[::7], strict=False)):
                turns.append(watch.post(path, {"user_id": f"u{number}", "text": text})[1])
                trivial.append(watch.post("/api/v1/replies/preview", {"text": "Hi."})[1])
            print(
                f"{size:,} in the scope: the cold first turn took {turns.pop(0):.0f} ms; {megabytes(service):.0f} MB"
            )
            print(f"    turn     {spread(turns)}\n    trivial  {spread(trivial)}")
            p95 = np.percentile(turns, 95)
            print(
                f"    p95 is {p95 / np.percentile(trivial, 95):.1f} times the trivial p95, "
                f"and {p95 / np.median(trivial):.1f} times its p50"
            )


if __name__ == "__main__":
    main()
