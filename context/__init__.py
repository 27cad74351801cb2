"""Conversations and novels, and the prompts that are built from them."""

import memory  # noqa: F401  It installs the import hook for old names.
