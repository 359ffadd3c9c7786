"""What the scenery readers share."""

import io
from collections.abc import Callable
from typing import Any

from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.builder import Builder, Node
from engine_plugin.formats.polygon_mesh import PolygonMesh
from engine_plugin.formats.text import decode


def tidy_lines(data: bytes) -> list[str]:
    """The lines that hold anything, with one space between words, which is all that trimesh takes."""
    lines = decode(data.rstrip(b"\0\x1a")).replace("\r", "\n").split("\n")
    return [" ".join(words) for line in lines if (words := line.split())]


def parse(loader: Callable[..., Any], data: bytes, **options: Any) -> dict[str, Any]:
    try:
        return dict(loader(io.BytesIO(data), **options))
    except Exception as error:  # trimesh raises many kinds
        raise ModelError(f"the file is truncated or corrupt: {str(error)[:200]}") from None


def add_surfaces(surfaces: list[PolygonMesh], builder: Builder) -> None:
    """Each gets a node of its name."""
    if not any(surface.sizes.max(initial=0) >= 3 for surface in surfaces):
        raise ModelError("it has no faces: points and lines alone cannot be drawn")
    for surface in surfaces:
        for mesh in surface.meshes(builder.add_node(Node(surface.name)), builder.source):
            builder.add_mesh(mesh)
