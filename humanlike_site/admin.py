import humanlike_site.users.admin  # noqa: F401
