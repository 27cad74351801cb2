"""A character as a card, and its memories as a table."""
