"""English and Chinese text: words, sentences, dates, names and token counts."""
