"""Novels, with their chapters, story elements and links."""
