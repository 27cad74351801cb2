from typing import Any

from asgiref.sync import iscoroutinefunction
from django.utils.decorators import sync_and_async_middleware
from whitenoise.middleware import WhiteNoiseMiddleware


@sync_and_async_middleware
def static_files(get_response: Any) -> Any:
    """WhiteNoise is synchronous, and would hold a thread while an asynchronous view waits. No file takes that path."""
    return get_response if iscoroutinefunction(get_response) else WhiteNoiseMiddleware(get_response)
