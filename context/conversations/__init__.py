"""The models of conversations and messages, the conversation's lock, and its meta."""
