"""Whether memory and GL objects stay flat in a long game: python -m benchmarks.soak

Exits non-zero if either grows between the first fifth of a run and its end.
"""

import gc
import random
import sys
import tracemalloc
from collections import deque
from collections.abc import Callable
from typing import Any

import esper

import engine_plugin as rig
from benchmarks.contestants.protocol import DT, knight_path
from benchmarks.report import Row, print_table
from tests.support import whole_game

TICKS, LOADS = 100_000, 200
CROWD = 50
MOST_GROWTH = 256  # kB: the crowd's own tracks and tables vary by less
_GL_NAMES = 20_000  # Mesa numbers its objects from 1


def _growth(step: Callable[[int], None], steps: int, meters: list[Callable[[], float]]) -> list[float]:
    readings = []
    for number in range(1, steps + 1):
        step(number)
        if number in (steps // 5, steps):
            gc.collect()
            readings.append([meter() for meter in meters])
    return [end - start for start, end in zip(*readings, strict=True)]


def _kilobytes() -> float:
    """Python's and numpy's. Kernels allocate nothing."""
    return tracemalloc.get_traced_memory()[0] / 1000


def _churn() -> list[Row]:
    esper.switch_world("churn")
    rig.install()
    model, dice, crowd = rig.bundled_character(), random.Random(0), deque[int]()
    states = {"idle": rig.Idle(), "move": rig.BlendSpace1D({1.4: "Walk", 4: "Run"}, "speed")}
    transitions = [rig.Transition("idle", "move", "speed > 1"), rig.Transition("move", "idle", "speed <= 1")]

    def wave_now_and_then(entity: int, event: rig.AnimationEvent) -> None:
        if dice.random() < 0.1:
            player = esper.component_for_entity(entity, rig.AnimationPlayer)
            player.play("Wave", priority=1, mask="spine", fade=0.1, loop=False, fade_out=0.1)

    def tick(number: int) -> None:
        if number % 3 == 1:
            pose = rig.ProceduralPose(rig.Breathing(), rig.LookAt(crowd[-1] if crowd else None))
            crowd.append(rig.spawn(model, rig.StateMachine(states, transitions), pose, rig.RootMotion()))
            esper.create_entity(rig.Transform(), rig.Attachment(crowd[-1], "head", delete_with_parent=True))
        if len(crowd) > CROWD:
            esper.delete_entity(crowd.popleft())
        esper.component_for_entity(dice.choice(crowd), rig.StateMachine)["speed"] = dice.uniform(0, 4)
        esper.process(DT)

    esper.set_handler("animation_marker", wave_now_and_then)
    (memory,) = _growth(tick, TICKS, [_kilobytes])
    return [Row(f"{TICKS:,} ticks with churn", memory, "kB more", at_most=MOST_GROWTH)]


def _everything() -> list[Row]:
    """Every component, with the tools at work on it."""
    esper.switch_world("everything")
    hero, characters = whole_game.populate()
    person, dice, visitors = whole_game.assets()["person"], random.Random(0), deque[int]()
    library = rig.MotionLibrary(person.clips, person.rig)
    mover, ragdoll = esper.try_components(hero, rig.CharacterMover, rig.Ragdoll)
    remote = rig.spawn(person, rig.CharacterMover(), rig.Locomotion(), rig.Face())
    esper.add_component(remote, rig.ProceduralPose(rig.Breathing(), rig.Aim()))
    saved, assets = rig.save_world(), [whole_game.assets(), library]

    def tick(number: int) -> None:
        if number % 100 == 1:
            mover.wish = dice.uniform(-2, 2), 0, dice.uniform(-2, 2)
            parts = rig.Locomotion(library), rig.Face(), rig.BodyShapes(), rig.LevelOfDetail(1)
            visitors.append(rig.spawn(person, rig.CharacterMover(), *parts))
            rig.spawn(whole_game.assets()["stick"], rig.Grip(visitors[-1], delete_with_parent=True))
            rig.unpack_character(remote, rig.pack_character(hero))
        if len(visitors) > 3:
            esper.delete_entity(visitors.popleft())
        if number % 1000 == 500:
            ragdoll.fall((0, 0, 60))
            ragdoll.get_up()
        if number % 2000 == 100:
            rig.show_overlay(dice.choice(characters), seconds=0.5)
        if number % 2000 == 200:
            rig.show_overlay().close()
        if number % 5000 == 4000:
            visitors.clear()
            rig.load_world(saved, assets)
        esper.process(DT)

    (memory,) = _growth(tick, TICKS, [_kilobytes])
    return [Row(f"{TICKS:,} ticks with every component", memory, "kB more", at_most=MOST_GROWTH)]


def _loads(window: Any) -> list[Row]:
    from pyglet import gl

    esper.switch_world("loads")
    plugin = rig.install(window)

    def load_show_and_drop(number: int) -> None:
        entity = rig.spawn(rig.load_model(knight_path()), play="Walking_A")
        esper.process(DT)
        plugin.draw()
        esper.delete_entity(entity)
        esper.process(DT)

    def gl_objects() -> int:
        plugin.draw()  # which frees them
        kinds = gl.glIsBuffer, gl.glIsTexture, gl.glIsVertexArray, gl.glIsProgram, gl.glIsFramebuffer
        return sum(bool(exists(name)) for exists in kinds for name in range(1, _GL_NAMES))

    objects, memory = _growth(load_show_and_drop, LOADS, [gl_objects, _kilobytes])
    case = f"{LOADS} knights loaded, drawn and dropped"
    return [
        Row(case, memory, "kB more", at_most=MOST_GROWTH),
        Row(case, objects, "more GL objects", at_most=0),
    ]


def main() -> int:
    window = rig.open_window(64, 64, headless=True)
    rig.warm_up()
    tracemalloc.start()
    rows = _churn() + _everything() + _loads(window)
    print_table(["Case", "Result", "Target"], [row.cells() for row in rows])
    return int(not all(row.reached for row in rows))


if __name__ == "__main__":
    sys.exit(main())
