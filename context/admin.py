import context.messages.admin
import context.novels.admin  # noqa: F401
