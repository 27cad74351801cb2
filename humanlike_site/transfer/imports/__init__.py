"""Storing what a file holds, all or nothing."""
