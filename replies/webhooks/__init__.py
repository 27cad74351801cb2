"""Sending events to users' URLs."""
