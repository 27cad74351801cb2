import regex

# Scripts that are written without spaces between words, or nearly so. For use in a character class.
CJK = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"

_HAN = regex.compile(r"\p{Han}")
# One katakana is often part of a face, such as (ツ).
_KANA_OR_HANGUL = regex.compile(r"[\p{Hiragana}\p{Hangul}]|\p{Katakana}(?=[\p{Katakana}ー])")
_LATIN_WORD = regex.compile(r"\p{Latin}+")


def is_chinese(text: str) -> bool:
    """Whether Chinese characters carry the text, as they also can in Japanese.

    One character says about as much as an English word.
    """
    sample = text[:2000]
    return not sample.isascii() and len(_HAN.findall(sample)) > len(_LATIN_WORD.findall(sample))


def takes_chinese_wording(text: str) -> bool:
    """Whether the words that we add to it should be Chinese. Japanese and Korean get English ones."""
    sample = text[:2000]
    # Chinese chat borrows a の now and then, but Japanese needs kana in every clause.
    return is_chinese(sample) and len(_HAN.findall(sample)) > 8 * len(_KANA_OR_HANGUL.findall(sample))
