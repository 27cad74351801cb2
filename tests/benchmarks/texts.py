"""Short made-up messages and replies, of which there are too many for a cache to hold."""

CHUNKS = 3
WORDS = """
    cat sister exam garden train concert doctor recipe holiday neighbour bicycle novel storm market kettle
    ferry lecture museum wedding laptop dentist harbour guitar bakery river tent cinema ladder parcel coat
""".split()


def sentence(chance):
    """One in eight states a fact."""
    a, b, c = chance.sample(WORDS, 3)
    forms = [
        f"The {a} was better than the {b}, after all that fuss about the {c}.",
        f"What about the {a} and the {b}?",
    ]
    return chance.choice(
        [*forms, *forms, *forms, f"My {a} made me late for the {b} again.", f"I love the {c}."]
    )


def reply(chance):
    a, b, c, d, e, f = chance.sample(WORDS, 6)
    return [f"I saw a {a} by the {b}.", f"The {c} beat the {d}.", f"How was the {e}, and the {f}?"]
