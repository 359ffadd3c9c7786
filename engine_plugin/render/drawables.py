"""What a world shows: its meshes, cameras and lights, kept up to date for the two drawing systems."""

from typing import Any

from engine_plugin.assets.arrays import Floats
from engine_plugin.components.ambient_light import AmbientLight
from engine_plugin.components.camera import Camera, newest_active
from engine_plugin.components.directional_light import DirectionalLight
from engine_plugin.components.fog import Fog
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.components.sky import Sky
from engine_plugin.components.transform import Transform
from engine_plugin.kernels.render.records import DRAWN_COLUMNS, PAGE_TEXELS
from engine_plugin.kernels.runtime.memory import address_of
from engine_plugin.kernels.runtime.workers import update_palettes
from engine_plugin.render.draw_list import DrawList, Palettes, Seen
from engine_plugin.render.frame import Surroundings
from engine_plugin.render.lights import choose_suns
from engine_plugin.render.view import Framing, View, from_transform, from_view_matrix, look_through
from engine_plugin.world.address_table import Roster
from engine_plugin.world.index import Actor, Scene

_FIXTURES = (Camera, DirectionalLight, AmbientLight, Fog, Sky)


class Drawables:
    def __init__(self, scene: Scene) -> None:
        self.palettes = Palettes()
        self._scene = scene
        self._drawn: Roster[SkinnedMesh] = Roster(DRAWN_COLUMNS)  # the scene's actors keep the rest alive
        self._fixtures: dict[type, dict[int, tuple[Any, Transform | None]]] = {kind: {} for kind in _FIXTURES}
        self._furnished: set[int] = set()  # the entities in `_fixtures`
        self._framing = Framing()
        scene.subscribe(self, *_FIXTURES)

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        if actor and (mesh := actor.mesh) and self._fits(actor, mesh):
            if self._drawn.get(entity) is not mesh:
                self._framing.forget()
            skeleton, transform = actor.skeleton, actor.transform
            posed, placed = skeleton._address if skeleton else 0, transform._address if transform else 0
            self._drawn.put(entity, mesh, (posed, mesh._address, placed, address_of(mesh._look), -1, 0, 0, 0))
        elif dropped := self._drawn.drop(entity):
            dropped._record.culled = False
            self._framing.forget()
        if entity in self._furnished:
            self._furnished.remove(entity)
            for fixtures in self._fixtures.values():
                fixtures.pop(entity, None)
        if actor and not actor.components.keys().isdisjoint(_FIXTURES):
            self._furnished.add(entity)
            for kind in actor.components.keys() & _FIXTURES:
                self._fixtures[kind][entity] = actor.components[kind], actor.transform

    def pack(self) -> None:
        """Catches up with late writes to poses and looks. Nearly free if there were none."""
        self._scene.workers.run(update_palettes, self._scene.actors.table)
        self.palettes.pack(self._drawn.table)

    def place(self) -> DrawList:
        draw_list = DrawList(self._drawn.table, self._drawn.members)
        if not any(camera.active for camera, _ in self._fixtures[Camera].values()):
            self._framing.follow(draw_list.corners)
        return draw_list

    def row_of(self, entity: int) -> int:
        row = self._drawn.row_of(entity)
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
        suns = choose_suns(self._fixtures[DirectionalLight].values())
        ambient = [light for light, _ in self._fixtures[AmbientLight].values()]
        return Surroundings(suns, ambient, self._newest(Fog), self._newest(Sky))

    def _camera(self, entity: int | None) -> tuple[Camera, Transform | None] | None:
        cameras = self._fixtures[Camera]
        if entity is None:
            return newest_active(cameras)
        if not isinstance(entity, int) or entity not in cameras:
            raise ValueError(
                f"camera must be an entity that has a Camera in the plugin's world, not {entity!r}"
            )
        return cameras[entity]

    def _newest(self, kind: type) -> Any:
        fixtures = self._fixtures[kind]
        return fixtures[max(fixtures)][0] if fixtures else None

    def _fits(self, actor: Actor, mesh: SkinnedMesh) -> bool:
        shape = mesh._style.shape
        if 4 * shape.entry_count + len(shape.meshes) + shape.morph_count <= PAGE_TEXELS:
            return True
        cause = f"{mesh.model!r} binds {shape.entry_count:,} pairs of a joint and a skin, too many to draw"
        self._scene.complain(actor, ValueError(cause))
        return False
