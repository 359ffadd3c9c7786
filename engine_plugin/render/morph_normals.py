"""Works out how a morph target turns the normals, where its file does not say."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.mesh import Mesh, smooth_normals
from engine_plugin.assets.quaternions import normalize, rotate


def morph_normals(mesh: Mesh) -> Iterator[Floats | float]:
    """What each target adds to the normals. A toon's are left alone, since its artist has drawn them."""

    @cache
    def welded() -> tuple[Ints, Ints]:
        """Vertices that only a seam of the UVs parts are one: the first of each, and each one's number."""
        rows = np.hstack([mesh.positions, np.round(np.asarray(mesh.normals), 3)]) + 0.0
        return np.unique(rows, axis=0, return_index=True, return_inverse=True)[1:]

    for _, moves, turns in mesh.morph_targets:
        if mesh.normals is None or (turns is not None and turns.any()) or mesh.material.toon:
            yield 0.0 if mesh.normals is None or turns is None else turns
            continue
        firsts, numbers = welded()
        faces, is_changed = numbers.ravel()[mesh.triangles], np.zeros(len(firsts), bool)
        is_changed[faces[(np.abs(moves).max(axis=1) > 0)[mesh.triangles].any(axis=1)]] = True
        faces, own = faces[is_changed[faces].any(axis=1)], np.flatnonzero(is_changed[numbers.ravel()])
        before, after = (
            smooth_normals(points[firsts], faces)[numbers.ravel()[own]]
            for points in (mesh.positions, mesh.positions + moves)
        )
        turn = normalize(np.column_stack([np.cross(before, after), 1 + (before * after).sum(axis=1)]))
        added = np.zeros_like(mesh.normals)
        added[own] = rotate(turn, mesh.normals[own]) - mesh.normals[own]
        yield added
