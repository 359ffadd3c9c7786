"""The tree of blocks that every encoding of a .x file holds."""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.source import Source
from engine_plugin.formats.text import decode, parse_numbers

_HEADER_SIZE = 16
# A "#" within a name such as `Material #25`, or within `1.#IND`, starts no comment.
_NOISE = re.compile(rb'"[^"]*+"|//[^\r\n]*+|#(?<![^\s;,{}]#)(?!\d++[ \t]*+[{}])[^\r\n]*+|<[0-9A-Fa-f-]{36}>')
_STRUCTURE = re.compile(rb'"[^"]*+"|[{}]')
_WORD_START = re.compile(rb"(?<!\S)[A-Za-z_]")
_SEPARATORS = bytes.maketrans(b";,", b"  ")
_NAME, _STRING, _INTEGER, _GUID, _INTEGERS, _FLOATS, _OPEN, _CLOSE, _TEMPLATE = 1, 2, 3, 5, 6, 7, 10, 11, 31
_LAST_TOKEN = 52


@dataclass(eq=False, slots=True)
class Block:
    """`Kind name { ... }`. A reference to another block, `{ name }`, has no kind."""

    kind: str  # in lower case
    name: str = ""
    children: list["Block"] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)
    data: list[bytes | Floats | Ints] = field(default_factory=list)  # text is only parsed if it is needed


class Numbers:
    """Reads a block's numbers in order."""

    def __init__(self, block: Block) -> None:
        self.what = f"{block.kind} {block.name!r}" if block.name else block.kind
        text = b" ".join(piece for piece in block.data if isinstance(piece, bytes)).translate(_SEPARATORS)
        arrays = [piece for piece in block.data if not isinstance(piece, bytes)]
        self.rest: Floats = np.concatenate([parse_numbers(text, self.what), *arrays])

    def take(self, count: int, width: int = 1) -> Floats:
        """(count, width) numbers."""
        if not 0 <= count * width <= len(self.rest):
            raise ModelError(f"{self.what} needs {count * width:,} more numbers and has {len(self.rest):,}")
        taken, self.rest = self.rest[: count * width], self.rest[count * width :]
        return taken.reshape(count, width)

    def integers(self, count: int) -> Ints:
        numbers = self.take(count)[:, 0]
        if (numbers % 1 != 0).any():
            raise ModelError(f"{self.what} has a count or an index that is no whole number")
        return numbers.astype(np.int64)

    def count(self) -> int:
        return int(self.integers(1)[0])

    def faces(self) -> tuple[Ints, Ints]:
        """A counted list of counted lists, as all indices and the size of each face."""
        count = self.count()
        size = int(self.rest[0]) if count and len(self.rest) else 0
        heads: Ints = np.arange(min(count, len(self.rest))) * (size + 1)
        end = count * (size + 1)
        if size < 0 or end > len(self.rest) or (self.rest[heads] != size).any():
            found: list[int] = []
            listed, end = self.rest.tolist(), 0
            while len(found) < count and end < len(listed) and listed[end] >= 0:
                found.append(end)
                end += int(listed[end]) + 1
            if len(found) < count:
                raise ModelError(f"{self.what} declares {count:,} faces and has {len(found):,}")
            heads = np.array(found, dtype=np.intp)
        numbers = self.integers(end)
        return np.delete(numbers, heads), numbers[heads]


def parse(data: bytes, source: Source) -> Block:
    """The root block."""
    encoding, float_size, body = data[8:12].lower(), data[12:_HEADER_SIZE], data[_HEADER_SIZE:]
    if encoding not in (b"txt ", b"bin ", b"tzip", b"bzip") or float_size not in (b"0032", b"0064"):
        raise ModelError(f"its .x header {decode(data[:_HEADER_SIZE])!r} is truncated or corrupt")
    if encoding.endswith(b"zip"):
        body = b"".join(_inflated(body, source))
    tree = _Tree(source)
    if encoding.startswith(b"t"):
        _read_text(body, tree)
    else:
        _read_binary(body, tree, "<f8" if float_size == b"0064" else "<f4")
    if len(tree.path) > 1:
        raise ModelError(f"the file is truncated: it ends within {tree.path[1].kind} {tree.path[1].name!r}")
    return tree.path[0]


