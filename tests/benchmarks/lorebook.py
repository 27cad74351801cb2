"""A large lorebook beside as many plain memories, in the server's CPU time: the import, and then turns."""

import argparse
import random
from statistics import median

import psutil

from tests.benchmarks.measuring import Stopwatch, fresh_service

SYLLABLES = "ka lo mi ra then dor vel un sha qui bar est".split()
CHARACTERS = "青白玄朱龙虎山河城宫剑阁云海星月"


def make_entries(count):
    """Each has an English and a Chinese key, and a text that uses both."""
    dice, entries = random.Random(0), {}
    while len(entries) < count:
        name, chinese = "".join(dice.choices(SYLLABLES, k=5)).title(), "".join(dice.choices(CHARACTERS, k=5))
        text = (
            f"{name} ({chinese}) is a town of {dice.randrange(9000)} people, with a market and an old bridge."
        )
        entries.setdefault(
            name, {"uid": len(entries), "key": [name, chinese], "keysecondary": [], "content": text}
        )
    return list(entries.values())


def cpu_ms(service, work):
    server = psutil.Process(service.processes["serve"].pid)
    before = sum(server.cpu_times()[:2])
    work()
    return (sum(server.cpu_times()[:2]) - before) * 1000


def measure(file, entries, turns):
    """The milliseconds of the import, of the first turn after a restart, and of a later turn."""
    with fresh_service(embedded=True) as service:
        service.http.timeout = 600
        api = service.start().api()
        api.character(extract_memories=False)
        imported = cpu_ms(service, lambda: api.upload(file, 201, character="mira"))
        service.crash()
        watch = Stopwatch(service.start().api())
        # Loads the code of a turn, which would otherwise hide the cost of the memories.
        api.character("other", extract_memories=False)
        api.chat(character="other").say("Have you been to the old bridge?")

        def ask_about(chosen):
            for entry in chosen:
                body = {"user_id": "u1", "text": f"Have you ever been to {entry['key'][0]}?"}
                items = watch.post(f"{api.chat().path}/messages", body)[0]["context"]["items"]
                assert "entries" not in file or entry["content"] in [item["text"] for item in items]

        first = cpu_ms(service, lambda: ask_about(entries[:1]))
        later = cpu_ms(service, lambda: ask_about(entries[1 : turns + 1])) / turns
        return imported, first, later


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=5000)
    parser.add_argument("--turns", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    entries = make_entries(options.entries)
    files = {
        "plain": [{"content": entry["content"]} for entry in entries],
        "lorebook": {"entries": {str(entry["uid"]): entry for entry in entries}},
    }
    rounds = {name: [] for name in files}
    for _ in range(options.rounds):
        for name, file in files.items():
            rounds[name].append(measure(file, entries, options.turns))
    print(f"{options.entries:,} entries. The server's CPU time, as the median of {options.rounds} rounds:")
    for place, step in enumerate(("import", "first turn after a restart", "later turn")):
        plain, lorebook = (median(costs[place] for costs in rounds[name]) for name in files)
        print(
            f"    {step:27} plain {plain:7.1f} ms  lorebook {lorebook:7.1f} ms  ratio {lorebook / plain:.2f}"
        )


if __name__ == "__main__":
    main()
