"""Does the character know its user? Learns from each scenario's history over HTTP, and then sends its probes.

A scenario is a JSON file with `user_name`, `character`, `timezone`, a `history` of {"role", "text", "at"}, `facts` of
{"keyword"}, and `probes` of {"text", "at", "kind", "needs", "forbids"}. A fact is stored if a memory has its keyword.
A probe is sent at its time in a new conversation. It passes if the prompt has a text from each group of `needs`, and
none of `forbids`. preferences.json maps topics to lists of {"preference", "question"}.
"""

import argparse
import json
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from tests.benchmarks.chats import read_sets
from tests.benchmarks.measuring import fresh_service, megabytes
from tests.clients import prompt

BUDGETS = {"en": 1000, "zh": 2000}
PATIENCE = 3600


def language_of(scenario):
    text = "".join(message["text"] for message in scenario["history"])
    return "zh" if sum("\u4e00" <= character <= "\u9fff" for character in text) > len(text) / 4 else "en"


def load(api, name, scenario):
    api.character(name, **scenario["character"], timezone=scenario["timezone"])
    rows = [{"role": row["role"], "text": row["text"], "sent_at": row["at"]} for row in scenario["history"]]
    api.chat("history", name, user_name=scenario["user_name"]).history(rows)


def prompt_for(api, name, user_name, text, at, budget):
    chat = api.chat("probe", name, user_name=user_name)
    context = chat.say(text, sent_at=at, context={"max_tokens": budget})["context"]
    api.delete(chat.path)
    return prompt(context), context["token_count"] / budget


def memories_of(api, name):
    listed = api.get(f"{api.memories(name).path}/interaction-memories?userId=u1&status=ALL&limit=1000")
    return [memory for memory in reversed(listed["memories"]) if memory["type"] != "SUMMARY"]


def score(api, name, scenario, show):
    counts, memories = Counter(), memories_of(api, name)
    for fact in scenario["facts"]:
        is_stored = any(fact["keyword"].lower() in memory["content"].lower() for memory in memories)
        counts.update(facts=1, stored=is_stored)
        show(f"  not stored: {fact}" * (not is_stored))
    for probe in scenario["probes"]:
        budget = BUDGETS[language_of(scenario)]
        text, used = prompt_for(api, name, scenario["user_name"], probe["text"], probe["at"], budget)
        missing = [
            group for group in probe["needs"] if not any(need.lower() in text.lower() for need in group)
        ]
        leaked = [word for word in probe["forbids"] if word.lower() in text.lower()]
        counts.update(probes=1, passed=not (missing or leaked), used=used)
        if missing or leaked:
            show(f"  failed {probe['kind']}: {probe['text']} lacks {missing}, has {leaked}")
    return counts


def share(counts, part, whole):
    return f"{counts[part]}/{counts[whole]} ({counts[part] / counts[whole]:.0%})"


def report(label, counts):
    print(
        f"{label}: probes {share(counts, 'passed', 'probes')}, facts {share(counts, 'stored', 'facts')}, "
        f"{counts['used'] / counts['probes']:.0%} of the budget used"
    )


def as_scenario(chat):
    history = [
        {
            "role": "user" if turn["speaker"] == chat["speakers"][0] else "character",
            "text": turn["text"],
            "at": f"{turn['at']}Z",
        }
        for turn in chat["turns"]
    ]
    return {
        "user_name": chat["speakers"][0],
        "character": {"name": chat["speakers"][1]},
        "timezone": "UTC",
        "history": history,
    }


def planted(scenario, preferences, random):
    """Each is said as a message of its own, somewhere before the last fifth of the history."""
    history = list(scenario["history"])
    for item in preferences:
        place = random.randrange(len(history) * 4 // 5)
        history.insert(place, {"role": "user", "text": item["preference"], "at": history[place]["at"]})
    return scenario | {"history": history}


def score_preferences(api, topics, hosts, rounds, show):
    counts = Counter()
    for number in rounds:
        name, preferences = f"preferences-{number}", [items[number] for items in topics.values()]
        scenario = planted(hosts[number % len(hosts)], preferences, Random(number))
        load(api, name, scenario)
        api.settle(PATIENCE)
        at = (datetime.fromisoformat(scenario["history"][-1]["at"]) + timedelta(2)).isoformat()
        for item in preferences:
            text, _ = prompt_for(api, name, scenario["user_name"], item["question"], at, BUDGETS["en"])
            is_there = item["preference"].rstrip(".") in text
            counts.update(planted=1, found=is_there)
            show(f"  not found: {item}" * (not is_there))
    print(f"preferences: {share(counts, 'found', 'planted')} whole in the prompt")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument(
        "--chats", help="plant the preferences in these (see chats.py), and not in the scenarios"
    )
    parser.add_argument(
        "--rounds", type=int, nargs="*", default=range(10), help="which preference of each topic"
    )
    parser.add_argument("--embeddings", default="", help="as HUMANLIKE_EMBEDDINGS")
    parser.add_argument("--llm", nargs=2, metavar=("URL", "MODEL"), help="a language model to learn with")
    parser.add_argument(
        "--memories", type=Path, help="write every memory here, with its messages, to be labelled"
    )
    parser.add_argument("--verbose", action="store_true", help="print what was missed")
    options = parser.parse_args()
    settings = {"HUMANLIKE_EMBEDDINGS": options.embeddings}
    if options.llm:
        settings |= {"HUMANLIKE_LLM_URL": options.llm[0], "HUMANLIKE_LLM_MODEL": options.llm[1]}
        settings |= {"HUMANLIKE_LLM_READ_AFTER": "0", "HUMANLIKE_LLM_TIMEOUT": "900"}
    files = {
        path: json.loads(path.read_text())
        for folder in options.folders
        for path in sorted(folder.glob("*.json"))
    }
    scenarios = {f"{path.parent.name}-{path.stem}": data for path, data in files.items() if "history" in data}

    def show(line):
        if line and options.verbose:
            print(line)

    with fresh_service(**settings) as service:
        api, totals, stored = service.start().api(), defaultdict(Counter), {}
        for name, scenario in scenarios.items():
            load(api, name, scenario)
        api.settle(PATIENCE)
        messages = sum(len(scenario["history"]) for scenario in scenarios.values())
        for task, spent in api.get("/api/v1/status")["llm"]["tokens"].items():
            print(
                f"{task}, for 100 messages:",
                {kind: round(100 * n / messages, 1) for kind, n in spent.items()},
            )
        for name, scenario in scenarios.items():
            stored[name] = {
                "memories": memories_of(api, name),
                "messages": api.chat("history", name).messages(),
            }
            report(name, counts := score(api, name, scenario, show))
            totals[language_of(scenario)].update(counts)
        for language, counts in totals.items():
            report(f"all {language}", counts)
        hosts = [scenario for scenario in scenarios.values() if language_of(scenario) == "en"]
        if options.chats:
            hosts = [as_scenario(chat) for chat in max(read_sets(options.chats).values(), key=len)]
        for path, topics in files.items():
            if path.name == "preferences.json" and options.rounds:
                score_preferences(api, topics, hosts, options.rounds, show)
        if options.memories:
            options.memories.write_text(json.dumps(stored, ensure_ascii=False))
        print(f"{megabytes(service):.0f} MB")
        assert "Traceback" not in service.output(), service.output()


if __name__ == "__main__":
    main()
