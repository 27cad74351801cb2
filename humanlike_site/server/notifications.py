"""Wakes this process's waiters when something may have changed. They look again twice a second anyway,
which is how they learn of another process's changes."""

import asyncio
from contextlib import suppress
from typing import Self

_waiting: set[asyncio.Event] = set()


def notify_change() -> None:
    """Call it on the event loop."""
    for woken in _waiting:
        woken.set()


class ChangeListener:
    def __enter__(self) -> Self:
        self._woken = asyncio.Event()
        _waiting.add(self._woken)
        return self

    def __exit__(self, *error: object) -> None:
        _waiting.discard(self._woken)

    async def next(self, seconds: float = 0.5) -> None:
        # Every look builds a page, so a busy server must not cause one for each of its requests.
        await asyncio.sleep(min(0.05, seconds))
        with suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, 0.5)):
                await self._woken.wait()
        self._woken.clear()
