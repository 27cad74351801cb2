"""Runs queries for async code."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec

from django.db import close_old_connections

from memory.core.db.queries import T

P = ParamSpec("P")
_threads = ThreadPoolExecutor(4, "database")


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs a query for async code, on threads that HTTP requests cannot use up."""
    return await on_threads(_threads, lambda: function(*args, **kwargs))


async def on_threads(threads: ThreadPoolExecutor, function: Callable[[], T]) -> T:
    def call() -> T:
        try:
            return function()
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(threads, call)
