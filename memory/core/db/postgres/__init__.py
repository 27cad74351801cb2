"""The PostgreSQL backend, whose pool fails fast while the server is down."""
