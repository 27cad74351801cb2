"""Pacing options, and the delay before each chunk."""
