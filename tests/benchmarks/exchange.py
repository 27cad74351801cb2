"""The server's CPU for an exchange, in trivial POSTs: a message, its context, three chunks, and learning from them.

The default model is on. Texts seldom repeat, so a cache cannot answer for them.
"""

import argparse
import json
import random
import time
from itertools import cycle, islice
from statistics import median

import psutil

from memory.language.sentences import sentences
from tests.benchmarks.chats import read_sets
from tests.benchmarks.measuring import Stopwatch, fresh_service
from tests.benchmarks.texts import reply, sentence
from tests.clients import steady


def cpu_seconds(service):
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in service.processes.values())


def made_up_lines():
    """A message of about twelve words, and three chunks of about seven."""
    chance = random.Random(1)
    while True:
        yield sentence(chance), reply(chance)


def real_lines(folder):
    """Each turn of one speaker, with three sentences of the other's."""
    turns = [turn["text"] for chat in max(read_sets(folder).values(), key=len) for turn in chat["turns"]]
    said = iter(dict.fromkeys(line.strip() for text in turns[1::2] for line in sentences(text)))
    return zip(dict.fromkeys(turns[::2]), zip(said, said, said, strict=False), strict=False)


def run_exchanges(api, chats, lines):
    watch = Stopwatch(api)
    with api.socket() as socket:
        for chat, (text, chunks) in zip(chats, lines, strict=False):
            watch.post(f"{chat.path}/messages", {**chat.always, "text": text})
            watch.post(f"{chat.path}/replies", {"chunks": chunks, "pacing": steady(20, 20)})
            while json.loads(socket.recv(60))["type"] != "reply.completed":
                pass
    time.sleep(1.5)  # The sweeper's round, so that few status requests are counted.
    api.settle()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", help="take the texts from these real chats (see chats.py)")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--exchanges", type=int, default=100, help="in each round")
    parser.add_argument("--users", type=int, default=10)
    options = parser.parse_args()
    lines, ratios = real_lines(options.chats) if options.chats else made_up_lines(), []
    with fresh_service(HUMANLIKE_EMBEDDINGS="") as service:
        api = service.start().api()
        chats = [api.chat(f"c{n}", user=f"u{n}") for n in range(options.users)]
        for chat in chats:
            past = [(text, " ".join(chunks)) for text, chunks in islice(lines, 20)]
            chat.history(
                [{"role": r, "text": t} for p in past for r, t in zip(("user", "character"), p, strict=True)]
            )
        api.settle(600)
        run_exchanges(api, cycle(chats), islice(lines, 20))
        for _ in range(options.rounds):
            began = cpu_seconds(service)
            run_exchanges(api, cycle(chats), islice(lines, options.exchanges))
            between, watch = cpu_seconds(service), Stopwatch(api)
            for _ in range(1000):
                watch.post("/api/v1/replies/preview", {"text": "Hi."})
            exchange, trivial = (between - began) / options.exchanges * 1000, cpu_seconds(service) - between
            ratios.append(exchange / trivial)
            print(f"exchange {exchange:.1f} ms, trivial POST {trivial:.2f} ms: {ratios[-1]:.1f}", flush=True)
        print(f"An exchange costs {median(ratios):.1f} trivial POSTs (the median of the rounds).")


if __name__ == "__main__":
    main()
