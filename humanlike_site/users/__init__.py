"""Exporting and erasing all that is held on one user."""
