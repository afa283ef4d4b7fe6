"""Scripts that put no spaces between words, and how text in them is cut up. Saved routers depend on these rules.

Each constant is the inside of a regular expression's character class.
"""

import operator
import re

#: Thai, Lao, Tibetan, Myanmar and Khmer, where a character is one sound.
UNSPACED_LETTERS = r"\u0e01-\u0e4e\u0e81-\u0ece\u0f40-\u0fbc\u1000-\u103f\u1050-\u108f\u1780-\u17d3"
#: Chinese, Japanese and Korean, where a character is a syllable. Korean has spaces, but joins endings to its words.
UNSPACED_SYLLABLES = (
    r"\u3005\u3007\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
UNSPACED = UNSPACED_LETTERS + UNSPACED_SYLLABLES
#: Accents, and the vowel signs of Hebrew, Arabic and the Indic scripts. They are parts of words that \w omits.
WORD_MARKS = r"\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0971-\u0df3"

_SYLLABLE = re.compile(f"[{UNSPACED_SYLLABLES}]")


def pieces(run: str) -> list[str]:
    """Return overlapping pieces of a run of text without spaces, which stand in for its words.

    Syllables are taken singly and in pairs. Letters are taken in pairs and in threes.

    >>> pieces("数学题")
    ['数', '学', '题', '数学', '学题']
    """
    pairs = list(map(operator.add, run, run[1:]))
    if not pairs or _SYLLABLE.match(run):
        return [*run, *pairs]
    return [*pairs, *map(operator.add, pairs, run[2:])]
