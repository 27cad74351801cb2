"""Files in and out: cards, lorebooks, chats and tables of memories."""
