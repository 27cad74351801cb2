"""A Celery ETA task as an alarm clock. It may ring late, twice or never: rows say what is due."""

import time
from datetime import datetime
from typing import NamedTuple

from memory import background


class Alarm(NamedTuple):
    task: str
    conversation_id: int
    at: datetime

    @property
    def id(self) -> str:
        return f"{self.task}:{self.conversation_id}:{self.at.timestamp():.6f}"


def move(old: Alarm | None, new: Alarm | None) -> None:
    if old == new:
        return
    if new:
        background.enqueue(new.task, new.conversation_id, new.at.timestamp(), eta=new.at, task_id=new.id)
    if old and old.at.timestamp() > time.time():
        background.revoke(old.id)


def wait_for(timestamp: float) -> None:
    """Celery's timer runs on another clock, and can ring a moment before anything is due."""
    time.sleep(max(0, min(timestamp - time.time(), 0.1)))
