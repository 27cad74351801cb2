"""Scheduling, sending and cancelling a reply's chunks."""
