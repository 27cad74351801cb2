"""Building a chat prompt within a token budget."""
