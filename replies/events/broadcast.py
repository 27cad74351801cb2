"""Tells other processes, through the channel layer, that the log has grown. A lost call costs a second."""

import asyncio
import logging
import secrets
import threading
from functools import cache
from typing import Any

from channels.layers import get_channel_layer
from redis import RedisError

logger = logging.getLogger(__name__)
_THIS_PROCESS = secrets.token_hex(8)


def wake_others(workspace_id: int) -> None:
    if layer := get_channel_layer():
        asyncio.run_coroutine_threadsafe(_send(layer, workspace_id), _sending_loop())


async def listen(workspace_id: int, woken: asyncio.Event) -> None:
    """Sets `woken` whenever another process calls, until cancelled."""
    while layer := get_channel_layer():
        try:
            await _subscribe(layer, workspace_id, woken)
        except Exception as error:
            _report(error)
            await asyncio.sleep(1)


async def _subscribe(layer: Any, workspace_id: int, woken: asyncio.Event) -> None:
    channel = await layer.new_channel()
    await layer.group_add(f"events.{workspace_id}", channel)
    woken.set()
    try:
        while True:
            if (await layer.receive(channel))["from"] != _THIS_PROCESS:
                woken.set()
    finally:
        await layer.group_discard(f"events.{workspace_id}", channel)


async def _send(layer: Any, workspace_id: int) -> None:
    try:
        await layer.group_send(f"events.{workspace_id}", {"type": "wake", "from": _THIS_PROCESS})
    except Exception as error:
        _report(error)


def _report(error: Exception) -> None:
    if isinstance(error, RedisError | OSError):
        logger.warning("The channel layer is unreachable, so events are polled for: %s", error)
    else:
        logger.error("The channel layer failed, so events are polled for.", exc_info=error)


@cache
def _sending_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="waking", daemon=True).start()
    return loop
