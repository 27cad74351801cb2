"""Between uvicorn and Django: the WSGI bridge, and limits on bodies and connections."""
