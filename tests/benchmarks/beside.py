"""A turn and its reply, beside another installation of Humanlike, on copies of one data folder.

The other installation writes that folder, so give an earlier release. The two take turns, in short rounds.
"""

import argparse
import itertools
import shutil
from collections import defaultdict
from contextlib import ExitStack

import numpy as np
import psutil

from tests.benchmarks.chats import answerable, read_sets
from tests.benchmarks.measuring import Stopwatch, fresh_service, spread
from tests.benchmarks.turn import fill

ROUND = 10
REPLY = {"chunks": ["I see.", "Tell me more.", "What then?"], "pacing": {"preset": "instant"}}


def cpu_seconds(service):
    return sum(psutil.Process(service.processes["serve"].pid).cpu_times()[:2])


def run_round(service, texts, times):
    """Turns follow each other with no pause, so they meet the background work of those before."""
    api, began = service.api(), cpu_seconds(service)
    watch, path = Stopwatch(api), api.chat().path
    for text in texts:
        times["turn"].append(watch.post(f"{path}/messages", {"user_id": "u1", "text": text})[1])
    for _ in texts:
        times["reply"].append(watch.post(f"{path}/replies", REPLY)[1])
    api.settle()
    times["CPU for both"].append((cpu_seconds(service) - began) * 1000 / len(texts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="see chats.py")
    parser.add_argument("other", help="the other installation's `humanlike` command")
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=60)
    options = parser.parse_args()
    chats = max(read_sets(options.data).values(), key=len)
    texts = [turn["text"] for data in chats for turn in data["turns"]]
    questions = [question for data in chats for question, _ in answerable(data)]
    said = itertools.cycle(itertools.chain.from_iterable(zip(questions, texts[::3], strict=False)))
    settings = {"embedded": True, "HUMANLIKE_EMBEDDINGS": ""}
    with ExitStack() as stack:
        other = stack.enter_context(fresh_service(command=[options.other], **settings))
        this = stack.enter_context(fresh_service(**settings))
        fill(other.start().api().chat(), itertools.cycle(texts), options.messages)
        other.api().settle(3600)
        other.crash()
        shutil.copytree(other.home, this.home, dirs_exist_ok=True)
        times = {service: defaultdict(list) for service in (other, this)}
        for service in times:
            service.start().api().settle()
            run_round(service, texts[:ROUND], defaultdict(list))
        for number in range(options.rounds):
            batch = list(itertools.islice(said, ROUND))
            for service in (other, this) if number % 2 else (this, other):
                run_round(service, batch, times[service])
    for name, ours in times[this].items():
        theirs = times[other][name]
        p50, p95 = np.percentile(ours, [50, 95]) / np.percentile(theirs, [50, 95])
        print(f"{name}\n    this   {spread(ours)}\n    other  {spread(theirs)}")
        print(f"    this over other: {p50:.2f} at p50, {p95:.2f} at p95")


if __name__ == "__main__":
    main()
