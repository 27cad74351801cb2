"""Replies that the language model writes."""
