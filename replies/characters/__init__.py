"""The routes of characters, which include their pacing."""
