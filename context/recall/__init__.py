"""Searching what a character may know in one conversation."""
