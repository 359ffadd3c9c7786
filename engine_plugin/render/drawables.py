"""What a world shows: its meshes, cameras and lights, kept up to date for the two drawing systems."""

from engine_plugin.assets.arrays import Floats
from engine_plugin.components.ambient_light import AmbientLight
from engine_plugin.components.camera import Camera
from engine_plugin.components.directional_light import DirectionalLight
from engine_plugin.components.fog import Fog
from engine_plugin.components.sky import Sky
from engine_plugin.components.transform import Transform
from engine_plugin.kernels.hierarchy import update_palettes
from engine_plugin.kernels.render.records import PAGE_TEXELS, DrawnRow
from engine_plugin.render.draw_list import DrawList, Palettes, Seen
from engine_plugin.render.frame import Surroundings
from engine_plugin.render.lights import choose_suns
from engine_plugin.render.view import Framing, View, from_transform, from_view_matrix, look_through
from engine_plugin.tables.mesh_instance import MeshInstance
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.cameras import CAMERAS, active_camera
from engine_plugin.world.component_table import EntitiesWith
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo
from engine_plugin.world.tick import Tick

_SUNS, _AMBIENT, _FOGS, _SKIES = map(EntitiesWith, (DirectionalLight, AmbientLight, Fog, Sky))


class Drawables:
    """It makes no GL call, since any context may be current in a tick. `Plugin.draw` submits it."""

    def __init__(self, world: WorldIndex) -> None:
        self.palettes = Palettes()
        self._world = world
        self._framing = Framing()

    def drawn(self) -> AddressTable[DrawnRow, MeshInstance]:
        return self._world.shared(self._make_table)

    def pack(self) -> None:
        """Catches up with late writes to poses and looks. Nearly free if there were none."""
        drawn = self.drawn()
        self._world.workers.run(update_palettes, self._world.characters.rows)
        self.palettes.pack(drawn.rows)

    def place(self) -> DrawList:
        drawn = self.drawn()
        draw_list = DrawList(drawn.rows, drawn.members)
        if active_camera(self._world) is None:
            self._framing.follow(draw_list.corners)
        return draw_list

    def row_of(self, entity: int) -> int:
        row = self.drawn().place_of(entity)
        if row is None:
            raise ValueError(f"entity {entity!r} has no SkinnedMesh in the plugin's world")
        return row

    def look(
        self,
        draw_list: DrawList,
        aspect: float,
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
        if projection is None:
            return look_through(camera, eye, turn, aspect, draw_list)
        given = View(eye, turn, projection)
        return given, draw_list.cull(given.planes())

    def surroundings(self) -> Surroundings:
        suns, ambient, fogs, skies = map(self._world.shared, (_SUNS, _AMBIENT, _FOGS, _SKIES))
        return Surroundings(
            choose_suns(
                [(i.components[DirectionalLight], i.components.get(Transform)) for i in suns.values()]
            ),
            [info.components[AmbientLight] for info in ambient.values()],
            fogs[max(fogs)].components[Fog] if fogs else None,
            skies[max(skies)].components[Sky] if skies else None,
        )

    def watch_all(self) -> None:
        """Makes every table now, while the world is current, so that none is found lacking in mid-draw."""
        for make in (CAMERAS, _SUNS, _AMBIENT, _FOGS, _SKIES):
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

    def _make_table(self, world: WorldIndex) -> AddressTable[DrawnRow, MeshInstance]:
        table: AddressTable[DrawnRow, MeshInstance] = AddressTable(DrawnRow)

        def entity_changed(entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
            if info and (mesh := info.mesh) and world.problems.attempt(info, _check_size, mesh):
                if table.get(entity) is not mesh:
                    self._framing.forget()
                table.put(entity, mesh, info, packed_at=-1)
            elif dropped := table.drop(entity):
                dropped.palette.culled = False
                self._framing.forget()

        world.subscribe(entity_changed)
        return table


def _check_size(mesh: MeshInstance) -> None:
    shape = mesh.style.shape
    if 4 * shape.entry_count + len(shape.meshes) + shape.morph_count > PAGE_TEXELS:
        raise ValueError(
            f"{mesh.model!r} binds {shape.entry_count:,} pairs of a joint and a skin, too many to draw"
        )


def drawables_of(tick: Tick, user: str) -> Drawables:
    if Drawables not in tick.kept:
        raise RuntimeError(f"call install(window) before making a {user}")
    found: Drawables = tick.kept[Drawables]
    return found
