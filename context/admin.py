import context.conversations.admin
import context.novels.admin  # noqa: F401
