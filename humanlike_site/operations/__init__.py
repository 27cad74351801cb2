"""Running an installation: set-up, status, the sweeper, pruning, backups and monitoring."""
