"""Undoing a recorded change, from the API or the admin's list of changes."""
