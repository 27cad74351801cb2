"""The Django project, and the features that span the other apps."""

import memory  # noqa: F401  It installs the import hook for old names.
