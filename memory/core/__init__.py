"""What every app shares. It knows nothing of characters or memories."""
