"""The record of every change to a memory or a relationship."""
