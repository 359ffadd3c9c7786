"""Notices that a model's files have changed, and loads it again."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any
from weakref import WeakSet

import esper

from engine_plugin.assets.errors import ModelError, ModelWarning
from engine_plugin.assets.material import all_textures
from engine_plugin.assets.model import Model
from engine_plugin.components.mesh_collider import MeshCollider
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.ecs.database import add_processor
from engine_plugin.ecs.lock import LOCK
from engine_plugin.formats.loading import in_background, load_model
from engine_plugin.formats.source import FILES_READ, FilePath, file_version
from engine_plugin.physics.level import Level
from engine_plugin.reloading.replacing import Replacement
from engine_plugin.stage import Stage
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.tick import Tick, current_tick

RELOADED = "model_reloaded"
INTERVAL = 0.25  # The seconds between looks at the files. They must stay as they are from one to the next.


def watch_model(source: FilePath | Callable[[], Model]) -> Model:
    """Loads a model, and loads it again whenever one of its files changes. Call it after `install`.

    `source` is a path, or a function that loads and prepares one, such as
    `lambda: load_model("hero.fbx").fitted(1.8)`. The new model replaces the old on the current world's
    entities, which keep their state, and "model_reloaded" is dispatched with it. One that cannot be loaded
    gives a `ModelWarning`, and nothing changes.
    """
    tick = current_tick("watch_model")
    watch = _Watch(source if callable(source) else lambda: load_model(source))
    if ReloadSystem not in tick.kept:
        tick.kept[ReloadSystem] = system = ReloadSystem(tick)
        add_processor(system, Stage.CONTROL + 90)
        tick.on_close.append(system.watches.clear)
    tick.kept[ReloadSystem].watches.append(watch)
    return watch.model


class _Watch:
    def __init__(self, make: Callable[[], Model]) -> None:
        self._make = make
        self._loading: Future[Model] | None = None
        self._tried: dict[Path, object] = {}  # The versions of the files, as they were last read.
        self.model = self._load()
        if not self._tried:
            raise ValueError("source read no file, so there is nothing to watch: have it call load_model")
        self._seen = dict(self._tried)
        self.former: WeakSet[Model] = WeakSet()  # A game may still spawn these.

    def poll(self) -> Model | None:
        """A new model, once one is ready. It raises what loading has raised."""
        if self._loading and not self._loading.done():
            return None
        loading, self._loading = self._loading, None
        before, self._seen = self._seen, {path: file_version(path) for path in self._tried}
        if self._seen == self._tried:
            return self._whole(loading.result()) if loading else None
        if self._seen == before:
            self._tried = dict(self._seen)
            self._loading = in_background(self._load)
        return None

    def _load(self) -> Model:
        token = FILES_READ.set(self._tried)
        try:
            model = self._make()
        finally:
            FILES_READ.reset(token)
        if not isinstance(model, Model):
            raise TypeError(f"source must give a Model, not {model!r:.80}")
        return model

    def _whole(self, model: Model) -> Model:
        """A reader does without a texture that is half written, but here that would show."""
        new = set(model.warnings) - set(self.model.warnings)
        if new and _textures(model) < _textures(self.model):
            raise ModelError(min(new))
        return model


class ReloadSystem(esper.Processor):
    def __init__(self, tick: Tick) -> None:
        self.watches: list[_Watch] = []
        self._tick, self._next_look = tick, 0.0

    def process(self, *args: Any, **kwargs: Any) -> None:
        if not self._tick.world.database.is_current():
            return
        if monotonic() >= self._next_look:
            self._next_look = monotonic() + INTERVAL
            for watch in self.watches:
                self._look(watch)
        if any(watch.former for watch in self.watches):
            with LOCK:
                self._tick.enter()
                changed = self._tick.world.shared(_changed_entities)
                entities = sorted(changed)
                changed.clear()
            for watch in self.watches:
                for old in list(watch.former) if entities else ():
                    with _excused(f"a former model {old.name!r} stays in use"):
                        self._replace(old, watch.model, entities)

    def _look(self, watch: _Watch) -> None:
        former = watch.model
        with _excused(f"model {former.name!r} stays as it was"):
            if model := watch.poll():
                self._replace(former, model, self._tick.world.database.entities)
                watch.former.add(former)
                watch.model = model
        if watch.model is not former:
            esper.dispatch_event(RELOADED, watch.model)

    def _replace(self, old: Model, new: Model, entities: Iterable[int]) -> None:
        world, replacement = self._tick.world, Replacement(old, new)
        with LOCK:
            for entity in entities:
                replacement.prepare(entity, world.database.entities.get(entity, {}))
            if replacement.entities:
                replacement.apply()
                world.problems.excused |= replacement.entities
                world.invalidate()
                if Level in self._tick.kept:
                    self._tick.kept[Level].invalidate()
        if replacement.lost:
            lost = ", ".join(sorted(replacement.lost))
            warnings.warn(f"model {new.name!r} no longer has {lost}", ModelWarning, stacklevel=1)


def _changed_entities(world: WorldIndex) -> set[int]:
    """Those that have come, or have had a component added, since this was last emptied."""
    changed: set[int] = set()
    world.subscribe(lambda entity, old, new: changed.add(entity) if new else None, SkinnedMesh, MeshCollider)
    return changed


@contextmanager
def _excused(outcome: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The game's own function may raise anything.
        warnings.warn(f"{outcome}: {error}", ModelWarning, stacklevel=1)


def _textures(model: Model) -> int:
    return sum(len(list(all_textures(mesh.material))) for mesh in model.meshes)
