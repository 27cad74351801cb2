"""Adds up all processes' counts in Redis, so that any web process can answer for the whole installation.

Each process sends what it has counted since the last time. So a total never falls when a process dies.
"""

import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings
from prometheus_client import ProcessCollector
from prometheus_client.core import Metric

from humanlike_site.server import connection_limits
from memory.core.metrics import registry
from memory.core.redis import in_redis
from memory.search.corpus import indexes

_TOTALS, _PROCESSES = "humanlike:metrics:totals", "humanlike:metrics:processes"
_ALIVE_SECONDS = 15
_sent: dict["Series", float] = {}
_sending = threading.Lock()
# "web" or "worker", once this process is one.
role = ""


class Series(NamedTuple):
    family: str
    # As JSON, and without a bucket's bound.
    labels: str
    name: str
    bound: str

    @property
    def group(self) -> tuple[str, str]:
        return self.family, self.labels


def publish(now: datetime | None = None) -> None:
    if not settings.REDIS_URL:
        return
    with _sending:
        counted = _counted()
        changed = {series.group for series, value in counted.items() if value != _sent.get(series)}

        def commands(redis: Any) -> None:
            for series, value in counted.items():
                # A histogram goes whole: it needs all its buckets, also after Redis has lost them.
                if series.group in changed:
                    redis.hincrbyfloat(_TOTALS, json.dumps(series), value - _sent.get(series, 0))
            redis.hset(_PROCESSES, _name(), json.dumps(_state()))

        if in_redis(commands) is not None:
            _sent.update(counted)


def gather() -> tuple[list[Metric], dict[str, dict[str, Any]]] | None:
    """The counters and histograms, and each live process's state. None while Redis is unreachable."""
    if not settings.REDIS_URL:
        return list(_families(_counted())), {_name(): _state()}
    publish()
    if (stored := in_redis(lambda redis: redis.hgetall(_TOTALS).hgetall(_PROCESSES))) is None:
        return None
    states = {name.decode(): json.loads(state) for name, state in stored[1].items()}
    if dead := [name for name, state in states.items() if state["at"] < time.time() - _ALIVE_SECONDS]:
        in_redis(lambda redis: redis.hdel(_PROCESSES, *dead))
    totals = {Series(*json.loads(series)): float(value) for series, value in stored[0].items()}
    return list(_families(totals)), {name: state for name, state in states.items() if name not in dead}


def _counted() -> dict[Series, float]:
    counted = {}
    for family in registry.collect():
        for name, labels, value, *_ in family.samples:
            if not name.endswith("_created"):
                bound = labels.pop("le", "")
                counted[Series(family.name, _spelt(*labels.items()), name, bound)] = value
    return counted


@cache
def _spelt(*labels: tuple[str, str]) -> str:
    return json.dumps(dict(labels), sort_keys=True)


def _families(totals: dict[Series, float]) -> Iterator[Metric]:
    families = {
        known.name: Metric(known.name, known.documentation, known.type) for known in registry.collect()
    }
    for series in sorted(totals, key=lambda series: (series[:3], float(series.bound or 0))):
        if family := families.get(series.family):
            labels = json.loads(series.labels) | ({"le": series.bound} if series.bound else {})
            family.add_sample(series.name, labels, totals[series])
    yield from families.values()


def _name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def _state() -> dict[str, Any]:
    system = {s.name: s.value for family in ProcessCollector(registry=None).collect() for s in family.samples}
    return {
        "at": time.time(),
        "role": role,
        "resident_memory_bytes": system.get("process_resident_memory_bytes", 0),
        "cpu_seconds": time.process_time(),
        "index_bytes": indexes.nbytes,
        "index_limit_bytes": settings.HUMANLIKE_INDEX_MB * 2**20,
        "held_connections": connection_limits.held.taken.total(),
    }
