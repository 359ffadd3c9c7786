"""esper-rig, through its public surface. Each process runs one case."""

import hashlib
import tracemalloc
from collections import deque
from collections.abc import Callable

import esper
import numpy as np

import engine_plugin as rig
from benchmarks.contestants.protocol import CLIPS, DT, WARM_UP_TICKS, knight_path, serve, time_ticks, timed
from benchmarks.matching import corpus_takes


class Ours:
    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._entities: deque[int] = deque()
        self._before_tick: Callable[[], object] = lambda: None
        self._events = 0
        self._circling: list[tuple[rig.Transform, complex]] = []  # Each has its velocity on the map.

    def set_up(self, case: str, count: int, threads: int) -> None:
        self._plugin = rig.install(threads=threads)
        self._model = rig.load_model(knight_path())
        getattr(self, f"_{case}")(count)
        for _ in range(60):
            self._tick()

    def ticks(self, count: int) -> list[float]:
        if not self._circling:
            return time_ticks(self._tick, count)
        return [self._circle() or timed(self._tick) for _ in range(WARM_UP_TICKS + count)][WARM_UP_TICKS:]

    def timings(self) -> dict[str, float]:
        self.ticks(1)
        return self._plugin.timings

    def hand(self, time: float) -> list[float]:
        entity = self._knight(self._model, times=(time, time))
        esper.process(0)
        esper.delete_entity(entity)
        return [float(x) for x in esper.component_for_entity(entity, rig.Skeleton).joint_position("hand.r")]

    def digest(self) -> str:
        """Of the vertices of every 50th character."""
        sample = list(self._entities)[::50]
        return hashlib.sha256(
            b"".join(rig.skinned_vertices(entity).tobytes() for entity in sample)
        ).hexdigest()

    def load(self) -> float:
        def to_first_pose() -> None:
            self._knight(rig.load_model(knight_path()))
            esper.process(0)

        seconds = timed(to_first_pose)
        esper.clear_database()
        return seconds

    def spawn(self, count: int) -> float:
        """Seconds for each, with the tick that first poses it."""
        esper.process(0)
        return timed(lambda: self._spawn_and_pose(count)) / count

    def memory(self, count: int) -> float:
        """Bytes for each, numpy's included."""
        tracemalloc.start()
        self._spawn_and_pose(count)
        used = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return used / count

    def _spawn_and_pose(self, count: int) -> None:
        self._plain(count)
        esper.process(0)

    def _tick(self) -> None:
        self._before_tick()
        esper.process(DT)

    def _knight(self, model: rig.Model, *components: object, times: tuple[float, float] | None = None) -> int:
        player = rig.AnimationPlayer(model.clips)
        for clip, time in zip(CLIPS, times or self._random.random(2).tolist(), strict=True):
            player.add_track(clip, weight=0.5, time=time)
        return rig.spawn(model, player, *components)

    def _plain(self, count: int) -> None:
        self._entities += (self._knight(self._model) for _ in range(count))

    def _bullets(self, count: int) -> None:
        self._plain(count)
        self._before_tick = lambda: esper.delete_entity(esper.create_entity("a bullet"))

    def _churn(self, count: int) -> None:
        def replace_ten() -> None:
            for _ in range(10):
                esper.delete_entity(self._entities.popleft())
            self._plain(10)

        self._plain(count)
        self._before_tick = replace_ten

    def _rigs(self, count: int) -> None:
        """Twenty knights that differ in structure, so that they share nothing. They spawn in turn."""
        models = [self._with_extra_joint(f"extra {number}") for number in range(20)]
        self._entities += (self._knight(models[number % 20]) for number in range(count))

    def _with_extra_joint(self, name: str) -> rig.Model:
        old, rest = self._model.rig, self._model.rig.rest_pose
        local = (np.vstack([part, part[:1]]) for part in (rest.translations, rest.rotations, rest.scales))
        new = rig.Rig([*old.names, name], [*old.parents, 0], *local)
        return rig.Model(new, self._model.meshes, [self._model.clips[clip].bind(new) for clip in CLIPS])

    def _controllers(self, count: int) -> None:
        """A state machine over a blend space, a masked attack on top, and a handler for footsteps."""
        clips = [self._model.clips[name] for name in CLIPS]
        model = self._model.with_clips(*(c.with_markers({"step": [0, c.duration / 2]}) for c in clips))
        states = {"idle": "Idle", "move": rig.BlendSpace1D({1.0: CLIPS[0], 3.0: CLIPS[1]}, "speed")}
        transitions = [
            rig.Transition("idle", "move", "speed > 0.1"),
            rig.Transition("move", "idle", "speed <= 0.1"),
        ]
        machines = [rig.StateMachine(states, transitions) for _ in range(count)]
        for machine in machines:
            player = rig.AnimationPlayer(model.clips)
            player.add_track("1H_Melee_Attack_Chop", priority=1, mask="spine", time=self._random.random())
            self._entities.append(rig.spawn(model, machine, player))
        esper.set_handler("animation_marker", self._count_event)
        for number, machine in enumerate(machines):  # a few at a time, so that each has its own phase
            machine["speed"] = self._random.uniform(1.2, 2.8)
            if number % 16 == 0:
                esper.process(DT)

    def _count_event(self, entity: int, event: rig.AnimationEvent) -> None:
        self._events += 1

    def _procedural(self, count: int) -> None:
        for _ in range(count):
            layers = rig.Breathing(), rig.LookAt(self._random.normal((0, 1, 3)))
            self._entities.append(self._knight(self._model, rig.ProceduralPose(*layers)))

    def _locomotion(self, count: int) -> None:
        """They walk and run in circles, and so sidestep and back up too."""
        self._circle_with(self._model.fitted(1.8), count)

    def _matching(self, count: int) -> None:
        model = self._model.fitted(1.8)
        self._circle_with(model, count, rig.MotionLibrary(corpus_takes(), model.rig))

    def _quadrupeds(self, count: int) -> None:
        """The corpus dog has no clips."""
        self._circle_with(
            rig.load_model(knight_path().parents[1] / "creatures/fox-dog.glb").fitted(1.0), count
        )

    def _circle_with(self, model: rig.Model, count: int, *motions: rig.MotionLibrary) -> None:
        for velocity in self._random.uniform(0.4, 2.5, count) * np.exp(
            1j * self._random.uniform(0, 7, count)
        ):
            self._circling.append((rig.Transform(), complex(velocity)))
            self._entities.append(rig.spawn(model, self._circling[-1][0], rig.Locomotion(*motions)))

    def _circle(self) -> None:
        """This stands for the game, and is not timed."""
        self._circling = [(transform, velocity * np.exp(0.5j * DT)) for transform, velocity in self._circling]
        for transform, velocity in self._circling:
            transform.position += DT * velocity.real, 0, DT * velocity.imag

    def _faces(self, count: int) -> None:
        """The bundled character, walking."""
        model, speech = (
            rig.bundled_character(expressive=True),
            rig.Speech(self._random.random((30_000, 14)) / 7),
        )
        for target in self._random.normal((0, 1, 3), size=(count, 3)):
            self._entities.append(rig.spawn(model, face := rig.Face(target), play="Walk"))
            face.say(speech)

    def _detail(self, count: int) -> None:
        """A field of 200 m by 200 m, with the camera in its middle."""
        esper.create_entity(rig.Camera(), rig.Transform((0, 2, 0)))
        for x, z in self._random.uniform(-100, 100, (count, 2)):
            self._entities.append(self._knight(self._model, rig.Transform((x, 0, z)), rig.LevelOfDetail()))


if __name__ == "__main__":
    serve(Ours())
