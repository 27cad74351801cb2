"""The least that a sender could do: it sleeps until each chunk is due."""

import asyncio
import json
import logging
import random
import time
from datetime import UTC, datetime

from websockets.asyncio.server import serve


def bare_sender(port, rate, count):
    async def handle(socket):
        start = time.time() + 2
        for n in range(count):
            await asyncio.sleep((due := start + (n + random.random()) / rate) - time.time())
            data = {"due_at": datetime.fromtimestamp(due, UTC).isoformat()}
            await socket.send(json.dumps({"type": "reply.chunk", "data": data}))

    async def main():
        async with serve(
            handle, "127.0.0.1", port, logger=logging.Logger("quiet", logging.CRITICAL)
        ) as server:
            await server.serve_forever()

    asyncio.run(main())
