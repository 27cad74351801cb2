"""The four tools for authors: build, search, compress and relevance."""
