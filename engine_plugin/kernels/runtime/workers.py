"""Runs a kernel over the actor table, on one thread or several. The results are the same."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from engine_plugin.kernels.hierarchy import build_palettes
from engine_plugin.kernels.runtime.compiling import Singles, Table
from engine_plugin.kernels.runtime.memory import CACHE_LINE

_LEAST_ROWS = 500  # per thread; with fewer, waking one costs more than it saves
_SCRATCH_FLOATS = 2**16 * 28 + 64  # for the largest rig; the system only maps the pages that get used

_local = threading.local()


def thread_scratch() -> Singles:
    try:
        scratch: Singles = _local.scratch
    except AttributeError:
        floats = np.empty(_SCRATCH_FLOATS, dtype=np.float32)
        scratch = _local.scratch = floats[-floats.ctypes.data % CACHE_LINE // 4 :]
    return scratch


def update_palettes(actors: Table) -> None:
    """`build_palettes` with this thread's scratch memory."""
    build_palettes(actors, thread_scratch())


class Workers:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads - 1, "esper-rig") if threads > 1 else None

    def run(self, function: Callable[..., Any], actors: Table, *args: Any) -> Any:
        """Calls `function(rows, *args)` on shares of the table. Returns the first true result, if any."""
        if self._pool is None or len(actors) < 2 * _LEAST_ROWS:
            return function(actors, *args)
        share = -(-len(actors) // min(self._threads, len(actors) // _LEAST_ROWS))
        starts = range(share, len(actors), share)
        others = [self._pool.submit(function, actors[start : start + share], *args) for start in starts]
        try:
            own = function(actors[:share], *args)
        finally:  # even after Ctrl+C, nothing may be freed while another thread reads it
            results = [other.result() for other in others]
        return own or next(filter(None, results), own)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown()
            self._pool = None
