"""Logs hold no message text and no keys. An exception's own words may quote either, so most are left out."""

import logging
import re
import traceback
from copy import copy
from typing import Any

_SECRETS = re.compile(
    r"(?<=hl_[0-9a-f]{8}_)\w+|(?<=Bearer )\S+|(?<=://)[^/\s@]*(?=@)|(?<=whsec_)\S+|(?<=\d{5}:)[\w-]{30,}"
)
# They tell of connections, files and code, and never of content.
_SAFE = {
    "OperationalError",
    "InterfaceError",
    "ConnectionError",
    "OSError",
    "ImportError",
    "ImproperlyConfigured",
}


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record = copy(record)
        record.exc_text = None
        if record.name == "celery.app.trace" and isinstance(record.args, dict):
            record.msg, record.args = "Task %s failed.", (record.args.get("name"),)
        elif record.name == "asyncio":  # The later lines spell out a task, with its exception.
            record.msg, record.args = record.getMessage().partition("\n")[0], ()
        return _SECRETS.sub("…", super().format(record))

    def formatException(self, ei: Any) -> str:
        error, parts = getattr(ei[1], "exc", ei[1]), list[str]()
        while isinstance(error, BaseException) and len(parts) < 8:
            is_safe = not _SAFE.isdisjoint(kind.__name__ for kind in type(error).__mro__)
            words = f": {str(error).partition(chr(10))[0]}" if is_safe else ""
            frames = "".join(traceback.format_tb(error.__traceback__ or ei[2]))
            parts.append(f"Traceback (most recent call last):\n{frames}{type(error).__qualname__}{words}")
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\nwhich led to\n".join(reversed(parts))
