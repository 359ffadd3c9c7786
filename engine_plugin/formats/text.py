"""What the text formats share: encodings and long lists of numbers."""

import re

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.errors import ModelError

_ENCODINGS = "utf-8", "windows-1252", "latin-1"
_WINDOWS_NAN = re.compile(rb"(?i)1\.#(IND|QNAN|SNAN|INF)\d*|nan\(\w*\)")  # as Microsoft's printf writes it


def decode(data: bytes) -> str:
    """By its byte-order mark, or as UTF-8, or in the Western code page that older Windows tools write.

    In any other code page its names are garbled, but stay distinct.
    """
    from bs4.dammit import UnicodeDammit  # It is slow to import.

    if not data.lstrip(b"\xef\xbb\xbf\xff\xfe"):  # The library would log an empty result as a failure.
        return ""
    return UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""


def parse_numbers(text: bytes, what: str) -> Floats:
    """Numbers with white space between them."""
    if b"#" in text or b"(" in text:
        text = _WINDOWS_NAN.sub(b"nan", text)
    chunks, start = [np.zeros(0)], 0
    while start < len(text):  # a piece at a time, since each word is a Python object
        end = text.find(b" ", start + (1 << 20))
        end = len(text) if end < 0 else end
        words = text[start:end].split()
        try:
            chunks.append(np.fromiter(map(float, words), np.float64, len(words)))
        except ValueError as error:
            raise ModelError(f"{what} must be numbers: found {str(error).partition(': b')[2][:40]}") from None
        start = end
    return np.concatenate(chunks)
