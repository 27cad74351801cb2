import memory.access.admin
import memory.characters.admin  # noqa: F401
