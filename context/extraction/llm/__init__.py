"""Facts and summary sentences that the language model picks out."""
