"""Turns every failure into the one error shape."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, TooManyFieldsSent
from django.db import InterfaceError, OperationalError
from django.http import JsonResponse
from rest_framework import exceptions
from rest_framework.settings import api_settings

from memory.core.errors import Problem, Reason

logger = logging.getLogger(__name__)
_MOST_DETAILS = 50
SERVER_ERROR = Problem(Reason.SERVER_ERROR, "The server failed. Its log has the cause.")


def handle_exception(error: Exception, context: dict[str, Any]) -> JsonResponse | None:
    problem = as_problem(error)
    return respond(problem) if problem else None


def respond(problem: Problem) -> JsonResponse:
    return JsonResponse(problem.body(), status=problem.reason.status, headers=problem.headers())


def as_problem(error: Exception) -> Problem | None:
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
        case ObjectDoesNotExist():
            return Problem(Reason.NOT_FOUND, "What this request names was deleted while it ran.")
        case OperationalError() | InterfaceError():
            logger.error("The database is unavailable: %s", error)
            return Problem(Reason.UNAVAILABLE, "The database is unavailable. Try again.", retry_after=1)
    return None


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
