"""What it costs to start, to load a model and to spawn a character."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.contestants.protocol import CLIPS, ROOT, Contestant, knight_path, timed
from benchmarks.report import Row

_FIRST_POSE = f"""
import os, sys, esper
from engine_plugin import Skeleton, install, load_model, spawn, warm_up
install()
if sys.argv[2:]:
    warm_up()
hero = spawn(load_model(sys.argv[1]), play={CLIPS[0]!r})
esper.process(0)
esper.component_for_entity(hero, Skeleton).joint_position("hand.r")
os._exit(0)
"""
# A game's environment lacks the peers and what they bring, and by default our extras.
_NOT_INSTALLED = (
    *("embreex", "matplotlib", "pygame", "OpenGL", "moderngl", "scipy"),
    *("rapier3d", "DracoPy", "meshopt", "opengl_basisu"),
)
_SCRIPT = sys.executable, "-c", _FIRST_POSE


def start_to_first_pose(
    home: str, checkout: Path = ROOT, program: Sequence[str] = _SCRIPT, *more: str
) -> float:
    """From launching the program to the pose, with its caches in this folder."""
    command = [*program, str(knight_path()), *more]
    # An installed package has its bytecode, so a checkout must be free to write that.
    environment = (
        os.environ | dict.fromkeys(("HOME", "NUMBA_CACHE_DIR"), home) | {"PYTHONDONTWRITEBYTECODE": ""}
    )
    return timed(
        lambda: subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True)
    )


def _first_start(program: Sequence[str], rounds: int) -> float:
    """With every kernel ready, and an empty home folder each time."""
    seconds = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as home:
            seconds.append(start_to_first_pose(home, ROOT, program, "warm"))
    return statistics.median(seconds)


def _frozen(rounds: int) -> tuple[float, int]:
    """The seconds to start, and the bytes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "game.py").write_text(_FIRST_POSE, encoding="utf-8")
        peers = (f"--exclude-module={name}" for name in _NOT_INSTALLED)
        subprocess.run(
            [sys.executable, "-m", "PyInstaller", *peers, "game.py"],
            cwd=folder,
            check=True,
            capture_output=True,
        )
        size = sum(path.lstat().st_size for path in Path(folder, "dist").rglob("*"))
        return _first_start([str(Path(folder, "dist/game/game"))], rounds), size


def measure(rounds: int) -> list[Row]:
    ours, panda = Contestant.python("ours"), Contestant.python("panda")
    ours.ask("set_up", "plain", 1, 1)
    panda.ask("set_up", 1)
    loads = [(panda.ask("load"), ours.ask("load")) for _ in range(rounds)]
    spawns = [(panda.ask("spawn", 100), ours.ask("spawn", 100)) for _ in range(rounds)]
    memory = ours.ask("memory", 5000)
    ours.close()
    panda.close()
    frozen, size = _frozen(rounds)

    def against_panda(case: str, pairs: list[tuple[float, float]], at_least: float) -> Row:
        unit = f"times as fast as Panda3D ({1e3 * statistics.median(own for _, own in pairs):.3g} ms)"
        return Row(case, statistics.median(peer / own for peer, own in pairs), unit, at_least=at_least)

    return [
        against_panda("Loading the knight, up to its first pose", loads, 8),
        against_panda("Spawning one more, up to its first pose", spawns, 25),
        Row("Spawning one more", 1e6 * statistics.median(own for _, own in spawns), "us", at_most=50),
        Row("Memory for one more", memory / 1000, "kB", at_most=25),
        Row("The very first start, to a pose", _first_start(_SCRIPT, rounds), "s", at_most=1),
        Row("The same of a frozen game", frozen, "s", at_most=2),
        Row("Its size", size / 1e6, "MB", at_most=120),
    ]
