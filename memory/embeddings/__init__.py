"""The embedding model, local or remote."""
