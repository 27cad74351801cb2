"""A bot's view of the API, the same in process and over a real socket."""

import json
from urllib.parse import quote

from django.test import Client


class Api:
    def __init__(self, key):
        self.key = key
        self.headers = {"Authorization": f"Bearer {key}"}

    def raw(self, method, path, content=b"", content_type="application/json"):
        return Client().generic(method, path, content, content_type, headers=self.headers)

    def call(self, method, path, body=None, expect=None):
        response = self.raw(method, path, b"" if body is None else json.dumps(body).encode())
        assert response.status_code == expect if expect else response.status_code < 300, response.content
        return json.loads(response.content) if response.content else None

    def get(self, path, expect=None):
        return self.call("GET", path, None, expect)

    def post(self, path, body=None, expect=None):
        return self.call("POST", path, body, expect)

    def put(self, path, body=None, expect=None):
        return self.call("PUT", path, body, expect)

    def patch(self, path, body=None, expect=None):
        return self.call("PATCH", path, body, expect)

    def delete(self, path, expect=None):
        return self.call("DELETE", path, None, expect)

    def character(self, ref="mira", **settings):
        return self.put(f"/api/v1/characters/{quote(ref)}", settings)

    def chat(self, ref="c1", character="mira", user="u1", **always):
        return Chat(self, ref, character, {"user_id": user, **always})


class Chat:
    def __init__(self, api, ref, character, always):
        self.api, self.ref, self.always = api, ref, always
        self.path = f"/api/v1/characters/{quote(character)}/conversations/{quote(ref)}"

    def say(self, text, expect=None, **fields):
        return self.api.post(f"{self.path}/messages", {**self.always, "text": text, **fields}, expect)

    def reply(self, content, expect=None, **fields):
        key = "text" if isinstance(content, str) else "chunks"
        return self.api.post(f"{self.path}/replies", {key: content, **fields}, expect)

    def history(self, messages, expect=None, **fields):
        rows = [{"role": "user", "text": row} if isinstance(row, str) else row for row in messages]
        return self.api.post(f"{self.path}/history", {**self.always, "messages": rows, **fields}, expect)

    def recall(self, query, **fields):
        return self.api.post(f"{self.path}/recall", {"query": query, **fields})["results"]

    def recalled(self, query, **fields):
        return [result["text"] for result in self.recall(query, **fields)]

    def context(self, **fields):
        return self.api.post(f"{self.path}/context", fields)

    def messages(self):
        return self.api.get(f"{self.path}/messages?limit=1000")["messages"]

    def texts(self):
        return [message["text"] for message in self.messages()]

    def state_of(self, reply):
        return self.api.get(f"{self.path}/replies/{reply['id']}")["state"]


def prompt(context):
    return "\n".join(message["content"] for message in context["messages"])


def steady(first=1000, gap=1000, **more):
    """Pacing with exact delays."""
    bounds = dict.fromkeys(["min_delay_ms", "max_delay_ms", "max_total_delay_ms"], first)
    return {**bounds, "inter_chunk_delay_ms": gap, "jitter_pct": 0, **more}
