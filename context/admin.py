import context.conversations.admin  # noqa: F401
