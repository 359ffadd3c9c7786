"""What a world shows: its meshes, cameras and lights, kept up to date for the two drawing systems."""

from engine_plugin.assets.arrays import Floats
from engine_plugin.components.camera import Camera
from engine_plugin.components.transform import Transform
from engine_plugin.kernels.hierarchy import update_palettes
from engine_plugin.kernels.render.records import DrawnRow
from engine_plugin.render.draw_list import DrawList, Palettes, Seen
from engine_plugin.render.drawn_table import DrawnTable
from engine_plugin.render.surroundings import TABLES, Surroundings, surroundings_of
from engine_plugin.render.view import (
    Framing,
    View,
    from_transform,
    from_view_matrix,
    look_through,
    projection_of,
)
from engine_plugin.tables.mesh_instance import MeshInstance
from engine_plugin.tables.shape import shape_of
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.cameras import CAMERAS, active_camera
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.tick import Tick


class Drawables:
    """It makes no GL call, since any context may be current in a tick. `Plugin.draw` submits it."""

    def __init__(self, world: WorldIndex) -> None:
        self.palettes = Palettes()
        self.time = 0.0  # The seconds of all ticks, by which textures scroll.
        self._world = world
        self._framing = Framing()

    def drawn(self) -> AddressTable[DrawnRow, MeshInstance]:
        table = self._world.shared(DrawnTable)
        if table.refresh():
            self._framing.forget()
        return table.drawn

    def pack(self) -> None:
        """Catches up with late writes to poses and looks. Nearly free if there were none."""
        drawn = self.drawn()
        self._world.workers.run(update_palettes, self._world.characters.rows)
        if worn := self._world.shared(DrawnTable).worn:
            self._world.workers.run(update_palettes, worn.rows)
        self.palettes.pack(drawn.rows)

    def place(self) -> DrawList:
        drawn = self.drawn()
        draw_list = DrawList(drawn.rows, drawn.members)
        if active_camera(self._world) is None:
            self._framing.follow(draw_list.corners)
        return draw_list

    def rows_of(self, entity: int) -> list[int]:
        """The row of its own model, and then those of the parts that it wears."""
        row = self.drawn().place_of(entity)
        if row is None:
            raise ValueError(f"entity {entity!r} has no SkinnedMesh in the plugin's world")
        return [row, *self._world.shared(DrawnTable).worn_rows(entity)]

    def look(
        self,
        draw_list: DrawList,
        aspect: float,
        tolerance: float,
        entity: int | None,
        view: Floats | None,
        projection: Floats | None,
    ) -> tuple[View, Seen]:
        """Through a game's matrices as far as it gives any, or a camera, or else the default view."""
        camera, transform = self._camera(entity) or (self._framing.camera, None)
        if view is not None:
            eye, turn = from_view_matrix(view)
        else:
            eye, turn = (
                self._framing.place(aspect) if camera is self._framing.camera else from_transform(transform)
            )
        waiting = self._world.shared(DrawnTable).unsimplified
        while tolerance and waiting:
            model = waiting.pop()
            shape_of(model).simplify(model)
        draw_list.choose_detail(
            eye, projection_of(camera, aspect, 1, 2) if projection is None else projection, tolerance
        )
        if projection is None:
            return look_through(camera, eye, turn, aspect, draw_list)
        given = View(eye, turn, projection)
        return given, draw_list.cull(given.planes())

    def surroundings(self) -> Surroundings:
        return surroundings_of(self._world, self.time)

    def watch_all(self) -> None:
        """Makes every table now, while the world is current, so that none is found lacking in mid-draw."""
        for make in (CAMERAS, *TABLES):
            self._world.shared(make)
        self.drawn()

    def _camera(self, entity: int | None) -> tuple[Camera, Transform | None] | None:
        cameras = self._world.shared(CAMERAS)
        if entity is not None and (not isinstance(entity, int) or entity not in cameras):
            raise ValueError(
                f"camera must be an entity that has a Camera in the plugin's world, not {entity!r}"
            )
        info = active_camera(self._world) if entity is None else cameras[entity]
        return None if info is None else (info.components[Camera], info.components.get(Transform))


def drawables_of(tick: Tick, user: str) -> Drawables:
    if Drawables not in tick.kept:
        raise RuntimeError(f"call install(window) before making a {user}")
    found: Drawables = tick.kept[Drawables]
    return found
