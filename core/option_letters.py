"""Reading which lettered option a reply settles on."""

import re
import unicodedata

_OPTION = re.compile(r"\W*([A-Za-z])\W*")
_LONE_LETTER = re.compile(r"(?<![A-Za-z0-9'\u2019])(?<![A-Za-z]\.)[A-Za-z](?![A-Za-z0-9'\u2019]|\.[A-Za-z]\b)")
#: After "A" or "I", a word shows it to be an article or a pronoun, unless it is one of these.
_AS_A_WORD = re.compile(r" +(?!(is|was|seems|and|or|because|since|as)\b)[a-z]")
_SENTENCE_START = re.compile(r"(^|[.!?:\n])[\s\"'*]*$")
_LATEX = re.compile(r"\\(?:text(?:bf)?|math(?:bf|rm))\{([^{}]*)\}|\\[()\[\]]")
#: "The answer is B", "Answer: (b)", "the best option is B", "I choose B" or a boxed letter.
_DECLARED = re.compile(
    r"(?:(?i:answer|(?:correct|right|best|final) (?:option|choice))(?:(?i: is| would be| must be)\b|[ *_]*:)"
    r"|(?i:\bI(?: would|'d| will|'ll)? (?:choose|pick|select|go with))|\\boxed\{|<answer>)"
    r"[\s:*_$\"'`\[]*(?i:option |choice )?[*(]*"
    r"(?P<letter>[B-HJ-Z](?![\w']|\.[A-Z]\.|-\w)|[AI](?![\w']| (?!because|since|as\b|is\b|or\b|and\b)[a-z])"
    r"|[a-z](?=\)|[*.]*(?:\n|\Z)))"
)
#: "Option C is correct".
_AFFIRMED = re.compile(r"(?<![\w'])(?P<letter>[A-Z])[)*]* is (?:the )?(?:correct|right|best)\b(?!-| only| if)")
#: The " or C" of "B or C", and the ", C" of "B, C" but not of "B, C is wrong".
_SECOND_OPTION = re.compile(
    r"[)*]*(?:,? (?:or|and|&) |/|, ?)(?:maybe |perhaps )?(?i:option )?[*(]*[A-Z]"
    r"(?![\w']|[)*]* (?!or\b|and\b|because|since|are (?:both )?(?:correct|right))[a-z])"
)
_LEADING = re.compile(r"\W*([A-Z])(?:[.):](?=\s|$|\*)|\**\s+[(\-\u2013\u2014]|\**\s*\n|\**,? (?=because|since))")
#: A letter that heads an item of a list, as in "B. Rome", "(B) Rome" or "Option B: Rome".
_ITEM = re.compile(r"(?:^|(?<=[.;!?] ))[^\w\n]*(?:Option )?([A-Z])[.):]\** +\S", re.MULTILINE)
_DENIAL_BEFORE = re.compile(r"(?:\bnot|n't|\bnor|\bneither|rule out|eliminate)(?: be)?(?: option)? [*(]*$", re.I)
_DENIAL_AFTER = re.compile(
    r"(?:[.):*]* (?:(?:is|are) (?:wrong|incorrect|false|not)|isn't)|\** (?:cannot|can't|does not))\b"
)
_REJECTION = re.compile(
    r"(?i:(?:\bis|[-:\u2013\u2014]) (?:wrong|incorrect|not (?:right|correct)))\b"
    r"|, (?:wrong|incorrect|not (?:right|correct))\b"
)
SENTENCE_END = re.compile(r"[.!?]\s|\n|\Z")


def option_letter(text: str) -> str | None:
    """Return the letter in upper case, if the text is nothing but an option such as A, b or (C)."""
    option = _OPTION.fullmatch(unicodedata.normalize("NFKC", text))
    return None if option is None else option[1].upper()


def options_named(answer: str) -> set[str]:
    """Return the letters that stand alone in the answer, other than the article "a" and the pronoun "I".

    >>> sorted(options_named("A good guess, I think, is (b) or C."))
    ['B', 'C']
    """
    return {letter[0].upper() for letter in _mentions(unicodedata.normalize("NFKC", answer))}


def chosen_option(answer: str) -> str | None:
    """Return the letter that the answer settles on: the last that it declares, or else the only one that it upholds.

    >>> chosen_option("A is tempting, and so is (C). The answer is **B**.")
    'B'
    >>> chosen_option("A. Rome lies south. B. Oslo lies north.") is None
    True
    """
    text = _LATEX.sub(r"\1", unicodedata.normalize("NFKC", answer))
    if declared := [each for each in _DECLARED.finditer(text) if not _is_passed_over(each)]:
        return None if _SECOND_OPTION.match(text, declared[-1].end()) else declared[-1]["letter"].upper()
    mentions = _mentions(text)
    denied = {each[0].upper() for each in mentions if _is_denied(each)}
    upheld = [each for each in mentions if each[0].upper() not in denied]
    if affirmed := {each["letter"] for each in _AFFIRMED.finditer(text)} - denied:
        return affirmed.pop() if len(affirmed) == 1 else None
    letters = {each[0].upper() for each in upheld}
    leading = _LEADING.match(text)
    if leading and leading[1] not in denied:
        # The option's own text, or its reason, may hold a letter, as "B. Vitamin C" does.
        sentence = SENTENCE_END.split(text[leading.end() :].lstrip(), maxsplit=1)[0]
        if _REJECTION.search(sentence) and not options_named(sentence):
            letters.discard(leading[1])
        elif sentence.startswith(("Both ", "Neither ")) or not re.search(
            r"\b[A-Z][):]|\b(?:or|and) [A-Z]\b|(?:^|[,;] )[A-Z]$", sentence
        ):
            end = text.index(sentence, leading.end()) + len(sentence)
            letters = {leading[1]} | {each[0] for each in upheld if each.start() >= end and each[0].isupper()}
    return letters.pop() if len(letters) == 1 else None


def _mentions(text: str) -> list[re.Match[str]]:
    def is_word(letter: re.Match[str]) -> bool:
        starts_sentence = _SENTENCE_START.search(text[max(letter.start() - 8, 0) : letter.start()]) is not None
        may_be_word = letter[0] in "aiI" or (letter[0] == "A" and starts_sentence)
        return may_be_word and _AS_A_WORD.match(text[letter.end() : letter.end() + 20].lower()) is not None

    return [letter for letter in _LONE_LETTER.finditer(text) if not is_word(letter)]


def _is_denied(letter: re.Match[str]) -> bool:
    before = letter.string[max(letter.start() - 30, 0) : letter.start()]
    return bool(_DENIAL_BEFORE.search(before) or _DENIAL_AFTER.match(letter.string, letter.end()))


def _is_passed_over(declared: re.Match[str]) -> bool:
    """Return whether the letter after "Answer:" is only rejected, or only opens a walk through the options."""
    text = declared.string
    if _DENIAL_AFTER.match(text, declared.end()):
        return True
    onward = text[declared.start("letter") :]
    items = [item[1] for item in _ITEM.finditer(onward)]
    return items[:2] == ["A", "B"] and _ITEM.match(onward) is not None and "\n\n" not in onward.partition("B")[0]
