"""Run by recall.py in mem0's own venv: chats on stdin, and each question's ids and time on stdout."""

import json
import os
import sys
import tempfile
import time

with tempfile.TemporaryDirectory() as home:
    os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False", MEM0_DIR=home)
    from mem0 import Memory

    memory = Memory.from_config(
        {
            "embedder": {
                "provider": "huggingface",
                "config": {"model": "sentence-transformers/all-MiniLM-L6-v2"},
            },
            "vector_store": {
                "provider": "qdrant",
                "config": {"path": f"{home}/qdrant", "embedding_model_dims": 384},
            },
            # Never called, since nothing is inferred.
            "llm": {
                "provider": "openai",
                "config": {"api_key": "none", "openai_base_url": "http://127.0.0.1:9"},
            },
            "history_db_path": f"{home}/history.db",
        }
    )
    chats, answers = json.load(sys.stdin), []
    for user, chat in enumerate(chats):
        for turn in chat["turns"]:
            memory.add(
                f"{turn['speaker']}: {turn['text']}",
                user_id=str(user),
                metadata={"turn": turn["id"]},
                infer=False,
            )
    for user, chat in enumerate(chats):
        for question in chat["questions"]:
            began = time.perf_counter()
            results = memory.search(question, top_k=10, filters={"user_id": str(user)})["results"]
            answers.append(
                ([result["metadata"]["turn"] for result in results], (time.perf_counter() - began) * 1000)
            )
    print(json.dumps(answers))
