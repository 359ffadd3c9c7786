"""What the systems of one world share: which components belong together, checked once per change."""

import warnings
import weakref
from collections.abc import Callable
from time import perf_counter
from typing import Any, Protocol, TypeVar

from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.root_motion import RootMotion
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.components.transform import Transform
from engine_plugin.kernels.records import ACTOR_COLUMNS
from engine_plugin.kernels.runtime.workers import Workers
from engine_plugin.world.address_table import Roster
from engine_plugin.world.changes import Components, WorldWatch

_C = TypeVar("_C")

_MOST_PROBLEMS = 20  # kept per tick


class Actor:
    """An entity as the systems see it. A component that cannot be used is None here."""

    __slots__ = (
        "claimed",
        "complaints",
        "components",
        "entity",
        "mesh",
        "player",
        "root_motion",
        "skeleton",
        "transform",
    )

    def __init__(self, entity: int, components: Components, complaints: set[str]) -> None:
        self.entity = entity
        self.components = components
        self.complaints = complaints  # those already made about this entity
        self.claimed: list[object] = []
        self.transform: Transform | None = components.get(Transform)
        self.skeleton: Skeleton | None = None
        self.player: AnimationPlayer | None = None
        self.mesh: SkinnedMesh | None = None
        self.root_motion: RootMotion | None = None


class Listener(Protocol):
    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        """An entity is new, has other components than before, or with None is gone."""


