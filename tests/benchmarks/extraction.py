"""Runs extraction on every turn of some chats. Prints its coverage, and a seeded sample to be labelled."""

import argparse
import os
from collections import Counter
from datetime import datetime
from random import Random

import django

from tests.benchmarks.chats import read_sets


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="see chats.py")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from context.extraction.statements import facts_in

    found = []
    for name, chats in read_sets(options.data).items():
        turns = cited = fruitful = fruitful_and_cited = 0
        for data in chats:
            evidence = {ref for question in data["questions"] for ref in question["evidence"]}
            for turn in data["turns"]:
                facts = facts_in(turn["text"], datetime.fromisoformat(turn["at"]).date())
                found += [(turn["at"][:10], fact) for fact in facts]
                turns, cited = turns + 1, cited + (turn["id"] in evidence)
                fruitful += bool(facts)
                fruitful_and_cited += bool(facts) and turn["id"] in evidence
        print(
            f"{name}: facts in {fruitful} of {turns} turns, "
            f"and in {fruitful_and_cited} of the {cited} that answer a question"
        )
    print(len(found), dict(Counter(fact.type for _, fact in found)))
    for number, (day, fact) in enumerate(Random(options.seed).sample(found, min(100, len(found))), 1):
        print(f"{number:3} {day} {fact.type:10} {fact.wording}")


if __name__ == "__main__":
    main()
