"""What the scenery readers share."""

from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.builder import Builder, Node
from engine_plugin.formats.polygon_mesh import PolygonMesh
from engine_plugin.formats.text import decode


def tidy_lines(data: bytes) -> list[str]:
    """The lines that hold anything, with one space between words."""
    lines = decode(data).rstrip("\0\x1a").replace("\r", "\n").split("\n")
    return [" ".join(words) for line in lines if (words := line.split())]


def add_surfaces(surfaces: list[PolygonMesh], builder: Builder) -> None:
    """Each gets a node of its name."""
    if not any(surface.sizes.max(initial=0) >= 3 for surface in surfaces):
        raise ModelError("it has no faces: points and lines alone cannot be drawn")
    for surface in surfaces:
        for mesh in surface.meshes(builder.add_node(Node(surface.name)), builder.source):
            builder.add_mesh(mesh)
