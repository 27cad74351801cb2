"""The admin pages of chat users."""
