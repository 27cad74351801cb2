"""The admin pages of conversations."""
