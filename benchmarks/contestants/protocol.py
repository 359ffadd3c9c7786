"""A request is a line of JSON, `[method, *arguments]`. Its answer is a line that starts with a mark."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

ROOT = Path(__file__).parents[2]
MARK = "@ "  # engines print lines of their own

DT = 1 / 60
CLIPS = ("Walking_A", "Running_A")
WARM_UP_TICKS = 3  # the other contestants have had the caches since this one's last turn


def knight_path() -> Path:
    corpus = os.environ.get("ESPER_RIG_CORPUS")
    if not corpus:
        sys.exit("Set ESPER_RIG_CORPUS to the folder of the model corpus.")
    return Path(corpus).resolve() / "gltf" / "Knight.glb"


def timed(action: Callable[[], object]) -> float:
    started = perf_counter()
    action()
    return perf_counter() - started


def time_ticks(tick: Callable[[], object], count: int) -> list[float]:
    return [timed(tick) for _ in range(WARM_UP_TICKS + count)][WARM_UP_TICKS:]


def serve(contestant: object) -> None:
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(MARK + json.dumps(getattr(contestant, method)(*arguments)), flush=True)


class Contestant:
    """The other end of `serve`. The process sleeps between requests, so only one runs at a time."""

    def __init__(self, command: Sequence[str], checkout: Path = ROOT) -> None:
        self._command = command
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, cwd=checkout, stdin=pipe, stdout=pipe, text=True)

    @classmethod
    def python(cls, module: str, checkout: Path = ROOT) -> "Contestant":
        return cls([sys.executable, "-m", f"benchmarks.contestants.{module}"], checkout)

    def ask(self, method: str, *arguments: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([method, *arguments]), file=self._process.stdin, flush=True)
        for line in self._process.stdout:
            if line.startswith(MARK):
                return json.loads(line.removeprefix(MARK))
        raise RuntimeError(f"{' '.join(self._command)} ended during {method}")

    def close(self) -> None:
        self._process.communicate()
