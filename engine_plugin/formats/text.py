"""What the text formats share: encodings and long lists of numbers."""

import codecs
import re
from contextlib import suppress

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.errors import ModelError

_WINDOWS_NAN = re.compile(rb"(?i)1\.#(IND|QNAN|SNAN|INF)\d*|nan\(\w*\)")  # as Microsoft's printf writes it


def without_bom(data: bytes) -> bytes:
    """Drops a byte-order mark. UTF-16, which Notepad and PowerShell write, becomes UTF-8."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def decode(data: bytes) -> str:
    """UTF-8, or else the Western code page that older Windows tools write."""
    for encoding in ("utf-8", "cp1252"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    return data.decode("latin-1")  # another code page: its names are garbled, but stay distinct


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
