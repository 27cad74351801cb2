"""Learning facts from what users say."""
