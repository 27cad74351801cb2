"""The search engine: documents, indexes, ranking, and the rule of who may know what."""
