"""Reads the environment and the data folder. It runs before Django does."""

import io
import json
import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from difflib import get_close_matches
from ipaddress import ip_network
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

_SWITCH = {
    "on": True,
    "true": True,
    "yes": True,
    "1": True,
    "off": False,
    "false": False,
    "no": False,
    "0": False,
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_IN_A_FAMILY = re.compile("HUMANLIKE_(BACKUP|LLM|EMBEDDINGS?)_")
_FROM_KUBERNETES = re.compile(r"_(SERVICE_(HOST|PORT.*)|PORT(_\d+_.+)?)$")
# Every name that has been read, and those that only a command reads.
_known = {"HUMANLIKE_KEY", "HUMANLIKE_URL"}


def load_dotenv() -> None:
    """A `.env` in the current folder fills in what the environment leaves unset."""
    if Path(".env").is_file():
        # Given a path, the library would pass over a file that it cannot read.
        environ.Env.read_env(io.StringIO(_read(Path(".env"))), parse_comments=False)


def text(name: str, default: str = "") -> str:
    _known.add(name)
    return os.environ.get(name, "").strip() or default


def prefix(name: str) -> str | None:
    """Its spaces count. None if it is not set."""
    if not (value := text(name)):
        return None
    return "" if value.lower() == "off" else os.environ[name].replace("\\n", "\n")


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def switch(name: str, default: bool) -> bool:
    if (value := text(name, str(default)).lower()) not in _SWITCH:
        raise ImproperlyConfigured(f"{name} must be 'on' or 'off', not '{value}'.")
    return _SWITCH[value]


def number(name: str, default: int, least: int = 0) -> int:
    if not (value := text(name, str(default))).isdecimal() or int(value) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number from {least} up, not '{value}'.")
    return int(value)


def url(name: str) -> str:
    if (value := text(name)) and not re.match(r"https?://[^/\s]+\S*$", value):
        raise ImproperlyConfigured(f"{name} must be an http:// or https:// URL.")
    return value


def redis_url(name: str) -> str:
    """Every client reads its TLS options from the URL, and Celery's verifies nothing unless it is told to."""
    if not (value := text(name)) or value.startswith("redis://"):
        return value
    if not value.startswith("rediss://"):
        raise ImproperlyConfigured(
            f"{name} must start with redis:// or rediss://. Leave it unset to run embedded."
        )
    address, _, query = value.partition("?")
    options = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true", **dict(parse_qsl(query))}
    return f"{address}?{urlencode(options)}"


def some_of(name: str, *choices: str) -> list[str]:
    if unknown := set(words(name)) - set(choices):
        raise ImproperlyConfigured(f"{name} takes some of {','.join(choices)}, and not '{unknown.pop()}'.")
    return words(name) or list(choices)


def path(name: str) -> Path | None:
    return Path(text(name)).expanduser().resolve() if text(name) else None


def span_of(written: str) -> timedelta | None:
    match = re.fullmatch(r"([1-9]\d{0,4})([smhdw])", written)
    return timedelta(seconds=int(match[1]) * _SECONDS[match[2]]) if match else None


def duration(name: str, default: str) -> timedelta:
    if not (span := span_of(text(name, default))):
        raise ImproperlyConfigured(f"{name} must be a number and one of s, m, h, d, w, such as {default}.")
    return span


def rate(name: str, default: str) -> tuple[int, int]:
    """So many times in so many seconds. (0, 0) is no limit."""
    if (value := text(name, default).lower()) == "off":
        return 0, 0
    if not (
        match := re.fullmatch(
            r"([1-9]\d*)(?: ?/ ?(s(?:ec|econd)?|m(?:in|inute)?|h(?:our)?|d(?:ay)?))?", value
        )
    ):
        raise ImproperlyConfigured(
            f"{name} must be 'off', or look like {default} or 50/second, not '{value}'."
        )
    return int(match[1]), _SECONDS[(match[2] or "m")[0]]


def networks(name: str, default: str) -> list[str]:
    try:
        return [word if word == "*" else str(ip_network(word)) for word in words(name) or default.split(",")]
    except ValueError as error:
        raise ImproperlyConfigured(
            f"{name} takes addresses, networks such as 10.0.0.0/8, or *: {error}."
        ) from None


def misspellings() -> Iterator[tuple[str, str]]:
    """Each with the name that was probably meant. Other names are let be: Kubernetes sets some of its own."""
    known = [name.removeprefix("HUMANLIKE_") for name in _known]
    for name in sorted(os.environ.keys() - _known):
        if name.startswith("HUMANLIKE_") and not _FROM_KUBERNETES.search(name):
            for meant in get_close_matches(
                name.removeprefix("HUMANLIKE_"), known, 1, 0.5 if _IN_A_FAMILY.match(name) else 0.8
            ):
                yield name, meant if meant in _known else f"HUMANLIKE_{meant}"


def json_object(name: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(value := json.loads(text(name, "{}")), dict):
            return value
    raise ImproperlyConfigured(f'{name} must be a JSON object, such as {{"temperature": 0.8}}.')


def shares(name: str, **defaults: float) -> dict[str, float]:
    """Reads "a=2,b=1" over the defaults, and scales them to add up to 1."""
    with suppress(ValueError, ZeroDivisionError):
        values = defaults | {key: float(value) for key, value in (word.split("=") for word in words(name))}
        if len(values) == len(defaults) and all(0 <= value < 1e6 for value in values.values()):
            return {key: value / sum(values.values()) for key, value in values.items()}
    raise ImproperlyConfigured(f"{name} must look like {','.join(f'{k}={v}' for k, v in defaults.items())}.")


def home() -> Path:
    return Path(text("HUMANLIKE_HOME") or platformdirs.user_data_dir("humanlike")).expanduser().resolve()


def secret_key() -> str:
    path = home() / "secret_key"
    return text("HUMANLIKE_SECRET_KEY") or (_read(path).strip() if path.exists() else "")


def prepare_home() -> None:
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        if not secret_key():
            # Written whole under another name first, so that no process ever reads half of it.
            with tempfile.NamedTemporaryFile("w", dir=home(), delete=False) as temporary:
                temporary.write(secrets.token_urlsafe(50))
            os.replace(temporary.name, home() / "secret_key")
    except OSError as error:
        raise ImproperlyConfigured(cannot_write(home(), error.strerror)) from None


def cannot_write(path: Path | str, cause: str | None = "It is read-only") -> str:
    return f"Cannot write to {path}: {cause}. Make it writable, or set HUMANLIKE_HOME."


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"Cannot read {path}: It is not UTF-8.") from None
