"""Writing, scheduling and restoring backups."""
