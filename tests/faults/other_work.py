"""What runs beside the bots: automatic replies, imports and erasures. Each goes on until it is told to stop."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx2

from tests.clients import steady
from tests.faults.checker import AUTOMATIC, IMPORT_SIZE

_PATIENCE = 180


def answer(messages):
    """The language model."""
    time.sleep(0.2)
    return "I heard that, and I have thought about it.\n\nHere is a second thought, for good measure."


class OtherWork:
    def __init__(self, bots, stop):
        self.bots, self.seen, self.stop = bots, bots.evidence, stop
        bots.apis[0].character(AUTOMATIC, auto_reply=True, pacing=steady(100, 200))

    def talk_to_the_model(self, ref, chance):
        path = self.bots.path(ref)
        for turn in count():
            said = {
                "message_id": f"m{turn}",
                "text": f"Turn {turn} of {ref}",
                "user_id": ref,
                "context": False,
            }
            self.bots.call("POST", f"{path}/messages", said)
            self.seen.messages[ref].append((said["message_id"], said["text"]))
            if chance.random() < 0.4 and not self.stop.is_set():
                time.sleep(chance.uniform(0, 0.7))  # The next message interrupts the draft, or its chunks.
                continue
            self.seen.awaited.add((ref, said["message_id"]))
            self._wait_for_an_answer(ref, said["message_id"])
            if self.stop.is_set():
                return

    def import_and_erase(self, chance):
        for number in count():
            user = f"imported{number}"
            self._import(user)
            if number % 2:
                self._erase(user, chance)
            else:
                self.seen.kept[user] = None
            if self.stop.is_set() and number:
                return

    def collect(self):
        for users in (self.seen.kept, self.seen.erased):
            for user in users:
                users[user] = self._count(user)

    def _import(self, user):
        with ThreadPoolExecutor(1) as thread:
            importing = thread.submit(self.bots.call, "POST", f"{self._path(user)}/history", _history(user))
            while not importing.done():
                self.seen.counts_while_importing.append(self._count(user))
                time.sleep(0.2)
            importing.result()

    def _erase(self, user, chance):
        """With a reply under way, and then beside an import of theirs."""
        self.bots.call(
            "POST", f"{self._path(user)}/replies", {"chunks": ["One", "Two"], "pacing": steady(0, 300)}
        )
        url = f"{chance.choice(self.bots.apis).service.url}{self._path(user)}-again/history"
        with ThreadPoolExecutor(1) as thread:
            importing = thread.submit(self.bots.http.post, url, json=_history(user))
            time.sleep(chance.uniform(0, 0.5))
            self.bots.call("DELETE", f"/api/v1/users/{user}", may_be_missing=True)
            with suppress(httpx2.TransportError):
                importing.result()
        # The import may have reached its server only after the erasure. Then it is whole.
        self.seen.counts_while_importing.append(self._count(user, "-again"))
        self.seen.erased[user] = None

    def _wait_for_an_answer(self, ref, message_id):
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline and not any(
            (event["conversation_id"], event["data"].get("in_reply_to")) == (ref, message_id)
            and event["data"].get("last")
            for event in self.seen.socket[-3000:]
        ):
            time.sleep(0.3)

    def _path(self, user):
        return self.bots.apis[0].chat(user, "archive").path

    def _count(self, user, suffix=""):
        page = self.bots.call("GET", f"{self._path(user)}{suffix}/messages?limit=1", may_be_missing=True)
        return page.get("total", 0)


def _history(user):
    rows = [{"role": "user", "message_id": str(n), "text": f"Line {n} of {user}"} for n in range(IMPORT_SIZE)]
    return {"user_id": user, "messages": rows}
