"""A polygon mesh as modelling tools keep it, and its parts with one material and one index buffer each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats, Ints, float_array, index_array
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import Mesh, MorphTarget, Skin, smooth_normals
from engine_plugin.assets.quaternions import normalize
from engine_plugin.formats.polygons import triangulate
from engine_plugin.formats.source import Source

TOO_MANY_WEIGHTS = f"only the {limits.MAX_WEIGHTS} strongest weights of a vertex were kept, in {{}}"


@dataclass
class PolygonMesh:
    name: str
    points: Floats  # (points, 3)
    corners: Ints  # the point at each corner, polygon after polygon
    sizes: Ints  # corners in each polygon
    normals: Floats | None = None  # per corner, like the next two
    uvs: Floats | None = None
    colors: Floats | None = None
    materials: Sequence[Material] = ()
    slots: Ints | None = None  # per polygon, an index into `materials`
    skin: Skin | None = None
    joints: Ints | None = None  # per point, like the next two
    weights: Floats | None = None
    morph_targets: list[MorphTarget] = field(default_factory=list)
    dual_quaternion: bool = False
    most_weights: int = 0  # That any point had in the file.

    def __post_init__(self) -> None:
        self.points = float_array(self.points, (None, 3), f"vertices of mesh {self.name!r}")
        self.corners = index_array(self.corners, (None,), f"faces of mesh {self.name!r}", len(self.points))

    def bind(
        self,
        joints: list[int],
        inverse_binds: list[Floats],
        influences: Sequence[tuple[Ints, Floats]],
        node: int,
    ) -> None:
        """`influences` has points and weights for each joint. Points with none stay with `node`."""
        what, count = f"skin of mesh {self.name!r}", len(self.points)
        points: Ints = np.concatenate([index_array(i, (None,), what, count) for i, _ in influences])
        amounts = np.concatenate([float_array(w, (len(i),), f"weights of {what}") for i, w in influences])
        slots = np.repeat(np.arange(len(influences)), [len(i) for i, _ in influences])
        order = np.lexsort((-amounts, points))
        order = order[amounts[order] > 0]
        points = points[order]
        rank = np.arange(len(points)) - points.searchsorted(points)
        self.most_weights = int(rank.max(initial=0)) + 1
        kept = rank < limits.MAX_WEIGHTS
        shape = count, int(rank[kept].max(initial=0)) + 1
        self.joints, self.weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        self.joints[points[kept], rank[kept]] = slots[order][kept]
        self.weights[points[kept], rank[kept]] = amounts[order][kept]
        loose = self.corners[self.weights[self.corners, 0] == 0]
        self.joints[loose, 0], self.weights[loose, 0] = len(joints), 1
        self.skin = (
            Skin([*joints, node], [*inverse_binds, np.eye(4)]) if len(loose) else Skin(joints, inverse_binds)
        )

    def transform(self, matrix: Floats) -> None:
        """Moves the points, and turns the polygons over if the matrix mirrors."""
        linear = matrix[:3, :3]
        for_normals = np.linalg.pinv(linear)
        self.points = self.points @ linear.T + matrix[:3, 3]
        self.normals = None if self.normals is None else self.normals @ for_normals
        self.morph_targets = [
            MorphTarget(
                morph,
                moves @ linear.T,
                None
                if turns is None
                else normalize(turns @ for_normals) * np.linalg.norm(turns, axis=1, keepdims=True),
            )
            for morph, moves, turns in self.morph_targets
        ]
        if np.linalg.det(linear) < 0:
            ends = np.cumsum(self.sizes)
            # Each polygon keeps its first corner, and so its diagonals.
            starts, sizes = np.repeat(ends - self.sizes, self.sizes), np.repeat(self.sizes, self.sizes)
            flipped = starts + (starts - np.arange(len(self.corners))) % sizes
            for name in ("corners", "normals", "uvs", "colors"):
                if (values := getattr(self, name)) is not None:
                    setattr(self, name, values[flipped])

    def meshes(self, node: int, source: Source) -> Iterator[Mesh]:
        """One part for each material, with equal corners welded."""
        source.claim(40 * len(self.corners) + 24 * len(self.points), f"mesh {self.name!r}")
        if self.sizes.min(initial=3) < 3:
            source.warn(f"mesh {self.name!r}: its lines or points were skipped")
        if self.most_weights > limits.MAX_WEIGHTS:
            source.warn(TOO_MANY_WEIGHTS, self.name)
        triangles, polygons = triangulate(self.points[self.corners], self.sizes, source)
        slots = np.zeros(len(polygons), np.intp) if self.slots is None else self.slots[polygons]
        slots = np.where((slots >= 0) & (slots < len(self.materials)), slots, 0)  # as the tools themselves do
        normals, uvs = self._unit_normals(triangles, source), self._finite(self.uvs, "UVs", source)
        hashes = _hashes(self.corners, [normals, uvs, self.colors])
        order = np.argsort(slots, kind="stable")
        for faces in np.split(order, np.flatnonzero(np.diff(slots[order])) + 1) if len(order) else ():
            corners = triangles[faces].ravel()
            _, first, inverse = np.unique(hashes[corners], return_index=True, return_inverse=True)
            by_use = np.argsort(first)  # vertices in the order of use suit the GPU's cache
            kept = corners[first[by_use]]
            points = self.corners[kept]
            material = self.materials[slots[faces[0]]] if self.materials else None
            source.claim(24 * len(points) * len(self.morph_targets), f"morph targets of mesh {self.name!r}")
            yield Mesh(
                self.points[points],
                np.argsort(by_use)[inverse].reshape(-1, 3),
                name=self.name,
                normals=None if normals is None else normals[kept],
                uvs=None if uvs is None else uvs[kept],
                colors=None if self.colors is None else self.colors[kept],
                joints=None if self.joints is None else self.joints[points],
                weights=None if self.weights is None else self.weights[points],
                skin=self.skin,
                dual_quaternion=self.dual_quaternion,
                node=node,
                material=Material() if material is None and self.colors is not None else material,
                morph_targets=[
                    MorphTarget(
                        morph, moves[points], None if turns is None or normals is None else turns[points]
                    )
                    for morph, moves, turns in self.morph_targets
                ],
            )

    def _finite(self, values: Floats | None, what: str, source: Source) -> Floats | None:
        """Tools divide by zero at faces without area. That is no reason to refuse the model."""
        if values is None or (is_finite := np.isfinite(values).all(axis=1, keepdims=True)).all():
            return values
        source.warn(f"mesh {self.name!r}: some of its {what} are NaN and were replaced")
        return np.where(is_finite, values, 0)

    def _unit_normals(self, triangles: Ints, source: Source) -> Floats | None:
        """A corner without a normal would be drawn black, so it gets that of its faces."""
        normals = self._finite(self.normals, "normals", source)
        if normals is None or not normals.any():
            return None
        if not (is_given := normals.any(axis=1, keepdims=True)).all():
            smooth = smooth_normals(self.points, self.corners[triangles])
            normals = np.where(is_given, normals, smooth[self.corners])
        return normalize(normals)


def _hashes(corners: Ints, attributes: list[Floats | None]) -> Ints:
    """64 bits for each corner, which sort several times faster than its bytes."""
    hashes = corners.astype(np.uint64)
    for values in attributes:
        if values is not None:
            for column in (values.astype(np.float32) + np.float32(0)).view(np.uint32).T:  # -0 + 0 is 0
                hashes *= np.uint64(0x9E3779B97F4A7C15)
                hashes ^= hashes >> np.uint64(29)
                hashes += column
    return hashes
