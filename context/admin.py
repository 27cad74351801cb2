import context.novels.admin  # noqa: F401