class _Tree:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.path = [Block("file")]  # the blocks that are open

    def open(self, kind: bytes, name: bytes) -> None:
        limits.check_limit(len(self.path), limits.MAX_NESTING, "blocks within blocks")
        self.source.claim(512, "the blocks of the file")
        block = Block(decode(kind).lower(), decode(name))
        self.path[-1].children.append(block)
        self.path.append(block)

    def close(self, last_words: bytes) -> None:
        if len(self.path) > 1:  # some exporters close once too often
            block = self.path.pop()
            if not block.kind:
                block.name = decode(last_words) or "".join(block.strings[:1])


def _inflated(body: bytes, source: Source) -> Iterator[bytes]:
    """MSZIP: the whole size, then deflated blocks that may each refer back to the ones before."""
    if len(body) < 4:
        raise ModelError("the file is truncated: it ends within the MSZIP header")
    (declared,) = struct.unpack_from("<I", body)
    source.claim(4 * declared, "the MSZIP data")
    at, total, history = 4, 0, b""
    while body[at + 4 : at + 6] == b"CK" and total <= declared:
        size, packed = struct.unpack_from("<HH", body, at)
        block = zlib.decompressobj(-15, history).decompress(body[at + 6 : at + 4 + packed], size + 1)
        if len(block) != size:
            break
        yield block
        at, total, history = at + 4 + packed, total + size, (history + block)[-32768:]
    if total not in (declared - _HEADER_SIZE, declared):
        raise ModelError(f"its MSZIP data is truncated or corrupt: {total:,} of {declared:,} bytes unpack")


def _read_text(text: bytes, tree: _Tree) -> None:
    tree.source.claim(64 * (text.count(b'"') + text.count(b"#") + text.count(b"//")), "the text of the file")
    text = _NOISE.sub(lambda found: found[0] if found[0][:1] == b'"' else b" ", text)
    at = 0
    for token in _STRUCTURE.finditer(text):
        run, at, block = text[at : token.start()], token.end(), tree.path[-1]
        if token[0] == b"{":
            word = _WORD_START.search(run[(tail := max(run.rfind(b";"), run.rfind(b",")) + 1) :])
            start = len(run) if word is None else tail + word.start()
            kind, *name = run[start:].split() or [b""]
            block.data.append(run[:start])
            tree.open(kind, b" ".join(name))
        else:
            block.data.append(run)
            if token[0] == b"}":
                tree.close(b"" if block.kind else b" ".join(run.translate(_SEPARATORS).split()))
            else:
                block.strings.append(decode(token[0][1:-1]))
    if len(tree.path) == 1 and text[at:].strip(b" \t\r\n;\0\x1a"):
        raise ModelError("the file is truncated: its last block has no body")


def _read_binary(data: bytes, tree: _Tree, float_type: str) -> None:
    at = 0
    words: list[bytes] = []  # the names since the last brace

    def take(size: int) -> bytes:
        nonlocal at
        at += size
        if at > len(data):
            raise ModelError(f"the file is truncated or corrupt, at byte {at - size + _HEADER_SIZE:,}")
        return data[at - size : at]

    def counted(size: int) -> bytes:
        return take(size * int.from_bytes(take(4), "little"))

    while at + 1 < len(data):
        tree.source.claim(128, "the blocks of the file")
        token, block = int.from_bytes(take(2), "little"), tree.path[-1]
        if token in (_NAME, _TEMPLATE):
            words.append(counted(1) if token == _NAME else b"template")
        elif token == _STRING:
            block.strings.append(decode(counted(1).rstrip(b"\0")))
        elif token in (_INTEGER, _INTEGERS):
            block.data.append(np.frombuffer(take(4) if token == _INTEGER else counted(4), "<u4"))
        elif token == _FLOATS:
            block.data.append(np.frombuffer(counted(np.dtype(float_type).itemsize), float_type))
        elif token == _GUID:
            take(16)
        elif token == _OPEN:
            tree.open(b"".join(words[:1]), b"".join(words[1:2]))
            words = []
        elif token == _CLOSE:
            tree.close(b"".join(words[:1]))
            words = []
        elif token > _LAST_TOKEN:
            raise ModelError(f"the file is corrupt: unknown token {token} at byte {at + _HEADER_SIZE - 2:,}")
