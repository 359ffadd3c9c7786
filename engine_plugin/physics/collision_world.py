"""The solid parts of a world."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.anatomy import role_of
from engine_plugin.assets.arrays import LARGEST, Floats, as_direction, as_vector, finite, sample_points
from engine_plugin.assets.shapes import Capsule
from engine_plugin.components.body_shapes import BodyShapes
from engine_plugin.ecs.database import current_stamp, in_world
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.settings import entity_or_none, layer_bits
from engine_plugin.kernels.physics.capsules import TargetRow, cast_at_bodies
from engine_plugin.kernels.physics.casting import HIT_SIZE, cast_rays, find_heights
from engine_plugin.kernels.runtime.types import Doubles, Longs
from engine_plugin.physics.hits import RayHit, RayHits
from engine_plugin.physics.level import Level, level_of
from engine_plugin.physics.sweeps import sweep_rays
from engine_plugin.physics.swings import Swings
from engine_plugin.physics.targets import Targets
from engine_plugin.tables.shape_table import ShapeTable
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.info import EntityInfo
from engine_plugin.world.tick import Tick


class CollisionWorld:
    """Every collider of one esper world, where it is now, and the floor. `install_gameplay` gives it."""

    def __init__(self, level: Level, tick: Tick) -> None:
        self._level, self._tick, self._swings = level, tick, Swings(tick)

    @property
    def floor(self) -> float | None:
        """The height of an endless level ground, or None."""
        return None if self._level.record.floor == -math.inf else self._level.record.floor

    @floor.setter
    def floor(self, height: float | None) -> None:
        self._level.record.floor = -math.inf if height is None else finite(height, "floor")

    @property
    @locked
    def boxes(self) -> tuple[Floats, Floats, Floats]:
        """Centres, half extents and rotations in the world: `plugin.draw_boxes(*world.boxes)`."""
        rows = self._level.boxes()
        return rows[:, :3], rows[:, 7:], rows[:, 3:7]

    @locked
    def capsules(self, entity: int | None = None) -> tuple[Floats, Floats, Floats]:
        """Starts, ends and radii of an entity's `BodyShapes`, or of all, as `draw_capsules` takes them."""
        table = self._targets()
        placed = [
            shapes.placed(info.skeleton.address, info.transform.address if info.transform else 0)
            for info, shapes in (table.members if table else ())
            if info.skeleton and entity in (None, info.entity)
        ]
        rows = np.concatenate([np.zeros((0, 7)), *placed])
        return rows[:, :3], rows[:, 3:6], rows[:, 6]

    @locked
    def ground_height(
        self,
        x: ArrayLike,
        z: ArrayLike,
        *,
        below: ArrayLike | None = None,
        ignore: int | None = None,
        layers: int = -1,
    ) -> Floats:
        """The highest surface at each (x, z), or NaN. With `below`, the first one down from that height.

        The colliders of the entity `ignore` do not count, nor those that are in none of the `layers`.
        """
        tops = math.inf if below is None else _numbers(below, "below")
        xs, ys, zs = sample_points(x, tops, z)
        find_heights(
            self._level.placed(),
            _entity(ignore),
            layer_bits(layers, "layers"),
            xs.ravel(),
            ys.ravel(),
            zs.ravel(),
        )
        return ys[()]

    def raycast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        *,
        margin: float = 0.0,
        ignore: int | None = None,
        layers: int = -1,
        max_distance: float | None = None,
        bodies: bool = True,
    ) -> RayHit | None:
        """The first thing in a ray's way, with every surface moved out by `margin`.

        With `bodies` it also finds `BodyShapes`. A box or a capsule that the ray starts in does not count.
        `ignore` and `layers` are as for `ground_height`.
        """
        return self._cast_one(
            origin, direction, finite(margin, "margin", 0), True, ignore, layers, max_distance, bodies
        )

    def spherecast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        radius: float,
        *,
        ignore: int | None = None,
        layers: int = -1,
        max_distance: float | None = None,
    ) -> RayHit | None:
        """Like `raycast`, for a moving sphere. The distance is how far its centre gets.

        A surface that it overlaps at the start stops it at once, unless it moves along or away.
        """
        return self._cast_one(
            origin, direction, finite(radius, "radius", 0), False, ignore, layers, max_distance
        )

    def raycast_many(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        *,
        radius: float = 0.0,
        ignore: int | None = None,
        layers: int = -1,
        max_distance: ArrayLike | None = None,
    ) -> RayHits:
        """Arrays of rays, or with a `radius` of spheres. One origin or direction can serve all."""
        starts, ways = _numbers(origins, "origins"), _numbers(directions, "directions")
        reach = np.array(math.inf) if max_distance is None else np.array(max_distance, np.float64)
        if not (reach >= 0).all():
            raise ValueError("max_distance must be at least 0")
        shapes = f"{starts.shape}, {ways.shape} and {reach.shape}"
        try:
            rays = np.empty((*np.broadcast_shapes(starts.shape[:-1], ways.shape[:-1], reach.shape), 7))
            rays[..., :3], rays[..., 3:6], rays[..., 6] = starts, ways, reach
            is_fit = starts.shape[-1:] == ways.shape[-1:] == (3,)
        except ValueError:
            is_fit = False
        if not is_fit:
            raise ValueError(f"origins and directions must be (n, 3), and max_distance (n,), not {shapes}")
        lengths = np.sqrt(np.einsum("...i,...i", ways, ways))
        if not lengths.all():
            raise ValueError("directions must not be all zeros")
        rays[..., 3:6] /= lengths[..., None]
        hits, entities, joints = self._cast(rays, finite(radius, "radius", 0), False, ignore, layers)
        return RayHits(hits[..., 0], entities, hits[..., 1:4], hits[..., 4:], joints)

    @locked
    def sweep(
        self,
        before: ArrayLike,
        after: ArrayLike,
        radius: float = 0.02,
        *,
        ignore: int | None = None,
        layers: int = -1,
    ) -> RayHit | None:
        """The first thing that a blade meets as it swings.

        `before` and `after` are each its base and its tip. The hit's distance is the share of the swing, from
        0 to 1.
        """
        blades = _numbers(before, "before"), _numbers(after, "after")
        if not blades[0].shape == blades[1].shape == (2, 3):
            raise ValueError("before and after must each be two points: the base and the tip")
        return next(self._swept(*blades, radius, ignore, layers), None)

    @locked
    def swing(self, prop: int, radius: float = 0.02, *, layers: int = -1) -> list[RayHit]:
        """What a prop has met since the last tick. Call it in every tick of an attack.

        The blade runs from its origin to its tip, along +Y. It passes through whoever holds it, and meets
        each entity once, until a tick goes by without this call.
        """
        swing = self._swings.follow(prop)
        hits = list(self._swept(swing.before, swing.after, radius, swing.holder, layers))
        fresh = [hit for hit in hits if hit.entity != prop and _entity(hit.entity) not in swing.met]
        swing.met.update(_entity(hit.entity) for hit in fresh)
        return fresh

    def _swept(
        self, before: Floats, after: Floats, radius: float, ignore: int | None, layers: int
    ) -> Iterator[RayHit]:
        """The first hit on each entity, in order."""
        rays, radius = sweep_rays(before, after, finite(radius, "radius", 1e-6))
        hits, entities, joints = self._cast(rays, radius, False, ignore, layers)
        shares = np.divide(
            hits[..., 0], rays[..., 6], out=np.full(joints.shape, np.inf), where=rays[..., 6] > 0
        )
        hits[..., 0] = (np.arange(len(rays))[:, None] + shares) / len(rays)
        order = np.argsort(hits[..., 0], axis=None, kind="stable")
        for place in order[np.sort(np.unique(entities.flat[order], return_index=True)[1])]:
            found = hits.reshape(-1, HIT_SIZE)[place]
            if hit := self._hit(found, int(entities.flat[place]), int(joints.flat[place])):
                yield hit

    @locked
    def _cast_one(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        radius: float,
        is_margin: bool,
        ignore: int | None,
        layers: int,
        max_distance: float | None,
        bodies: bool = True,
    ) -> RayHit | None:
        reach = math.inf if max_distance is None else finite(max_distance, "max_distance", 0, math.inf)
        ray = np.array([*as_vector(origin, "origin"), *as_direction(direction, "direction"), reach])
        found, entity, joint = self._cast(ray, radius, is_margin, ignore, layers, bodies)
        return self._hit(found, int(entity), int(joint))

    def _hit(self, found: Doubles, entity: int, joint: int) -> RayHit | None:
        if found[0] == math.inf:
            return None
        hit = RayHit(float(found[0]), entity if entity >= 0 else None)
        hit.point, hit.normal = found[1:4], found[4:]
        if joint >= 0 and (table := self._targets()) and (target := table.get(entity)) and target[0].rig:
            info, shapes, rig = *target, target[0].rig
            volume = abs(info.transform.sx * info.transform.sy * info.transform.sz) if info.transform else 1
            hit.joint, hit.role = rig.names[joint], role_of(rig, joint)
            hit.mass = volume * sum(shape.mass for shape in shapes.shapes if isinstance(shape, Capsule))
        return hit

    @locked
    def _cast(
        self,
        rays: Doubles,
        radius: float,
        is_margin: bool,
        ignore: int | None,
        layers: int,
        bodies: bool = True,
    ) -> tuple[Doubles, Longs, Longs]:
        shape, seen = rays.shape[:-1], (_entity(ignore), layer_bits(layers, "layers"))
        hits, entities, joints = (
            np.empty((*shape, HIT_SIZE)),
            np.empty(shape, np.int64),
            np.empty(shape, np.int64),
        )
        joints.fill(-1)
        arguments = *seen, rays.ravel(), radius, is_margin, hits.ravel(), entities.ravel()
        cast_rays(self._level.placed(), *arguments)
        if bodies and (table := self._targets()):
            cast_at_bodies(table.rows, *arguments, joints.ravel())
        return hits, entities, joints

    def _targets(self) -> AddressTable[TargetRow, tuple[EntityInfo, ShapeTable]] | None:
        """A world without bodies is not compared for a query."""
        world = self._tick.world
        if self._tick.is_closed or BodyShapes not in world.database.by_type:
            return None
        if current_stamp() is not world.tracker.stamp:
            if not world.database.exists():
                return None
            with in_world(world.database.name):
                world.refresh()
        return world.shared(Targets).table()


def _numbers(values: ArrayLike, what: str) -> Doubles:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{what} must be numbers, not {values!r:.80}") from None
    if not (np.abs(array) <= LARGEST).all():
        raise ValueError(f"{what} must be finite")
    return array


def _entity(ignore: int | None) -> int:
    return entity_or_none(ignore, "ignore") or -1


def collision_world_of(tick: Tick) -> CollisionWorld:
    found: CollisionWorld = tick.kept.setdefault(CollisionWorld, CollisionWorld(level_of(tick), tick))
    return found
