"""People's words in the character set of the MR, which the CT keeps so that the patient's name stays as it is."""

import unicodedata

from pydicom import Dataset
from pydicom.charset import convert_encodings, decode_bytes, default_encoding, encode_string

_SPELT_ANEW = " [spelt anew for this character set]"
_CUT = " [cut short]"
# Other symbols are given by name, since a look-alike can mean the opposite: "≠" would become "=".
_SYMBOLS_WITH_A_PLAIN_FORM = "≤≥±°×≈→−"


def holds(dataset: Dataset, text: str) -> bool:
    """Whether the data set's character set can hold the text."""
    encodings = convert_encodings(dataset.get("SpecificCharacterSet"))
    if encodings[0] == default_encoding and any("\x80" <= letter <= "\xff" for letter in text):
        return False  # pydicom takes the default set for Latin-1, but it is ASCII
    try:
        return decode_bytes(encode_string(text, encodings), encodings, set()) == text
    except UnicodeError:
        return False


def spelt_for(dataset: Dataset, text: str, max_bytes: int) -> str:
    """The text as one line that the data set can hold. What its character set lacks is given in plain Latin letters."""
    text = one_line(text)
    if not holds(dataset, text):
        spelt = "".join(letter if holds(dataset, letter) else _in_ascii(letter) for letter in text)
        if not holds(dataset, spelt):  # pydicom cannot mix the two halves of JIS X 0201
            spelt = "".join(map(_in_ascii, text))
        letters_changed = any(letter.isalpha() and letter not in spelt for letter in set(text))
        text = spelt + _SPELT_ANEW if letters_changed else spelt
    encodings = convert_encodings(dataset.get("SpecificCharacterSet"))
    while (size_bytes := len(encode_string(text, encodings))) > max_bytes:
        text = text[: len(text) * max_bytes // size_bytes - len(_CUT) - 1] + _CUT
    return text


def one_line(text: str) -> str:
    """The text without line breaks and control characters, and with each accent joined to its letter."""
    return "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFC", text).split())))


def _in_ascii(letter: str) -> str:
    from anyascii import anyascii

    if letter.isascii():
        return letter
    if unicodedata.category(letter)[0] in "LMP" or letter.isdecimal() or letter in _SYMBOLS_WITH_A_PLAIN_FORM:
        return anyascii(letter)
    return f"[{unicodedata.name(letter, '?').lower()}]"
