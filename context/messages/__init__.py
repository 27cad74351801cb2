"""Storing, removing and importing messages."""
