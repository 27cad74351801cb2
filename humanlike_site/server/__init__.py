"""Between uvicorn and Django: the handler, its lanes, and limits on bodies and connections."""
