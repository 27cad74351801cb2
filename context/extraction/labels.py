"""The kinds of statement that the classifier tells apart. `examples/` has some dozens of each."""

from memory.memories.models import Memory

# A user's statements that are worth a memory, each with that memory's type.
TYPES = {
    "name": "NAME",
    "age": "BIRTHDAY",
    "home": "HOME",
    "origin": "HOME",
    "work": "WORK",
    "partner": "FAMILY",
    "people": "FAMILY",
    "pet": "PET",
    "health": "HEALTH",
    "like": "PREFERENCE",
    "dislike": "PREFERENCE",
    "habit": "HABIT",
    "other": "GENERAL",
    "plan": "PLAN",
    "event": "EVENT",
    "feeling": "FEELING",
    "request": "REQUEST",
    "moved": "HOME",
    "new_job": "WORK",
    "left_job": "WORK",
    "breakup": "FAMILY",
    "death": "FAMILY",
    "stopped": "HABIT",
    "correction": "GENERAL",
}
# Those that can end an earlier fact.
NEWS = frozenset({"moved", "new_job", "left_job", "breakup", "death", "stopped", "correction"})
_IMPORTANT = {"NAME", "BIRTHDAY", "HOME", "WORK", "FAMILY", "PET", "HEALTH", "PROMISE", "REQUEST"}


def importance_of(memory_type: str) -> str:
    if memory_type == "FEELING":
        return Memory.Importance.TEMPORARY
    return Memory.Importance.IMPORTANT if memory_type in _IMPORTANT else Memory.Importance.NORMAL


def label_of(memory_type: str) -> str:
    """The plainest label that gives this type."""
    if memory_type == "FAMILY":
        return "people"
    return next((label for label, given in TYPES.items() if given == memory_type), "plan")
