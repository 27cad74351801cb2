"""Bots for chat platforms, and the client of the public API that they use."""
