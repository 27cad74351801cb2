"""The event log, and the websocket and long poll that read it."""
