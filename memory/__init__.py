"""Characters and what they remember, with the library that the other apps share."""

from memory.compat.importer import install

install()
