"""Splitting a manuscript into chapters, and storing them."""
