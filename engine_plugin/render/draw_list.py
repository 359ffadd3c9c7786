"""Every entity that is drawn, as tables for the drawing kernels."""

import copy
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels.render import culling, packing
from engine_plugin.kernels.render.records import INSTANCE_FLOATS, PLACED_FLOATS, TEXTURE_WIDTH, DrawnRow
from engine_plugin.kernels.runtime.types import Longs, Rows, Singles
from engine_plugin.tables.mesh_instance import MeshInstance

KERNELS = (
    packing.pack_palettes,
    culling.place_entities,
    culling.choose_detail,
    culling.cull_entities,
    culling.write_instances,
    culling.find_solid_parts,
    culling.list_translucent,
)
_NOWHERE = 1 << 62


class Palettes:
    """The contents of the palette textures, one page after another."""

    def __init__(self) -> None:
        self.texels: Singles = np.zeros(4 * TEXTURE_WIDTH, dtype=np.float32)  # whole rows
        self.used = 0
        self.revision = 0  # counts the calls of `take_changes` that found any
        self._changed = np.array([_NOWHERE, 0])

    def pack(self, rows: Rows[DrawnRow]) -> None:
        self.used = packing.pack_palettes(rows, self.texels, self._changed)
        if 4 * self.used > len(self.texels):
            lines = 1 << (self.used // TEXTURE_WIDTH).bit_length()
            self.texels = np.pad(self.texels, (0, 4 * TEXTURE_WIDTH * lines - len(self.texels)))
            packing.pack_palettes(rows, self.texels, self._changed)

    def take_changes(self) -> range:
        """The texels that differ from the previous revision."""
        changed = range(*self._changed.tolist())
        if changed:
            self._changed[:] = _NOWHERE, 0
            self.revision += 1
        return changed


class Seen(NamedTuple):
    """The entities in one view, group by group and near to far."""

    rows: Longs
    nearest: float
    farthest: float
    nearest_character: float
    drawn: float  # The numbers of entities. A worn part has a row, but is no entity.
    culled: float


class DrawList:
    """The drawn entities at one moment, placed in the world."""

    def __init__(self, rows: Rows[DrawnRow], meshes: list[MeshInstance]) -> None:
        self.table, self.meshes = rows, meshes
        self._placed = np.empty(PLACED_FLOATS * len(rows))
        self.groups: Longs = np.empty(len(rows), dtype=np.int64)
        extent = np.empty(7)
        culling.place_entities(rows, self._placed, self.groups, extent)
        self._extent: list[float] = extent.tolist()
        self._lens: list[float] = []
        self.typical_size = self._extent[6]

    @property
    def corners(self) -> Floats | None:
        """Of the box around everything, if there is anything."""
        return np.reshape(self._extent[:6], (2, 3)) if self._extent[0] <= self._extent[3] else None

    def choose_detail(self, eye: Floats, projection: Floats, tolerance: float) -> None:
        """Call it once, before any view is culled. `tolerance` is a share of the view's height."""
        height = 2 / (abs(float(projection[1, 1])) or 1)
        lens = (0, height) if projection[3, 2] else (height, 0)
        self._lens = [*eye.tolist(), *lens, tolerance]
        culling.choose_detail(self.table, self._placed, self.groups, np.array([*self._lens, 0]))

    def coarsened(self, error: float) -> "DrawList":
        """For a shadow map, which cannot show less than this length, however near the camera is."""
        if not self._lens or not self._lens[-1]:
            return self
        twin = copy.copy(self)
        twin.groups = self.groups.copy()
        culling.choose_detail(self.table, self._placed, twin.groups, np.array([*self._lens, error]))
        return twin

    def cull(self, planes: Floats, *, casters: bool = False) -> Seen:
        """`planes` is (n, 4) in the world: one that measures depth, and then those that bound the view."""
        keys, depths = np.empty(len(self.table), dtype=np.int64), np.zeros(5)
        flat = np.asarray(planes, dtype=np.float64).ravel()
        count = culling.cull_entities(self.table, self._placed, self.groups, flat, casters, keys, depths)
        rows = keys.argsort(kind="stable")[len(keys) - count :]
        return Seen(rows, *depths.tolist())

    def instances(self, rows: Longs, origin: Floats) -> Singles:
        instances = np.empty(INSTANCE_FLOATS * len(rows), dtype=np.float32)
        culling.write_instances(self.table, self._placed, rows, np.asarray(origin, np.float64), instances)
        return instances
