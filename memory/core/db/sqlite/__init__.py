"""The SQLite backend, whose writers take turns, and its write-ahead log."""
