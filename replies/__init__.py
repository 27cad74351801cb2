"""The turn, and the replies and events that follow it."""

import memory  # noqa: F401  It installs the import hook for old names.
