"""Users and their bot, which repeats any call that fails, as a real one would."""

import json
import random
import threading
import time
from contextlib import suppress
from datetime import datetime
from functools import partial

import httpx2
from websockets.exceptions import WebSocketException

from tests.clients import steady
from tests.faults.checker import AUTOMATIC, FOLLOWED


class Bots:
    def __init__(self, apis, evidence):
        self.apis, self.evidence = apis, evidence
        self.http = httpx2.Client(headers=apis[0].headers, timeout=20, trust_env=False)
        self.done, self.connections = threading.Event(), {}

    def path(self, ref):
        if ref.startswith("a"):
            return self.apis[0].chat(ref, AUTOMATIC).path
        return self.apis[0].chat(ref, FOLLOWED if int(ref[1:]) % 3 == 0 else "other").path

    def call(self, method, path, body=None, failed=lambda: None, may_be_missing=False):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            with suppress(httpx2.TransportError):
                response = self.http.request(method, random.choice(self.apis).service.url + path, json=body)
                if "retry-after" not in response.headers:
                    assert response.is_success or (may_be_missing and response.status_code == 404), (
                        path,
                        response.text,
                    )
                    return response.json() if response.content else None
            failed()
            time.sleep(0.2)
        raise TimeoutError(path)

    def converse(self, ref, turns, chance):
        path, seen = self.path(ref), self.evidence
        for turn in range(turns):
            said = {"message_id": f"m{turn}", "text": f"Turn {turn} of {ref}"}
            heard = self.call("POST", f"{path}/messages", said | {"user_id": ref, "context": turn % 4 == 0})
            seen.messages[ref].append((said["message_id"], said["text"]))
            seen.receipts |= {reply: seen.receipts.get(reply) for reply in heard["cancelled_replies"]}
            reply = f"{ref}-r{turn}"
            seen.replies[reply] = [f"Chunk {n} of {reply}" for n in range(chance.randint(1, 4))]
            seen.answered[reply] = said["message_id"]
            pacing = steady(chance.choice([0, 100, 400]), chance.choice([0, 50, 300, 1100]))
            body = {
                "reply_id": reply,
                "chunks": seen.replies[reply],
                "in_reply_to": said["message_id"],
                "pacing": pacing,
            }
            chunks = self.call("POST", f"{path}/replies", body)["chunks"]
            if turn == turns - 1 or chance.random() < 0.5:
                _sleep_until(chunks[-1]["due_at"], 0.1)
                while self.call("GET", f"{path}/replies/{reply}")["state"] == "scheduled":
                    time.sleep(0.3)
                continue
            # Just as a chunk goes out, which is when a missing lock would show.
            _sleep_until(chance.choice(chunks)["due_at"], chance.uniform(-0.03, 0.03))
            if chance.random() < 0.5:
                receipt = self.call("POST", f"{path}/cancel", failed=partial(seen.unconfirmed.add, reply))
                seen.receipts |= dict.fromkeys(receipt["cancelled_replies"], receipt["seq"])

    def listen(self, as_consumer):
        events = self.evidence.consumer if as_consumer else self.evidence.socket
        while not self.done.is_set():
            own_cursor = {"after": events[-1]["seq"] if events else 0}
            query = {"after": 0, "consumer": "bot", "character": FOLLOWED} if as_consumer else own_cursor
            with (
                suppress(OSError, WebSocketException, EOFError),
                random.choice(self.apis).socket(**query) as socket,
            ):
                self.connections[as_consumer] = socket
                while not self.done.is_set():
                    with suppress(TimeoutError):
                        events.append(json.loads(socket.recv(0.5)))
                        if as_consumer:
                            socket.send(json.dumps({"ack": events[-1]["seq"]}))
            time.sleep(0.2)


def _sleep_until(moment, offset):
    time.sleep(max(0, datetime.fromisoformat(moment).timestamp() + offset - time.time()))