class Scene:
    def __init__(self, threads: int) -> None:
        self.workers = Workers(threads)
        self.actors: Roster[Actor] = Roster(ACTOR_COLUMNS)
        self.problems: list[Exception] = []  # raised when the tick is over
        self.eventful: dict[Actor, None] = {}  # whose events have handlers waiting, in order
        self.timings: dict[str, float] = {}
        self.refresh_seconds = 0.0  # since the last tick ended
        self._watch = WorldWatch()
        self._watch.add_types(Skeleton, SkinnedMesh, AnimationPlayer, Transform, RootMotion)
        self._listeners: list[weakref.ref[Listener]] = []
        self._owners: dict[int, int] = {}  # id of a component: its entity
        self._refused: set[int] = set()  # entities that share a component, to be tried again
        self._shared: dict[object, Any] = {}
        self.world = self._watch.world

    def shared(self, kind: Callable[["Scene"], _C]) -> _C:
        """The scene's one `kind(scene)`, for what several systems have in common."""
        if kind not in self._shared:
            self._shared[kind] = kind(self)
        found: _C = self._shared[kind]
        return found

    def subscribe(self, listener: Listener, *types: type) -> None:
        """Tells `listener`, for as long as it lives, of all actors. Entities with these `types` count too."""
        self._watch.add_types(*types)
        self._listeners.append(weakref.ref(listener))
        for actor in self.actors.members:
            listener._actor_changed(actor.entity, actor)

    def refresh(self) -> None:
        """Catches up with the world. Nearly free if nothing was added or removed."""
        if self._watch.is_stale():
            started = perf_counter()
            if changes := self._watch.changes():
                self._apply(changes)
            self.refresh_seconds += perf_counter() - started

    def _apply(self, changes: dict[int, Components | None]) -> None:
        for entity in self._refused - changes.keys():
            changes[entity] = actor.components if (actor := self.actors.get(entity)) else None
        self._refused.clear()
        for entity in changes:  # all at once, so that a component can move between entities
            if old := self.actors.get(entity):
                for component in old.claimed:
                    del self._owners[id(component)]
        listeners = [listener for ref in self._listeners if (listener := ref()) is not None]
        for entity, components in changes.items():
            if components is None:
                self.actors.drop(entity)
            actor = None if components is None else self._cast(entity, components)
            for listener in listeners:
                listener._actor_changed(entity, actor)

    def close(self) -> None:
        """Lets go of every component."""
        self.workers.close()
        for entity in [actor.entity for actor in self.actors.members]:
            self.actors.drop(entity)
            for ref in self._listeners:
                if (listener := ref()) is not None:
                    listener._actor_changed(entity, None)
        self._owners.clear()
        self._shared.clear()
        self._watch = WorldWatch()

    def claim(self, actor: Actor, kind: type[_C]) -> _C | None:
        """The actor's component of this type, unless another entity has the same object."""
        component: _C | None = actor.components.get(kind)
        if component is None:
            return None
        owner = self._owners.get(id(component))
        if owner is None:
            self._owners[id(component)] = actor.entity
            actor.claimed.append(component)
        elif owner != actor.entity:
            self._refused.add(actor.entity)
            cause = (
                f"its {kind.__name__} already belongs to entity {owner}. Give it its own, or a copy.deepcopy"
            )
            self.complain(actor, ValueError(cause))
            return None
        return component

    def attempt(self, actor: Actor, action: Callable[..., object], *args: Any) -> bool:
        """Runs a step that a game's mistake can break. On failure it complains, and returns False."""
        try:
            action(*args)
        except (ValueError, LookupError, TypeError) as error:
            self.complain(actor, error)
            return False
        return True

    def complain(self, actor: Actor, error: Exception) -> None:
        """Has a mistake in an entity's make-up raised at the end of the tick, once."""
        if str(error) not in actor.complaints:
            actor.complaints.add(str(error))
            error.args = (f"entity {actor.entity}: {error}",)
            self.report(error)

    def report(self, error: Exception) -> None:
        """Has an error raised at the end of the tick, so that the other characters finish theirs."""
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(error)

    def note_missing(self, actor: Actor, kind: type, needed: type, effect: str = "does nothing") -> None:
        """Warns of a component that waits for another. That is no error, since components come and go."""
        if needed not in actor.components:
            self.warn(actor, f"has no {needed.__name__}, so its {kind.__name__} {effect}")

    def warn(self, actor: Actor, remark: str) -> None:
        """Once for each entity and remark."""
        if (message := f"entity {actor.entity} {remark}") not in actor.complaints:
            actor.complaints.add(message)
            try:
                warnings.warn(message, RuntimeWarning, stacklevel=1)
            except RuntimeWarning as error:  # the game has turned warnings into errors
                self.report(error)

    def _cast(self, entity: int, components: Components) -> Actor:
        old = self.actors.get(entity)
        same = old is not None and old.components.get(Skeleton) is components.get(Skeleton)
        actor = Actor(entity, components, old.complaints if old and same else set())
        skeleton = actor.skeleton = self.claim(actor, Skeleton)
        player, mesh = self.claim(actor, AnimationPlayer), self.claim(actor, SkinnedMesh)
        if skeleton is None:
            actor.mesh = mesh
            if mesh and mesh._style.shape.skinned:
                self.note_missing(actor, SkinnedMesh, Skeleton, "stays in its rest pose")
            if player:
                self.note_missing(actor, AnimationPlayer, Skeleton)
        else:
            skeleton._entity, skeleton._transform = entity, actor.transform
            skeleton._record.edited = True
            if mesh and self.attempt(actor, mesh._check_fits, skeleton):
                actor.mesh = mesh
            if player:
                self.attempt(actor, self._bind_player, actor, player, skeleton)
        if actor.mesh:
            actor.mesh._record.skeleton = 0  # a new Skeleton may lie where an old one did
        row = (
            skeleton._address if skeleton else 0,
            actor.player._mixer.address if actor.player else 0,
            actor.mesh._address if actor.mesh else 0,
            actor.transform._address if actor.transform else 0,
            actor.root_motion._address if actor.root_motion else 0,
            0,
        )
        self.actors.put(entity, actor, row)
        return actor

    def _bind_player(self, actor: Actor, player: AnimationPlayer, skeleton: Skeleton) -> None:
        motion = self.claim(actor, RootMotion)
        if motion and not self.attempt(actor, motion._extraction, skeleton.rig):
            motion = None
        player._mixer.bind(skeleton.rig, motion._extraction(skeleton.rig) if motion else None)
        actor.player, actor.root_motion = player, motion
        if motion and motion.apply and actor.transform is None:
            self.note_missing(actor, RootMotion, Transform)
