from enum import StrEnum


class Section(StrEnum):
    """The parts of a prompt that hold what is recalled, in the order that it shows them."""

    PINNED = "pinned"
    LORE = "lore"
    PROFILE = "profile"
    CURRENT = "current"
    RELEVANT = "relevant"
    SUMMARY = "summary"
