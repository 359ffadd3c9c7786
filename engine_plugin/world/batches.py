"""Groups a world's skeletons by rig, for a game's own processors."""

from engine_plugin.assets.rig import Rig
from engine_plugin.layers.batch import SkeletonBatch
from engine_plugin.systems.reporting import installed
from engine_plugin.world.address_table import Roster
from engine_plugin.world.index import Actor, Scene

_ENTITY, _SKELETON, _TRANSFORM = range(3)  # columns


class _Query:
    """The skeletons whose entities have all of `kinds`. A batch is kept until one of its members changes."""

    def __init__(self, scene: Scene, kinds: frozenset[type]) -> None:
        self._kinds = kinds
        self._rigs: dict[int, Rig] = {}  # by entity
        self._members: dict[Rig, Roster[Actor]] = {}
        self._batches: dict[Rig, SkeletonBatch] = {}
        scene.subscribe(self)

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        if (rig := self._rigs.pop(entity, None)) is not None:
            self._batches.pop(rig, None)
            self._members[rig].drop(entity)
            if not self._members[rig]:
                del self._members[rig]
        if actor and actor.skeleton and self._kinds <= actor.components.keys():
            rig = self._rigs[entity] = actor.skeleton._rig
            self._batches.pop(rig, None)
            if rig not in self._members:
                self._members[rig] = Roster(3)
            transform = actor.transform._address if actor.transform else 0
            self._members[rig].put(entity, actor, (entity, actor.skeleton._address, transform))

    def batches(self) -> list[SkeletonBatch]:
        for rig in self._members.keys() - self._batches.keys():
            roster = self._members[rig]
            rows = roster.table[roster.table[:, _ENTITY].argsort()]
            self._batches[rig] = SkeletonBatch(
                rig, rows[:, _ENTITY], rows[:, _SKELETON], rows[:, _TRANSFORM], tuple(roster.members)
            )
        return sorted(self._batches.values(), key=lambda batch: batch.entities[0])


def _queries(scene: Scene) -> dict[frozenset[type], _Query]:
    return {}


def skeleton_batches(*component_types: type) -> list[SkeletonBatch]:
    """One batch for each rig in the current world, of the entities that also have all these components.

    Call it in every tick: it costs next to nothing. Rows are in the order of their entities.
    """
    for kind in component_types:
        if not isinstance(kind, type):
            raise TypeError(f"skeleton_batches takes component classes, not {kind!r}")
    reporting = installed()
    if reporting is None:
        raise RuntimeError("call install() in this esper world before skeleton_batches()")
    scene, kinds = reporting.scene, frozenset(component_types)
    scene.refresh()
    queries = scene.shared(_queries)
    if kinds not in queries:
        queries[kinds] = _Query(scene, kinds)
    return queries[kinds].batches()
