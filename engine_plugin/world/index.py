"""What the systems of one world share: which entity has what, checked once per change."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeAlias, TypeVar, cast

from engine_plugin.components.skeleton import Skeleton
from engine_plugin.ecs.database import NO_STAMP, Components, Database, current_stamp
from engine_plugin.kernels.physics.bodies import LevelRecord
from engine_plugin.kernels.records import CharacterRow
from engine_plugin.kernels.runtime.workers import Workers
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.changes import ChangeTracker
from engine_plugin.world.characters import CHARACTER_TYPES, bind_character
from engine_plugin.world.claims import Claims
from engine_plugin.world.info import EntityInfo
from engine_plugin.world.problems import Problems

_T = TypeVar("_T")

# It is told of an entity, with its former info and its new one. Either is None if there is no such entity.
Listener: TypeAlias = Callable[[int, EntityInfo | None, EntityInfo | None], None]


class WorldIndex:
    """All that it holds is worked out from the world's components, so it can be built again at any time."""

    def __init__(self, threads: int) -> None:
        self.database = Database()
        self.workers = Workers(threads)
        self.problems = Problems()
        self.tracker = ChangeTracker(self.database, *CHARACTER_TYPES)
        self.unserved: dict[type, str] = {}  # By component type, the call that would install its system.
        self.on_change: list[Callable[[], None]] = []  # For those that keep track of the world themselves.
        self.level = LevelRecord()  # It has no bodies until `install_gameplay`.
        self.refresh_seconds = 0.0  # Since the last tick ended.
        self._reset()

    def get(self, entity: int) -> EntityInfo | None:
        return self.characters.get(entity)

    def shared(self, make: Callable[["WorldIndex"], _T]) -> _T:
        """The one `make(world)`. Ask in every tick, since it is made anew when the index is built again."""
        if make not in self._shared:
            self._is_sound, was_sound = False, self._is_sound  # `make` may ask for another.
            self._shared[make] = make(self)
            self._is_sound = was_sound
            if was_sound and self.database.is_current():
                self.refresh()
        found: _T = self._shared[make]
        return found

    def subscribe(self, listener: Listener, *types: type) -> None:
        """Tells `listener` of every entity, now and when it changes. Those with these `types` count too.

        Call it from the `make` of `shared`.
        """
        self.tracker.add_types(*types)
        self._listeners.append(listener)
        for info in self.characters.members:
            listener(info.entity, None, info)

    def include(self, entity: int) -> EntityInfo:
        """The info of a living entity, which is watched from now on even if it has none of our components."""
        self._included.add(entity)
        if self.get(entity) is None:
            self._apply({entity: self.tracker.include(entity)}, retry=False)
        return cast(EntityInfo, self.get(entity))

    def refresh(self) -> None:
        """Catches up with the world, which must be current. It is nearly free if nothing came or went."""
        if self._is_sound and current_stamp() is self.tracker.stamp:
            return
        started = perf_counter()
        if not self._is_sound:
            self._reset()
        self._is_sound = False  # Until the end, which Ctrl-C may keep it from reaching.
        if self.tracker.is_renumbered():
            self._drop_all()
        if changes := self.tracker.changes(also=self._included):
            self._apply(changes)
        for action in self.on_change:
            action()
        self._is_sound = True
        self.refresh_seconds += perf_counter() - started

    def invalidate(self) -> None:
        """Has the index built again, after something was interrupted that may have left a table half done."""
        self._is_sound = False
        self.tracker.stamp = NO_STAMP

    def close(self) -> None:
        """Lets go of every component."""
        self.workers.close()
        if self._is_sound:
            self._drop_all()
        self._reset()

    def _reset(self) -> None:
        former = getattr(self, "characters", None)
        self._complaints = {info.entity: info.complaints for info in former.members} if former else {}
        self.characters: AddressTable[CharacterRow, EntityInfo] = AddressTable(CharacterRow)
        self.claims = Claims(self.problems)
        self._listeners: list[Listener] = []
        self._shared: dict[object, Any] = {}
        self._included: set[int] = set()
        self.tracker.forget()
        self._is_sound = True

    def _drop_all(self) -> None:
        self._apply(dict.fromkeys(info.entity for info in self.characters.members))
        self._complaints.clear()
        self.tracker.forget()

    def _apply(self, changes: dict[int, Components | None], retry: bool = True) -> None:
        characters, claims = self.characters, self.claims
        if retry and claims.refused:
            for entity in sorted(claims.refused - changes.keys()):
                changes[entity] = info.components if (info := characters.get(entity)) else None
            claims.refused.clear()
        olds = list(map(characters.get, changes))
        # All let go at once, so that a component can move between entities.
        for former in filter(None, olds):
            claims.release(former.claimed)
        for (entity, components), old in zip(changes.items(), olds, strict=True):
            if components is None:
                characters.drop(entity)
                self._included.discard(entity)
            new = None if components is None else self._describe(entity, components, old)
            for listener in self._listeners:
                listener(entity, old, new)

    def _describe(self, entity: int, components: Components, old: EntityInfo | None) -> EntityInfo:
        if old is not None and old.components.get(Skeleton) is components.get(Skeleton):
            complaints = old.complaints
        else:
            complaints = self._complaints.pop(entity, None) or set()
        info = EntityInfo(entity, components, self.database.entities.get(entity, components), complaints)
        bind_character(info, self.claims, self.problems)
        self.characters.put(entity, info, info)
        for kind, call in self.unserved.items():
            if kind in components:
                self.problems.warn(
                    info, f"entity {entity} has a {kind.__name__}, which does nothing until {call}"
                )
        return info
