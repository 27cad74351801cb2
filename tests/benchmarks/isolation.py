"""Turns and chunks beside other work, compared with the same server when it has none."""

import argparse
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np

from tests import samples
from tests.benchmarks.measuring import Stopwatch, fresh_service
from tests.benchmarks.texts import reply, sentence
from tests.clients import steady
from tests.stand_ins import language_model

USERS, TURNS_A_SECOND = 10, 4


class Probe:
    """One bot, whose users take turns at a steady rate."""

    def __init__(self, api):
        self.api, self.chance, self.late = api, random.Random(1), []
        self.chats = [api.chat(f"c{n}", user=f"u{n}") for n in range(USERS)]
        for chat in self.chats:
            chat.history([sentence(self.chance) for _ in range(40)])
        api.settle(600)

    def listen(self, socket):
        for frame in socket:
            if (event := json.loads(frame))["type"] == "reply.chunk":
                due = datetime.fromisoformat(event["data"]["due_at"]).timestamp()
                self.late.append((time.time() - due) * 1000)

    def run(self, label, work, idle=None):
        """Takes turns until `work` returns. Gives their p95."""
        watch, turns, health, began = Stopwatch(self.api), [], [], time.monotonic()
        self.late.clear()
        with ThreadPoolExecutor(1) as thread:
            working = thread.submit(work)
            while not working.done():
                chat = self.chats[len(turns) % USERS]
                turns.append(
                    watch.post(f"{chat.path}/messages", {**chat.always, "text": sentence(self.chance)})[1]
                )
                watch.post(f"{chat.path}/replies", {"chunks": reply(self.chance), "pacing": steady(300, 400)})
                health.append(watch.call("GET", "/healthz")[1])
                time.sleep(self.chance.uniform(0.5, 1.5) / TURNS_A_SECOND)
            working.result()
        time.sleep(2)
        p95 = np.percentile(turns, 95)
        print(
            f"{label}, {time.monotonic() - began:.0f} s: turn p95 {p95:.0f} ms ({p95 / (idle or p95):.1f} times idle); "
            f"chunks late p99 {np.percentile(self.late, 99):.0f}, max {max(self.late):.0f} ms; "
            f"/healthz max {max(health):.0f} ms",
            flush=True,
        )
        return p95


def together(api, requests):
    def send(request):
        method, path, content = request
        response = api.service.http.request(method, path, content=content, headers=api.headers, timeout=3600)
        assert response.is_success, response.text

    with ThreadPoolExecutor(len(requests)) as threads:
        list(threads.map(send, requests))


def imports(size):
    chance = random.Random(2)
    lines = [
        {"name": "Sam", "is_user": not n % 2, "send_date": 10**9 + n * 60, "mes": f"{sentence(chance)} {n}"}
        for n in range(size)
    ]
    return [
        ("POST", f"/api/v1/imports?character=big{n}&user=sam", samples.json_lines(lines)) for n in range(6)
    ]


def novels():
    chance = random.Random(3)
    chapters = (f"Chapter {n}\n\n" + "\n\n".join(sentence(chance) for _ in range(400)) for n in range(1, 41))
    text = "\n\n".join(chapters).encode()
    return [("PUT", f"/api/v1/novels/book{n}/manuscript", text) for n in range(4)]


def automatic_replies(api, count):
    api.character("auto", auto_reply=True, pacing=steady(300, 400))
    with api.socket(character="auto") as socket:
        watch = Stopwatch(api)
        for n in range(count):
            watch.post(
                f"{api.chat(f'a{n}', 'auto').path}/messages",
                {"user_id": f"a{n}", "text": "Hi", "context": False},
            )
        while count:
            event = json.loads(socket.recv(120))
            assert event["type"] != "reply.failed", event
            count -= event["type"] == "reply.completed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = ["replies", "imports", "novels"]
    parser.add_argument("--beside", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--messages", type=int, default=10_000, help="in each import")
    options = parser.parse_args()
    files, books = imports(options.messages), novels()
    with language_model() as model:
        model.answers = [lambda messages: time.sleep(20) or "That took some thought."]
        settings = {
            "HUMANLIKE_EMBEDDINGS": "",
            "HUMANLIKE_LLM_TASKS": "replies",
            "HUMANLIKE_LLM_DRAFTS": "100",
        }
        with fresh_service(**model.settings, **settings) as service:
            probe = Probe(api := service.start().api())
            with api.socket(character="mira") as socket:
                threading.Thread(target=probe.listen, args=[socket], daemon=True).start()
                probe.run("warming up", lambda: time.sleep(5))
                idle = probe.run("idle", lambda: time.sleep(25))
                if "replies" in options.beside:
                    probe.run("100 automatic replies", lambda: automatic_replies(api, 100), idle)
                if "imports" in options.beside:
                    probe.run("six imports", lambda: together(api, files), idle)
                    exports = [("GET", "/api/v1/users/sam/export", b"")] * 2
                    probe.run("learning from them, and two exports", lambda: together(api, exports), idle)
                if "novels" in options.beside:
                    probe.run("four manuscripts", lambda: together(api, books), idle)
            assert "Traceback" not in service.output() + service.output("worker")


if __name__ == "__main__":
    main()
