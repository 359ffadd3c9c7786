"""A game's own GLSL."""

from collections.abc import Mapping
from typing import Any

from engine_plugin.assets.immutable import Immutable


class Shader(Immutable):
    """A GLSL 330 fragment shader that replaces ours, for `SkinnedMesh.shader`.

    `uniforms` stays a live dict of numbers, vectors, matrices and `Texture`s, read at every draw. With
    `blend`, what the shader draws is sorted and blended by its alpha.
    """

    def __init__(
        self, fragment: str, uniforms: Mapping[str, Any] | None = None, *, blend: bool = False
    ) -> None:
        if not isinstance(fragment, str):
            raise TypeError(f"fragment must be GLSL source as a string, not {fragment!r}")
        self.fragment = fragment
        self.uniforms = dict(uniforms or {})
        self.blend = bool(blend)
