"""Reads STL, binary and text."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from trimesh.exchange.stl import load_stl_ascii, load_stl_binary

from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.polygon_mesh import PolygonMesh
from engine_plugin.formats.scenery.shared import add_surfaces, tidy_lines


def read(data: bytes, builder: Builder) -> None:
    if len(data) == 84 + 50 * int.from_bytes(data[80:84], "little"):
        parsed = _parse(load_stl_binary, data)
    elif b"endsolid" in data[-1024:].lower():
        # The normals go unused, and trimesh logs a traceback for the `1.#IND` that degenerate faces have.
        lines = ["facet normal 0 0 0" if line[:5].lower() == "facet" else line for line in tidy_lines(data)]
        parsed = _parse(load_stl_ascii, "\n".join([*lines, ""]).encode())
    else:
        raise ModelError("the STL file is truncated or corrupt: it does not end where its triangles do")
    surfaces = []
    for part in (parsed.get("geometry") or {"": parsed}).values():
        name = part.get("metadata", {}).get("name") or builder.source.name
        points, corners = np.unique(
            np.reshape(part.get("vertices", ()), (-1, 3)), axis=0, return_inverse=True
        )
        surfaces.append(PolygonMesh(name, points, corners.ravel(), np.full(corners.size // 3, 3)))
    add_surfaces(surfaces, builder)


def _parse(loader: Callable[..., Any], data: bytes) -> dict[str, Any]:
    try:
        return dict(loader(io.BytesIO(data)))
    except Exception as error:  # trimesh raises many kinds
        raise ModelError(f"the file is truncated or corrupt: {str(error)[:200]}") from None
