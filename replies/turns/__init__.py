"""Receiving a user's message: interrupting a reply, and waiting for the user to pause."""
