"""Patterns that users supply. They run on RE2, which takes linear time whatever they are."""

from functools import lru_cache
from typing import Any

import re2


@lru_cache(maxsize=5_000)
def compiled(pattern: str) -> Any:
    """Raises ValueError, with the cause."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"Is not an RE2 pattern: {error.args[0].decode(errors='replace')}.") from None
