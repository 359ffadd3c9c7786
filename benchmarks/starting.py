"""What it costs to start, to load a model and to spawn a character."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.contestants.protocol import CLIPS, ROOT, Contestant, knight_path, timed
from benchmarks.report import Row

_FIRST_POSE = f"""
import os, sys, esper
from engine_plugin import Skeleton, install, load_model, spawn
install()
hero = spawn(load_model(sys.argv[1]), play={CLIPS[0]!r})
esper.process(0)
esper.component_for_entity(hero, Skeleton).joint_position("hand.r")
os._exit(0)
"""


def start_to_first_pose(cache: str, checkout: Path = ROOT) -> float:
    """From launching Python to the pose, with its kernels cached in this folder."""
    command = [sys.executable, "-c", _FIRST_POSE, str(knight_path())]
    # An installed package has its bytecode, so a checkout must be free to write that.
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    return timed(
        lambda: subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True)
    )


def measure(rounds: int) -> list[Row]:
    ours, panda = Contestant.python("ours"), Contestant.python("panda")
    ours.ask("set_up", "plain", 1, 1)
    panda.ask("set_up", 1)
    loads = [(panda.ask("load"), ours.ask("load")) for _ in range(rounds)]
    spawns = [(panda.ask("spawn", 100), ours.ask("spawn", 100)) for _ in range(rounds)]
    memory = ours.ask("memory", 5000)
    ours.close()
    panda.close()
    with tempfile.TemporaryDirectory() as cache:
        first = start_to_first_pose(cache)
        later = statistics.median(start_to_first_pose(cache) for _ in range(rounds))

    def against_panda(case: str, pairs: list[tuple[float, float]], at_least: float) -> Row:
        unit = f"times as fast as Panda3D ({1e3 * statistics.median(own for _, own in pairs):.3g} ms)"
        return Row(case, statistics.median(peer / own for peer, own in pairs), unit, at_least=at_least)

    return [
        against_panda("Loading the knight, up to its first pose", loads, 8),
        against_panda("Spawning one more, up to its first pose", spawns, 25),
        Row("Memory for one more", memory / 1000, "kB", at_most=25),
        Row("Start to first pose", later, "s", at_most=1),
        Row("Start to first pose, the very first time", first, "s", at_most=12),
    ]
