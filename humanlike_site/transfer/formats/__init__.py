"""Reading and writing each file format, with no database."""
