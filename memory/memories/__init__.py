"""Memories: their routes, admin, search, lorebook keys and extracted facts."""
