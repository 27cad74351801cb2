"""Turns with a context, their replies, and 500 open sockets, at rising rates until chunks are 100 ms late at p99."""

import argparse
import asyncio
import json
import multiprocessing
import random
import time
from contextlib import AsyncExitStack
from datetime import datetime
from itertools import count

import numpy as np
import psutil
from websockets.asyncio.client import connect

from tests import samples
from tests.benchmarks.baseline import bare_sender
from tests.benchmarks.measuring import fresh_service, megabytes
from tests.benchmarks.texts import CHUNKS, reply, sentence
from tests.service import accepts, free_port, until

LIMIT_MS = 100


class Load:
    """Each socket is a bot with a character of its own, and a user with whom it has a history."""

    def __init__(self, api, sockets):
        self.api, self.sockets, self.chance = api, sockets, random.Random(1)
        self.idle, self.turns, self.late, self.bare, self.contexts = [], count(), [], [], []

    def fill(self):
        for n in range(self.sockets):
            rows = [{"role": ("user", "character")[m % 2], "text": sentence(self.chance)} for m in range(40)]
            self.api.chat(character=f"c{n}", user=f"u{n}").history(rows)
        self.api.settle(1200)

    async def post(self, path, body):
        """HTTP by hand, since the client shares the cores."""
        reader, writer = (
            self.idle.pop()
            if self.idle
            else await asyncio.open_connection("127.0.0.1", self.api.service.port)
        )
        content = json.dumps(body).encode()
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.api.key}\r\n"
        writer.write(
            f"{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n".encode()
            + content
        )
        answer = (await reader.readuntil(b"\r\n\r\n")).lower()
        assert answer[9:10] == b"2", answer
        await reader.readexactly(int(answer.partition(b"content-length:")[2].split()[0]))
        self.idle.append((reader, writer))

    async def turn(self, after):
        await asyncio.sleep(after)
        n, began = next(self.turns) % self.sockets, time.perf_counter()
        path = self.api.chat(character=f"c{n}").path
        await self.post(f"{path}/messages", {"user_id": f"u{n}", "text": sentence(self.chance)})
        self.contexts.append((time.perf_counter() - began) * 1000)
        await self.post(
            f"{path}/replies", {"chunks": reply(self.chance), "pacing": {"cancel_on_new_message": False}}
        )

    async def listen(self, socket, late):
        async for frame in socket:
            if (event := json.loads(frame))["type"] == "reply.chunk":
                late.append(
                    (time.time() - datetime.fromisoformat(event["data"]["due_at"]).timestamp()) * 1000
                )

    async def step(self, rate, seconds, label=""):
        """Turns arrive at random, whether or not earlier ones have been answered. Returns p99 lateness."""
        for measured in (self.late, self.bare, self.contexts):
            measured.clear()
        processes = {name: psutil.Process(p.pid) for name, p in self.api.service.processes.items()}
        for process in processes.values():
            process.cpu_percent()
        await asyncio.gather(*(self.turn(self.chance.uniform(0, seconds)) for _ in range(rate * seconds)))
        cpu = " ".join(f"{name} {process.cpu_percent():.0f}%" for name, process in processes.items())
        while len(self.late) < rate * seconds * CHUNKS:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        p50, p99, bare = *np.percentile(self.late, [50, 99]), np.percentile(self.bare, 99)
        late = f"late p50 {p50:.0f}, p99 {p99:.0f}, max {max(self.late):.0f} ms ({p99 / bare:.0f}x a bare sender's p99)"
        print(
            f"{label}{rate} turns/s: {late}; turn p95 {np.percentile(self.contexts, 95):.0f} ms; {cpu}",
            flush=True,
        )
        return p99

    async def ramp(self, options):
        for rate in options.rates:
            if await self.step(rate, options.seconds) > LIMIT_MS:
                break

    async def beside_an_import(self, options):
        service, rate = self.api.service, options.rates[0]
        lines = [
            {
                "name": "Sam",
                "is_user": not n % 2,
                "send_date": 10**9 + n * 60,
                "mes": f"{sentence(self.chance)} {n}",
            }
            for n in range(options.importing)
        ]
        (service.home / "chat.jsonl").write_bytes(samples.json_lines(lines))
        # Making the file kept the listeners waiting.
        await asyncio.sleep(1)
        await self.step(rate, options.seconds, "before, ")
        importing = asyncio.create_task(
            asyncio.to_thread(service.run, "import", "chat.jsonl", "--character", "big")
        )
        while not importing.done():
            await self.step(rate, options.seconds, "importing, ")
        assert importing.result().returncode == 0, importing.result().stderr
        for _ in range(2):
            await self.step(rate, options.seconds, "embedding, ")
            print("  still waiting:", await asyncio.to_thread(self.api.get, "/api/v1/status"), flush=True)

    async def run(self, options, bare_port):
        async with AsyncExitStack() as stack:
            url, listeners = f"ws://127.0.0.1:{self.api.service.port}/ws/events?character=", []
            wanted = [(f"{url}c{n}", self.late) for n in range(self.sockets)] + [
                (f"ws://127.0.0.1:{bare_port}", self.bare)
            ]
            for address, late in wanted:
                socket = await stack.enter_async_context(
                    connect(
                        address,
                        additional_headers=self.api.headers,
                        proxy=None,
                        ping_interval=None,
                        close_timeout=0,
                    )
                )
                listeners.append(asyncio.create_task(self.listen(socket, late)))
            await asyncio.sleep(3)
            await self.step(5, 4, "warming up, ")
            await (self.beside_an_import if options.importing else self.ramp)(options)
            for listener in listeners:
                listener.cancel()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=int, nargs="+", default=range(5, 200, 5), help="turns a second")
    parser.add_argument("--seconds", type=int, default=20, help="at each rate")
    parser.add_argument("--sockets", type=int, default=500)
    parser.add_argument(
        "--importing", type=int, metavar="MESSAGES", help="stay at the first rate, beside an import"
    )
    options, port = parser.parse_args(), free_port()
    multiprocessing.Process(target=bare_sender, args=(port, 20, 20 * 1800), daemon=True).start()
    until(lambda: accepts(port))
    with fresh_service() as service:
        del service.env["HUMANLIKE_EMBEDDINGS"]
        load = Load(service.start().api(), options.sockets)
        load.fill()
        asyncio.run(load.run(options, port))
        found = load.api.metrics()
        messages = options.sockets * 40 + next(load.turns) * (1 + CHUNKS) + (options.importing or 0)
        indexes = sum(value for name, value in found.items() if name[0] == "process_index_bytes")
        print(f"{megabytes(service):.0f} MB in memory, {indexes / 2**20:.0f} of it indexes")
        print(f"{found['database_bytes',] / messages:.0f} bytes on disk for each of {messages} messages")


if __name__ == "__main__":
    main()
