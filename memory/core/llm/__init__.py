"""The client of the optional language model."""
