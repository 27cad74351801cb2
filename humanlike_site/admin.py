import humanlike_site.controller.admin
import humanlike_site.exporting.admin
import humanlike_site.importing.admin
import humanlike_site.users.admin  # noqa: F401
