"""The last seconds of the entities around a character, to look at again."""

import ctypes
import heapq
import math
from collections import deque
from typing import Any, NamedTuple

from engine_plugin.components.camera import Camera
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.ecs.component import core_of
from engine_plugin.kernels.records import SkeletonRecord, TransformRecord
from engine_plugin.overlay.report import Report
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo

MOST_ENTITIES = 64
_MOST_FRAMES = 10_000
_KEPT_FOR = 30  # The nearest entities are chosen again after so many ticks.


class _Still(NamedTuple):
    """One entity at one moment. It keeps the memory alive that it was read from."""

    transform: TransformRecord
    placement: bytes
    skeleton: Any  # The core of its Skeleton, if it has one.
    pose: Any
    moved: int

    @classmethod
    def of(cls, transform: TransformRecord, skeleton: Any) -> "_Still":
        pose, moved = (skeleton.pose.array.copy(), skeleton.record.moved) if skeleton else (None, 0)
        return cls(transform, bytes(transform), skeleton, pose, moved)

    def put_back(self) -> None:
        ctypes.memmove(self.transform.address, self.placement, len(self.placement))
        if self.skeleton:
            record: SkeletonRecord = self.skeleton.record
            self.skeleton.pose.array[:], record.moved, record.version = (
                self.pose,
                self.moved,
                record.version + 1,
            )


class Frame(NamedTuple):
    time: float
    report: Report | None
    stills: list[_Still]


class History:
    def __init__(self, world: WorldIndex, seconds: float) -> None:
        self._world, self._seconds, self._ticks = world, seconds, 0
        self.frames: deque[Frame] = deque(maxlen=_MOST_FRAMES)
        self.back = 0  # How many frames the world is shown behind the present.
        self._nearest: list[int] = []
        self._present: dict[int, _Still] = {}  # Of those that show the past, by the address of the Transform.

    def record(self, dt: float, entity: int | None, report: Report | None) -> None:
        chosen = None if entity is None else self._world.get(entity)
        if self._ticks % _KEPT_FOR == 0 or entity not in self._nearest:
            self._nearest = self._around(chosen)
        self._ticks += 1
        stills = [
            _Still.of(info.transform, info.skeleton and core_of(info.components[Skeleton]))
            for info in map(self._world.get, self._nearest)
            if info and info.transform
        ]
        self.frames.append(Frame(dt + (self.frames[-1].time if self.frames else 0), report, stills))
        while self.frames[-1].time - self.frames[0].time > self._seconds:
            self.frames.popleft()

    def show(self, back: int) -> None:
        """With 0, everything is again exactly as the latest tick left it."""
        for still in self._present.values():
            still.put_back()
        self._present, self.back = {}, min(max(back, 0), max(len(self.frames) - 1, 0))
        for still in self.frames[-1 - self.back].stills if self.back else ():
            self._present[still.transform.address] = _Still.of(still.transform, still.skeleton)
            still.put_back()

    def _around(self, chosen: EntityInfo | None) -> list[int]:
        middle = chosen.transform if chosen and chosen.transform else TransformRecord()

        def distance(info: EntityInfo) -> float:
            place = info.transform or middle
            is_first = info is chosen or Camera in info.components
            return -1 if is_first else math.dist((place.x, place.y, place.z), (middle.x, middle.y, middle.z))

        return [
            info.entity for info in heapq.nsmallest(MOST_ENTITIES, self._world.characters.members, distance)
        ]
