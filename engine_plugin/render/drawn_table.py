"""A row for each mesh of a world, and for each part that one wears."""

from functools import partial
from weakref import WeakSet

from engine_plugin.assets.model import Model
from engine_plugin.kernels.records import CharacterRow
from engine_plugin.kernels.render.records import PAGE_TEXELS, DrawnRow
from engine_plugin.tables.mesh_instance import MeshInstance
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo


class DrawnTable:
    """An entity's key is its number. That of a worn part is the number with the part's place."""

    def __init__(self, world: WorldIndex) -> None:
        self._world = world
        self.drawn: AddressTable[DrawnRow, MeshInstance] = AddressTable(DrawnRow)
        self.worn: AddressTable[CharacterRow, None] = AddressTable(CharacterRow)
        self._dressed: set[int] = set()  # These have changed their parts.
        self._is_changed = False
        self.unsimplified: WeakSet[Model] = WeakSet()
        world.subscribe(self._entity_changed)

    def refresh(self) -> bool:
        """Whether a mesh has come or gone since the last call."""
        while self._dressed:
            entity = self._dressed.pop()
            self._entity_changed(entity, None, self._world.get(entity))
        is_changed, self._is_changed = self._is_changed, False
        return is_changed

    def worn_rows(self, entity: int) -> list[int]:
        rows: list[int] = []
        while (row := self.drawn.place_of((entity, len(rows)))) is not None:
            rows.append(row)
        return rows

    def _entity_changed(self, entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
        for place in range(len(self.worn_rows(entity)) if self.worn else 0):
            self.drawn.drop((entity, place))
            self.worn.drop((entity, place))
        if info and (mesh := info.mesh) and self._world.problems.attempt(info, _check_size, mesh):
            self._is_changed |= self.drawn.get(entity) is not mesh
            self.drawn.put(entity, mesh, info, packed_at=-1)
            self.unsimplified.update(
                one.model for one in mesh.with_pieces() if one.style.shape.levels is None
            )
            mesh.on_change = partial(self._dressed.add, entity)
            for place, (piece, *_) in enumerate(mesh.worn.values()):
                piece.palette.skeleton = 0  # A new Skeleton may lie where an old one did.
                self.worn.put((entity, place), None, skeleton=info.skeleton, palette=piece.palette)
                own = {"palette": piece.palette, "look": piece.look, "wearer": mesh.palette}
                self.drawn.put((entity, place), piece, info, packed_at=-1, **own)
        elif dropped := self.drawn.drop(entity):
            dropped.palette.culled, self._is_changed = False, True


def _check_size(mesh: MeshInstance) -> None:
    for shape in (one.style.shape for one in mesh.with_pieces()):
        if 4 * shape.entry_count + len(shape.meshes) + shape.morph_count > PAGE_TEXELS:
            raise ValueError(
                f"{mesh.model!r} binds {shape.entry_count:,} pairs of a joint and a skin, too many to draw"
            )
