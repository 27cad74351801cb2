"""The models of characters, users and scenes."""
