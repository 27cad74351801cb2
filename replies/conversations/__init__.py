"""The routes of conversations and their messages."""
