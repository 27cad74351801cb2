"""Fitting text into a token budget, and summaries that need no model."""
