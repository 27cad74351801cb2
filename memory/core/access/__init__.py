"""Workspaces, API keys, rights and rate limits, and the admin classes that obey them."""
