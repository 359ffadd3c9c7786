"""ASCII FBX to records."""

import re
from functools import partial

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.fbx.records import Packed, Record, check_version
from engine_plugin.formats.text import parse_numbers

_TOKEN = re.compile(
    rb"""(?:[\s,\0\x1a]++|;[^\r\n]*+)*+
    (?: "(?P<string>[^"]*+)"
      | (?P<key>[A-Za-z_][\w|-]*+)[ \t]*+:
      | \*(?P<length>\d++)\s*+\{(?:\s*+a\s*+:)?(?P<array>[^{}]*+)\}
      | (?P<open>\{) | (?P<close>\}) | (?P<word>[^\s,{}";*]++) | (?P<other>.) | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_VERSION = re.compile(rb"FBXVersion\s*:\s*(\d{1,9})|^;\s*FBX (\d)\.(\d)")
_ESCAPES = {b"&quot;": b'"', b"&cr;": b"\r", b"&lf;": b"\n"}


def parse_ascii(data: bytes) -> tuple[Record, int]:
    """The root record and the file's version."""
    version = 7400
    for exact, major, minor in _VERSION.findall(data[:8192]):
        version = int(exact or major + minor + b"00")
    check_version(version)
    record = root = Record(b"", [], [])
    blocks = [root]
    for token in _TOKEN.finditer(data):
        kind = token.lastgroup
        if kind == "string":
            record.values.append(_unescaped(token[kind]))
        elif kind == "word":
            record.values.append(_number(token[kind]))
        elif kind == "key":
            record = Record(token[kind], [], [])
            blocks[-1].children.append(record)
        elif kind == "array":
            record.values.append(Packed(partial(_array, token[kind], int(token["length"]), record.name)))
        elif kind == "open":
            blocks.append(record)
            limits.check_limit(len(blocks), limits.MAX_NESTING, "blocks within blocks")
        elif kind == "close" and len(blocks) > 1:
            blocks.pop()
        elif kind is not None:
            line = data.count(b"\n", 0, token.end()) + 1
            raise ModelError(f"the file is truncated or corrupt, at line {line}")
    if len(blocks) > 1:
        raise ModelError(f"the file is truncated: it ends within {blocks[1].name.decode()}")
    return root, version


def _unescaped(text: bytes) -> bytes:
    return re.sub(b"|".join(_ESCAPES), lambda found: _ESCAPES[found[0]], text) if b"&" in text else text


def _number(word: bytes) -> int | float | bytes:
    try:
        return int(word) if word.lstrip(b"-").isdigit() else float(word)
    except ValueError:
        return word  # such as the T of `Shading: T`


def _array(text: bytes, length: int, name: bytes) -> Floats:
    numbers = parse_numbers(re.sub(rb";[^\r\n]*", b"", text).replace(b",", b" "), name.decode())
    if len(numbers) != length:
        raise ModelError(f"{name.decode()} declares {length:,} numbers and has {len(numbers):,}")
    return numbers
