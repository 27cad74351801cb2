"""A data folder holds one folder for each set, and in it one JSON file for each chat:

{"speakers": [user, character], "turns": [{"id", "at", "speaker", "text"}], "questions": [{"question", "evidence"}]}
"""

import json
from pathlib import Path


def read_sets(folder):
    sets = {}
    for file in sorted(Path(folder).rglob("*.json")):
        sets.setdefault(file.parent.name, []).append(json.loads(file.read_text(encoding="utf-8")))
    return sets


def load(api, ref, data):
    user, character = data["speakers"]
    api.character(ref, name=character)
    rows = [
        {
            "message_id": turn["id"],
            "role": "user" if turn["speaker"] == user else "character",
            "text": turn["text"],
            "sent_at": f"{turn['at']}Z",
        }
        for turn in data["turns"]
    ]
    chat = api.chat(character=ref)
    chat.history(rows, user_name=user)
    return chat


def answerable(data):
    ids = {turn["id"] for turn in data["turns"]}
    return [(q["question"], evidence) for q in data["questions"] if (evidence := set(q["evidence"]) & ids)]
