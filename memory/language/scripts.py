import regex

# Scripts that are written without spaces between words, or nearly so. For use in a character class.
CJK = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"

_HAN = regex.compile(r"\p{Han}")
_LATIN_WORD = regex.compile(r"\p{Latin}+")


def is_chinese(text: str) -> bool:
    """Whether Chinese carries the text. One character says about as much as an English word."""
    sample = text[:2000]
    return not sample.isascii() and len(_HAN.findall(sample)) > len(_LATIN_WORD.findall(sample))
