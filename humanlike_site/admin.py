import humanlike_site.controller.admin
import humanlike_site.users.admin  # noqa: F401
