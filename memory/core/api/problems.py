"""Turns every failure into the one error shape."""

import logging
import sqlite3
from collections.abc import Iterator
from traceback import walk_tb
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, TooManyFieldsSent
from django.db import IntegrityError, InterfaceError, OperationalError
from django.db.models import Model
from django.db.models.fields.related_descriptors import ForwardManyToOneDescriptor
from django.http import JsonResponse
from rest_framework import exceptions
from rest_framework.settings import api_settings

from memory.core.db.conflicts import busy, is_deleted_row
from memory.core.db.queries import advance
from memory.core.errors import Problem, Reason

logger = logging.getLogger(__name__)
_MOST_DETAILS = 50
# Each looks for a row that is known to have existed: to lock it, to read it again, or through a foreign key.
_FIND_KNOWN_ROWS = {
    function.__code__ for function in (advance, Model.refresh_from_db, ForwardManyToOneDescriptor.get_object)
}
SERVER_ERROR = Problem(Reason.SERVER_ERROR, "The server failed. Its log has the cause.")


def handle_exception(error: Exception, context: dict[str, Any]) -> JsonResponse | None:
    problem = as_problem(error)
    return respond(problem) if problem else None


def respond(problem: Problem) -> JsonResponse:
    return JsonResponse(problem.body(), status=problem.reason.status, headers=problem.headers())


def as_problem(error: Exception) -> Problem | None:
    """None for a bug, which the caller logs and answers with a 500."""
    match error:
        case Problem():
            return error
        case exceptions.ValidationError():
            return _invalid(error)
        case exceptions.PermissionDenied():
            return Problem(Reason.FORBIDDEN, str(error.detail))
        case exceptions.MethodNotAllowed():
            return Problem(Reason.METHOD_NOT_ALLOWED, str(error.detail))
        case exceptions.UnsupportedMediaType():
            return Problem(Reason.UNSUPPORTED_MEDIA_TYPE, "Send 'Content-Type: application/json'.")
        case TooManyFieldsSent():
            return Problem(Reason.INVALID, "The query has too many parameters.")
        case ObjectDoesNotExist() if _was_deleted(error):
            logger.warning("A row was deleted while a request used it: %s", type(error).__qualname__)
            return Problem(Reason.NOT_FOUND, "What this request names was deleted while it ran.")
        case IntegrityError() if is_deleted_row(error):
            logger.warning("A request referred to a row that was erased meanwhile: %s", error)
            return busy()
        case OperationalError() | InterfaceError() if not _is_bad_query(error):
            logger.error("The database is unavailable: %s", error)
            return Problem(Reason.UNAVAILABLE, "The database is unavailable. Try again.", retry_after=1)
    return None


def _was_deleted(error: ObjectDoesNotExist) -> bool:
    """Django raises the same error for a row that has gone and for a wrong query. Only its origin differs."""
    return any(frame.f_code in _FIND_KNOWN_ROWS for frame, _ in walk_tb(error.__traceback__))


def _is_bad_query(error: Exception) -> bool:
    """Both databases report some mistakes of ours as they do an outage. Trying again cannot help those."""
    cause = error.__cause__
    # PostgreSQL's class 54 is "program limit exceeded".
    is_past_a_limit = (getattr(cause, "sqlstate", None) or "").startswith("54")
    return is_past_a_limit or getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR


def _invalid(error: exceptions.ValidationError) -> Problem:
    details = list(_flatten(error.detail, ""))[:_MOST_DETAILS]
    field, first = details[0]
    reason = Reason.UNKNOWN_FIELD if first.code == "unknown" else Reason.INVALID
    return Problem(reason, f"{field}: {first}", [(name, str(message)) for name, message in details])


def _flatten(detail: Any, path: str) -> Iterator[tuple[str, exceptions.ErrorDetail]]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            if isinstance(key, int):
                yield from _flatten(inner, f"{path}[{key}]")
            elif key == api_settings.NON_FIELD_ERRORS_KEY:
                yield from _flatten(inner, path)
            else:
                yield from _flatten(inner, f"{path}.{key}" if path else key)
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _flatten(inner, path if isinstance(inner, str) else f"{path}[{index}]")
    else:
        yield path or "body", detail
