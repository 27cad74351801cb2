from memory.access.models import ApiKey, Workspace
from memory.characters.models import Character, Person, Scene
from memory.search.models import Document, Scope, Tombstone

__all__ = ["ApiKey", "Character", "Document", "Person", "Scene", "Scope", "Tombstone", "Workspace"]
