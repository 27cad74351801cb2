"""Rules that hide text from models."""
