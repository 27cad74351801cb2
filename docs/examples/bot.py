"""Chat with a character in the terminal: python docs/examples/bot.py KEY

Type a message and watch the reply arrive. Type another before it ends, and the rest is never sent.
"""

import argparse
import json
import sys
import threading
import uuid
from typing import Any
from urllib.parse import quote

import httpx2
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect


def write_reply(context: dict[str, Any]) -> str:
    """Call your model here: context["messages"] goes unchanged into any chat-completions API."""
    recalled = [item["text"] for item in context["items"]]
    opening = f"That brings something back: “{recalled[0]}”" if recalled else "That is news to me."
    return (
        f"{opening} I have no language model, so this is all I can say. But I type it as a person would. "
        "One thought at a time, with a pause before each. Write again now, and I will stop."
    )


def show_events(socket: ClientConnection, conversation: str) -> None:
    try:
        for frame in socket:
            event = json.loads(frame)
            if event["conversation_id"] != conversation:
                continue
            if event["type"] == "reply.chunk":
                print(f"{event['character_id']}: {event['data']['text']}", flush=True)
            else:
                print(f"  ({event['type']})", flush=True)
    except ConnectionClosed:
        print("The server has gone.", flush=True)


def post(http: httpx2.Client, path: str, body: dict[str, Any]) -> Any:
    response = http.post(path, json=body)
    if response.is_error:
        sys.exit(response.json()["message"])
    return response.json()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--character", default="mira")
    options = parser.parse_args()
    headers, conversation = {"Authorization": f"Bearer {options.key}"}, f"terminal-{uuid.uuid4().hex[:8]}"
    here = f"/api/v1/characters/{quote(options.character)}/conversations/{conversation}"
    events = f"ws{options.url.removeprefix('http')}/ws/events?character={quote(options.character)}"

    with httpx2.Client(base_url=options.url, headers=headers) as http:
        post(http, "/api/v1/replies/preview", {"text": "Is the key right?"})
        with connect(events, additional_headers=headers) as socket:
            threading.Thread(target=show_events, args=(socket, conversation), daemon=True).start()
            print("Try: How is my cat?", flush=True)
            for line in filter(str.strip, sys.stdin):
                turn = post(http, f"{here}/messages", {"user_id": "u1", "text": line.strip()})
                tokens, number = turn["context"]["token_count"], turn["meta"].get("sdk.session.turn_index")
                print(f"  (turn {number}, with a context of {tokens} tokens)", flush=True)
                reply = {"text": write_reply(turn["context"]), "in_reply_to": turn["message"]["id"]}
                post(http, f"{here}/replies", reply)


if __name__ == "__main__":
    try:
        main()
    except httpx2.ConnectError:
        sys.exit("No server answers there. Start one with 'make run', or give --url.")
    except KeyboardInterrupt:
        print()
