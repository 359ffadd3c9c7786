"""GLSL 330 core files, and the joining of them into whole shaders."""

import functools
import re
from collections.abc import Iterable

from engine_plugin.assets.errors import unknown_name
from engine_plugin.shaders.blocks import BLOCKS

_INCLUDE = re.compile(r'[ \t]*#[ \t]*include[ \t]*["<](.+?)[">]')
_VERSION = re.compile(r"^[ \t]*#[ \t]*version.*", re.MULTILINE)


@functools.cache
def read_shader(name: str) -> str:
    """A file of this folder, or the declaration of a uniform block."""
    from importlib.resources import files

    if name in BLOCKS:
        return BLOCKS[name].glsl()
    known = {file.name: file for file in files(__name__).iterdir() if not file.name.endswith(("_", ".py"))}
    if name not in known:
        raise unknown_name("GLSL file", name, known)
    return known[name].read_text(encoding="utf-8")


def compose(source: str, defines: Iterable[str] = ()) -> str:
    """A whole shader: the version, the defines, and the source with each include pasted in once.

    A driver's messages give the lines of `source` as they were.
    """
    version = _VERSION.search(source)
    head = [version[0].strip() if version else "#version 330 core", *(f"#define {d}" for d in defines)]
    return "\n".join([*head, "#line 1 0", *_expanded(_VERSION.sub("", source), 0, []), ""])


def _expanded(source: str, number: int, included: list[str]) -> Iterable[str]:
    for index, line in enumerate(source.splitlines()):
        match = _INCLUDE.match(line)
        if match is None:
            yield line
            continue
        if match[1] not in included:
            included.append(match[1])
            yield f"#line 1 {len(included)}"
            yield from _expanded(read_shader(match[1]), len(included), included)
        yield f"#line {index + 2} {number}"


def skinning_glsl() -> str:
    """Our skinning function, to paste after the `#version` line of a vertex shader for `Plugin.draw_with`."""
    return read_shader("skinning.glsl")
