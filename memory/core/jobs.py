"""Hands work to Celery. A task is only a reminder: rows say what is pending, and the sweeper reads them."""

import logging
import time
from collections.abc import Callable
from typing import Any

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

from memory.core.cooldown import Cooldown

logger = logging.getLogger(__name__)
# Celery would spell out the arguments for its logs, on every chunk.
_LEAN: dict[str, Any] = {"ignore_result": True, "argsrepr": "", "kwargsrepr": ""}
_cooldown = Cooldown()


def enqueue(task: str, *args: Any, **options: Any) -> None:
    """Send a task once the transaction commits. It goes by name, as tasks import their callers."""
    _after_commit(lambda: current_app.send_task(task, args, **_LEAN, **options))


def revoke(task_id: str) -> None:
    _after_commit(lambda: current_app.control.revoke(task_id))


def _after_commit(call: Callable[[], object]) -> None:
    def attempt() -> None:
        if _cooldown.is_active:
            return
        began = time.monotonic()
        try:
            call()
        except (OperationalError, RedisError, OSError) as error:
            # A broker that hangs costs a time-out, which most requests should be spared.
            _cooldown.start(5 * (time.monotonic() - began))
            logger.warning("The broker is unreachable, so the sweeper will do this work: %s", error)
        except Exception:
            # The change is committed, so its request has succeeded.
            logger.exception("A task could not be sent, so the sweeper will do this work.")

    transaction.on_commit(attempt)
