"""Cutting a reply into chunks."""
