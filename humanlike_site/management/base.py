"""What our commands share."""

from argparse import ArgumentTypeError
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from rest_framework import serializers

from memory.api.problems import as_problem
from memory.errors import Problem
from memory.refs import validate_ref


class Command(BaseCommand):
    """A refusal or an unusable file ends it with the cause, and no traceback."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> Any:
        with explained():
            return super().execute(*args, **options)


@contextmanager
def explained(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except (Problem, serializers.ValidationError) as error:
        raise CommandError(prefix + (as_problem(error) or error).body()["message"]) from None  # type: ignore[union-attr]
    except OSError as error:
        raise CommandError(f"{error.filename or 'The file'}: {error.strerror or error}.") from None


def ref(value: str) -> str:
    try:
        validate_ref(value)
    except ValidationError as error:
        raise ArgumentTypeError(error.messages[0]) from None
    return value
