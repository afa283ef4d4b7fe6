"""The one place where bytes become text. docs/reference/input.md says what the detection cannot tell apart."""

import re

import charset_normalizer

from ...core.errors import InputError
from ...core.storage import PathLike

#: With ascii among them, the library takes UTF-8 as soon as that passes, and does not weigh it against the rest.
_USUAL_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
#: The share of odd-looking text at which an encoding is ruled out. At the default, 0.2, twice as much Windows-1251 and
#: damaged UTF-8 passes for Windows-1252, and so does some sound UTF-8. At 0.05, sound Windows-1252 is refused.
_MOST_CHAOS = 0.1
#: How many stretches of a file are judged. With the default, 5, plain French and Spanish in Windows-1252 are refused.
_SAMPLES = 16
#: Old DOS programs end a file with this character.
END_OF_FILE = "\x1a"
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")


def detect_encoding(content: bytes, name: PathLike) -> str:
    """Return the name of the codec that reads `content`: UTF-8, UTF-16 or Windows-1252. Refuse any other."""
    match = charset_normalizer.from_bytes(
        content, cp_isolation=_USUAL_ENCODINGS, steps=_SAMPLES, threshold=_MOST_CHAOS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(
            f"{name} is not text in a known encoding: it is UTF-8 with a stray byte, or is not UTF-8, UTF-16 or "
            "Windows-1252. Save it as UTF-8, or name a table's encoding, as in --encoding cp1251. With --encoding "
            "utf-8, a stray byte's line is shown."
        )
    return "utf_8_sig" if match.encoding in ("ascii", "utf_8") else match.encoding


def decode(content: bytes, name: PathLike, encoding: str | None = None) -> str:
    """Return `content` as text in which every line ends with a line feed. With no `encoding`, it is detected."""
    text = _decode_strictly(content, name, encoding or detect_encoding(content, name))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{name}, line {line}: a null character, which text does not hold. Remove it. If the file is UTF-16, "
            "name that with --encoding, as utf-16, utf-16-le or utf-16-be."
        )
    text = text.removeprefix("\N{BYTE ORDER MARK}").rstrip(END_OF_FILE)
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def remarks_on_guess(text: str, name: PathLike, detected: str) -> list[str]:
    """Return a warning that shows how the text came out, if it was taken for Windows-1252.

    Nearly any bytes are valid Windows-1252, so only a person can confirm that guess.
    """
    first = _BEYOND_ASCII.search(text) if detected == "cp1252" else None
    if first is None:
        return []
    line = text.count("\n", 0, first.start()) + 1
    sample = text[max(first.start() - 12, 0) : first.end() + 12]
    return [
        f"{name} was read as Windows-1252, so that line {line} has {sample!r}. If that is garbled, name the encoding "
        "with --encoding. With --encoding utf-8, a stray byte's line is shown."
    ]


def _decode_strictly(content: bytes, name: PathLike, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name} is not {encoding} text: line {line} has the byte {error.object[error.start]:#04x}. Correct "
            "that, or name another encoding with --encoding."
        ) from None
    except (LookupError, ValueError):
        raise InputError(
            f"There is no text encoding {encoding!r}. Give --encoding a name such as utf-8, cp1251 or shift_jis."
        ) from None
