import memory.access.admin
import memory.characters.admin
import memory.memories.admin
import memory.redaction.admin
import memory.relationships.admin  # noqa: F401
