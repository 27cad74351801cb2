"""Lets AI agents operate the admin, over HTTP, a websocket or MCP."""
