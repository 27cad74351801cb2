"""One module for each `humanlike` command."""
