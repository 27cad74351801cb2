"""Tells readers, through the channel layer, that the log has grown. A lost call costs a second at most."""

import asyncio
import logging
import threading
from functools import cache

from channels.layers import InMemoryChannelLayer, get_channel_layer

logger = logging.getLogger(__name__)
# The in-memory layer is not thread-safe, so it is only ever used on the loop that listens to it.
_listening_loop: asyncio.AbstractEventLoop | None = None


def wake(workspace_id: int) -> None:
    loop = _listening_loop if isinstance(get_channel_layer(), InMemoryChannelLayer) else _sending_loop()
    if loop and not loop.is_closed():
        asyncio.run_coroutine_threadsafe(_send(workspace_id), loop)


async def listen(workspace_id: int, woken: asyncio.Event) -> None:
    """Sets `woken` on every call to `wake`, from any process, until cancelled."""
    global _listening_loop
    _listening_loop = asyncio.get_running_loop()
    while True:
        try:
            # A group forgets its members after a day.
            async with asyncio.timeout(3600):
                await _subscribe(workspace_id, woken)
        except TimeoutError:
            continue
        except Exception as error:
            logger.warning("The channel layer is unreachable, so events are polled for: %s", error)
            await asyncio.sleep(1)


async def _subscribe(workspace_id: int, woken: asyncio.Event) -> None:
    layer = get_channel_layer()
    assert layer
    channel = await layer.new_channel()
    await layer.group_add(_group(workspace_id), channel)
    try:
        while True:
            woken.set()
            await layer.receive(channel)
    finally:
        await layer.group_discard(_group(workspace_id), channel)


async def _send(workspace_id: int) -> None:
    layer = get_channel_layer()
    assert layer
    try:
        await layer.group_send(_group(workspace_id), {"type": "wake"})
    except Exception as error:
        logger.warning("The channel layer is unreachable, so events are polled for: %s", error)


def _group(workspace_id: int) -> str:
    return f"events.{workspace_id}"


@cache
def _sending_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="waking", daemon=True).start()
    return loop
