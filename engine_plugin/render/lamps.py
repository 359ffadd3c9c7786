"""The point and spot lights of a world, and those that a frame uses."""

from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.model import Model
from engine_plugin.components.point_light import PointLight
from engine_plugin.components.spot_light import SpotLight
from engine_plugin.ecs.component import core_of
from engine_plugin.kernels.render.lamps import (
    COLOR,
    CONE,
    IMPORTANCE,
    LAMP_FLOATS,
    PLACE,
    RESOLUTION,
    LampRecord,
    LampRow,
    place_lamps,
)
from engine_plugin.kernels.runtime.types import Rows, Singles
from engine_plugin.render.view import View
from engine_plugin.shaders.blocks import LAMPS, MOST_LAMPS
from engine_plugin.tables.rig_table import rig_table
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo

MOST_SHADOWED = 4
_MARGIN = 8  # Texels that a shadow map reaches beyond its right angle, on both sides together.
# For each of a lamp's six maps, the rows that lead to across it, up it and into it.
_FACES = np.array(
    [np.roll(np.eye(3), -axis - 1, axis=0) * [[1], [1], [sign]] for axis in range(3) for sign in (1, -1)]
)


class LampTable:
    def __init__(self, world: WorldIndex) -> None:
        self.table: AddressTable[LampRow, None] = AddressTable(LampRow)
        self.own: set[int] = set()  # The entities with a light of the game's.
        self.with_suns: dict[int, EntityInfo] = {}  # Those whose models have directional lights.
        self._counts: dict[int, int] = {}
        world.subscribe(self._entity_changed, PointLight, SpotLight)

    def _entity_changed(self, entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
        if entity in self._counts:
            for place in range(self._counts.pop(entity)):
                self.table.drop((entity, place))
            self.own.discard(entity)
            self.with_suns.pop(entity, None)
        model = info.mesh.model if info and info.mesh and info.mesh.model.lights else None
        if info is None or not (model or PointLight in info.components or SpotLight in info.components):
            return
        own = [core_of(info.components[kind]) for kind in (PointLight, SpotLight) if kind in info.components]
        for place, lamp in enumerate(own):
            self.table.put((entity, place), None, lamp=lamp, transform=info.transform, joint=-1)
            self.own.add(entity)
        carried = derived(model, LampRecord, lambda: _lamps_of(model)) if model else []
        if model:
            skeleton = info.skeleton or rig_table(model.rig).rest_skeleton
            for place, (joint, lamp) in enumerate(carried, len(own)):
                self.table.put((entity, place), None, info, lamp=lamp, skeleton=skeleton, joint=joint)
            if len(carried) < len(model.lights):
                self.with_suns[entity] = info
        self._counts[entity] = len(own) + len(carried)


def _lamps_of(model: Model) -> list[tuple[int, LampRecord]]:
    found = []
    for joint, kind, color, intensity, reach, angle, inner_angle in model.lights:
        if kind != "directional":
            lamp = core_of(
                SpotLight(color, intensity, angle=angle, inner_angle=inner_angle, range=reach, radius=0.01)
            )
            lamp.ahead = -1.0 * (kind == "spot")
            found.append((model.rig.index(joint), lamp))
    return found


class LampFace(NamedTuple):
    """One shadow map of a lamp."""

    matrix: Floats  # To clip space, from relative to the eye.
    planes: Floats | None  # For `DrawList.cull`. None, if the lamp sends no light that way.


class Lamps(NamedTuple):
    uniforms: Singles
    may_shadow: bool  # Some lamp has shadows, in view or not. Shaders go by this, and so need no change.
    faces: list[LampFace]
    resolution: int


def choose_lamps(rows: Rows[LampRow], view: View, largest_texture: int) -> Lamps:
    """Those that are brightest from the eye, among those that reach into the view."""
    placed = np.empty((len(rows), LAMP_FLOATS))
    may_shadow = place_lamps(
        rows, *(np.asarray(a, np.float64).ravel() for a in (view.planes()[:5], view.eye, placed))
    )
    order = np.argsort(-placed[:, IMPORTANCE], kind="stable")[:MOST_LAMPS]
    placed = placed[order[placed[order, IMPORTANCE] > 0]]
    shadowed = np.flatnonzero(placed[:, RESOLUTION])[:MOST_SHADOWED]
    placed = np.concatenate([placed[shadowed], np.delete(placed, shadowed, axis=0)])
    resolution = int(min(placed[:, RESOLUTION].max(initial=64), largest_texture))
    narrowing = 1 - _MARGIN / resolution

    uniforms = np.zeros(4 * LAMPS.vectors, np.float32)
    for name, column in ("lamp_place", PLACE), ("lamp_color", COLOR), ("lamp_cone", CONE):
        uniforms[LAMPS.start(name) :][: 4 * len(placed)] = placed[:, column : column + 4].ravel()
    counts = {"lamp_count": len(placed), "shadowed_lamps": len(shadowed)}
    for name, value in (counts | {"lamp_resolution": resolution, "lamp_narrowing": narrowing}).items():
        uniforms[LAMPS.start(name)] = value
    faces = [_face(lamp, axes, narrowing, view.eye) for lamp in placed[: len(shadowed)] for axes in _FACES]
    return Lamps(uniforms, may_shadow, faces, resolution)


def _face(lamp: Floats, axes: Floats, narrowing: float, eye: Floats) -> LampFace:
    near, far = lamp[COLOR + 3], lamp[PLACE + 3]
    x, y, depth = np.column_stack([axes, -axes @ lamp[PLACE : PLACE + 3]])
    z = (depth * (far + near) - np.array([0, 0, 0, 2 * far * near])) / (far - near)
    matrix = np.array([narrowing * x, narrowing * y, z, depth])
    axis, slope = lamp[CONE : CONE + 3], np.linalg.norm(lamp[CONE : CONE + 3])
    # The corners of a map are 55 degrees from its middle, and a little more with the margin.
    if (
        slope
        and np.arccos(np.clip(axes[2] @ axis / slope, -1, 1)) > np.arccos(-lamp[CONE + 3] / slope) + 1.05
    ):
        return LampFace(matrix, None)
    planes = np.array([depth, *(depth + matrix[:3]), *(depth - matrix[:3])])
    planes[:, 3] -= planes[:, :3] @ eye
    return LampFace(matrix, planes)
