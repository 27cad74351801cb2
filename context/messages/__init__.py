"""Storing, editing, unsending and importing messages."""
