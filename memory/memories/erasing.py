"""Erases memories for good, with their history, in short transactions."""

from django.db.models import QuerySet

from memory.characters.models import Character
from memory.core.db.steps import erase_in_steps
from memory.memories.models import Memory
from memory.search.documents import remove_documents
from memory.search.models import Document
from memory.search.scopes import lock_memories


def erase_memories(character: Character, memories: QuerySet[Memory]) -> None:
    def erase(ids: list[int]) -> None:
        lock_memories(character)
        remove_documents(Document.objects.filter(memory__in=ids))

    erase_in_steps(memories, erase, 25)
