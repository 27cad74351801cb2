"""How one character sees another."""
