"""Keeps released Python names importable after they move."""
