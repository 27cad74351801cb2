"""Recall@10 and its speed over HTTP, and optionally mem0's in the same run."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.benchmarks.chats import answerable, load, read_sets
from tests.benchmarks.measuring import Stopwatch, fresh_service, megabytes, spread


def report(label, chats, answers):
    """`answers` has, for each question, the ids found and the milliseconds taken."""
    wanted = [evidence for data in chats for _, evidence in answerable(data)]
    shares = np.array(
        [len(evidence & set(ids)) / len(evidence) for evidence, (ids, _) in zip(wanted, answers, strict=True)]
    )
    several = shares[[len(evidence) > 1 for evidence in wanted]]
    print(
        f"{label}: recall@10 {shares.mean():.1%} of {len(shares)}; "
        f"{several.mean():.1%} of {len(several)} that need several turns"
    )
    print(f"    {spread(times := [ms for _, ms in answers])}")
    return np.median(times)


def ours(api, name, chats):
    loaded = [load(api, f"{name}-{number}", data) for number, data in enumerate(chats)]
    api.settle(3600)
    watch = Stopwatch(api)
    for chat, data in zip(loaded, chats, strict=True):
        for question, _ in answerable(data):
            answer, ms = watch.post(f"{chat.path}/recall", {"query": question, "kinds": ["message"]})
            yield [result["id"] for result in answer["results"]], ms


def theirs(python, chats):
    work = [
        {"turns": data["turns"], "questions": [question for question, _ in answerable(data)]}
        for data in chats
    ]
    script = Path(__file__).with_name("mem0_side.py")
    done = subprocess.run(
        [python, "-P", script], input=json.dumps(work), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="see chats.py")
    parser.add_argument("--embeddings", default="", help="as HUMANLIKE_EMBEDDINGS")
    parser.add_argument(
        "--mem0", metavar="PYTHON", help="the Python of a venv with mem0ai and sentence-transformers"
    )
    options = parser.parse_args()
    if not (sets := read_sets(options.data)):
        sys.exit(f"There are no chats in {options.data}.")
    with fresh_service(HUMANLIKE_EMBEDDINGS=options.embeddings) as service:
        api = service.start().api()
        for name, chats in sets.items():
            p50 = report(f"{name}, humanlike", chats, list(ours(api, name, chats)))
            if options.mem0:
                their_p50 = report(f"{name}, mem0", chats, theirs(options.mem0, chats))
                print(f"    mem0's p50 is {their_p50 / p50:.1f} times ours")
        print(f"{megabytes(service):.0f} MB")


if __name__ == "__main__":
    main()
