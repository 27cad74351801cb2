"""How late chunks reach a websocket, beside a bare asyncio.sleep sender that runs at the same time."""

import argparse
import asyncio
import json
import multiprocessing
import time
from datetime import datetime

import numpy as np
from websockets.asyncio.client import connect

from tests.benchmarks.baseline import bare_sender
from tests.benchmarks.measuring import Stopwatch, fresh_service, megabytes, spread
from tests.service import accepts, free_port, until

CHUNKS = ["I went down to the pier.", "The wind was awful.", "It took my hat.", "How was your day?"]
CONVERSATIONS = 200


def post_replies(api, rate, count):
    watch, start = Stopwatch(api), time.time() + 0.5
    for n in range(count // len(CHUNKS)):
        time.sleep(max(0, start + n * len(CHUNKS) / rate - time.time()))
        watch.post(
            f"{api.chat(f'c{n % CONVERSATIONS}').path}/replies",
            {"chunks": CHUNKS, "pacing": {"cancel_on_new_message": False}},
        )


async def lateness(url, count, headers=None):
    late = []
    async with connect(url, additional_headers=headers, proxy=None) as socket:
        while len(late) < count:
            frame = await asyncio.wait_for(socket.recv(), 30)
            now, event = time.time(), json.loads(frame)
            if event["type"] == "reply.chunk":
                late.append((now - datetime.fromisoformat(event["data"]["due_at"]).timestamp()) * 1000)
    return late


async def listen(api, port, count):
    ours = lateness(f"ws://127.0.0.1:{api.service.port}/ws/events?after=0", count, api.headers)
    return await asyncio.gather(ours, lateness(f"ws://127.0.0.1:{port}", count))


def start_up(service):
    began = time.perf_counter()
    service.start_server()
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=100, help="chunks a second")
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    count, port = options.rate * options.seconds // len(CHUNKS) * len(CHUNKS), free_port()
    with fresh_service(HUMANLIKE_EMBEDDINGS="off") as service:
        first = start_up(service)
        service.crash()
        print(f"ready in {first:.2f} s on the first run, and {start_up(service):.2f} s after")
        if service.postgres:
            service.start_worker()
        api = service.api()
        for n in range(CONVERSATIONS):
            api.chat(f"c{n}", user=f"u{n}").say("How was your day?")
        multiprocessing.Process(target=bare_sender, args=(port, options.rate, count), daemon=True).start()
        until(lambda: accepts(port))
        multiprocessing.Process(target=post_replies, args=(api, options.rate, count), daemon=True).start()
        ours, bare = asyncio.run(listen(api, port, count))
        print(f"humanlike      {spread(ours)}\nasyncio.sleep  {spread(bare)}")
        ratio = np.percentile(ours, 99) / np.percentile(bare, 99)
        print(f"p99 ratio {ratio:.1f}; {sum(ms < 0 for ms in ours)} early; {megabytes(service):.0f} MB")


if __name__ == "__main__":
    main()
