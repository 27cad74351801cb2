"""A wrong setting stops start-up, and names its fix."""

import os
import ssl
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks
from django.core.checks import CheckMessage, Error
from django.utils.module_loading import import_string

from humanlike_site import environment
from memory.language.tokens import count_tokens

_NEW_SECRET = "Use the output of: python3 -c 'import secrets; print(secrets.token_urlsafe(50))'"


def check_settings(**kwargs: Any) -> list[CheckMessage]:
    return [*_code(), *_values(), *_backup_folder(), *_redis()]


def check_deployment(**kwargs: Any) -> list[CheckMessage]:
    """Django's own warnings name its settings, and these name ours."""
    found: list[CheckMessage] = []
    if not settings.HUMANLIKE_PUBLIC_URL.startswith("https://"):
        hint = "Set HUMANLIKE_PUBLIC_URL to the proxy's https:// address. That settles Django's warnings too."
        found.append(checks.Warning("The admin is served without TLS.", hint, id="humanlike.W002"))
    if settings.REDIS_URL and not environment.text("HUMANLIKE_SECRET_KEY"):
        hint = f"Give every machine the same HUMANLIKE_SECRET_KEY. {_NEW_SECRET}"
        found.append(checks.Warning("A login would hold only on one machine.", hint, id="humanlike.W003"))
    return found


def _code() -> Iterator[CheckMessage]:
    if path := settings.HUMANLIKE_DELAY_FUNCTION:
        try:
            if not callable(import_string(path)):
                raise ImportError(f"{path} is not a function")
        except ImportError as error:
            hint = "Give the dotted path of a function, on PYTHONPATH, from (length, meta) to milliseconds."
            yield Error(f"HUMANLIKE_DELAY_FUNCTION: {error}", hint, id="humanlike.E001")
    try:
        count_tokens("")
    except Exception as error:
        hint = "Give the path of a tokenizer.json, or a model's name on the Hugging Face Hub."
        yield Error(f"HUMANLIKE_TOKENIZER: {error}", hint, id="humanlike.E002")


def _values() -> Iterator[CheckMessage]:
    if bool(settings.HUMANLIKE_LLM_URL) != bool(settings.HUMANLIKE_LLM_MODEL):
        hint = "For Ollama: HUMANLIKE_LLM_URL=http://127.0.0.1:11434/v1 and HUMANLIKE_LLM_MODEL=llama3.2."
        yield Error("Set both HUMANLIKE_LLM_URL and HUMANLIKE_LLM_MODEL.", hint, id="humanlike.E003")
    prefixes = settings.HUMANLIKE_EMBEDDINGS_QUERY_PREFIX, settings.HUMANLIKE_EMBEDDINGS_DOCUMENT_PREFIX
    if any(prefixes) and settings.HUMANLIKE_EMBEDDINGS.lower() == "auto":
        hint = "Name the model in HUMANLIKE_EMBEDDINGS, or unset the prefixes."
        yield Error("The default embedding models take no prefix.", hint, id="humanlike.E010")
    for name, meant in environment.misspellings():
        yield Error(f"{name} is no setting.", f"Did you mean {meant}?", id="humanlike.E004")
    if settings.HUMANLIKE_PUBLIC_URL and urlsplit(settings.HUMANLIKE_PUBLIC_URL).path:
        hint = "Give it a host of its own, such as https://humanlike.example.org."
        yield Error("HUMANLIKE_PUBLIC_URL has a path.", hint, id="humanlike.E005")
    if settings.HUMANLIKE_PUBLIC_URL and len(settings.SECRET_KEY) < 32:
        yield Error(
            "HUMANLIKE_SECRET_KEY is too short for a public server.", _NEW_SECRET, id="humanlike.E006"
        )


def _backup_folder() -> Iterator[CheckMessage]:
    if folder := settings.HUMANLIKE_BACKUP_DIR:
        nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            yield Error(
                f"HUMANLIKE_BACKUP_DIR: cannot write to {nearest}.",
                "Choose another folder.",
                id="humanlike.E007",
            )


def _redis() -> Iterator[CheckMessage]:
    if not settings.REDIS_URL:
        return
    import redis

    hint = "It looks like redis://:PASSWORD@HOST:6379/0."
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_connect_timeout=2, socket_timeout=2) as client:
            client.ping()
    except (redis.AuthenticationError, redis.ResponseError, TypeError, ValueError) as error:
        yield Error(f"REDIS_URL is refused: {error}", hint, id="humanlike.E008")
    except redis.RedisError as error:
        if isinstance(error.__context__, ssl.SSLCertVerificationError | FileNotFoundError | PermissionError):
            hint = "Use a host name that is in the certificate. For a private CA, add ?ssl_ca_certs=/path/to/ca.pem."
            yield Error(
                f"The certificate at REDIS_URL cannot be verified: {error}", hint, id="humanlike.E009"
            )
            return
        # It may only be restarting, and chunks go out without it.
        yield checks.Warning(
            f"Nothing answers at REDIS_URL, which will be tried again: {error}", hint, id="humanlike.W001"
        )
