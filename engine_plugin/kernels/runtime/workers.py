"""Runs a kernel over a table, on one thread or several. The results are the same."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine_plugin.kernels.runtime.memory import CACHE_LINE
from engine_plugin.kernels.runtime.types import Rows, Singles

_LEAST_ROWS = 500  # With fewer for a thread, waking it costs more than it saves.
_SCRATCH_FLOATS = 2**16 * 28 + 64  # This suits the largest rig. The system maps only the pages in use.

_local = threading.local()


def thread_scratch() -> Singles:
    try:
        scratch: Singles = _local.scratch
    except AttributeError:
        floats = np.empty(_SCRATCH_FLOATS, dtype=np.float32)
        scratch = _local.scratch = floats[-floats.ctypes.data % CACHE_LINE // 4 :]
    return scratch


class Workers:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0  # A forked child inherits the pool, but none of its threads.

    def run(self, function: Callable[..., Any], rows: Rows[Any], *args: Any) -> Any:
        """Calls `function(share, *args)` on shares of the rows. Returns the first true result, if any."""
        if self._threads == 1:
            return function(rows, *args)
        results = self.map(function, rows, *args)
        return next(filter(None, results), results[0])

    def map(self, function: Callable[..., Any], rows: Rows[Any], *args: Any) -> list[Any]:
        """Like `run`, with the result of each share, in order."""
        if self._threads == 1 or len(rows) < 2 * _LEAST_ROWS:
            return [function(rows, *args)]
        if self._pool is None or self._process != os.getpid():
            self._pool, self._process = ThreadPoolExecutor(self._threads - 1, "esper-rig"), os.getpid()
        share = -(-len(rows) // min(self._threads, len(rows) // _LEAST_ROWS))
        starts = range(share, len(rows), share)
        try:
            others = [self._pool.submit(function, rows[start : start + share], *args) for start in starts]
            return [function(rows[:share], *args), *[other.result() for other in others]]
        except BaseException:  # Even after Ctrl-C, nothing may be freed while another thread reads it.
            self.close()
            raise

    def close(self) -> None:
        """Waits for the threads to end. The next large `run` starts new ones."""
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None


@dataclass(frozen=True)
class Threaded:
    """A kernel that touches only its rows, so that threads can share it."""

    kernel: Callable[..., Any]
    workers: Workers

    def __call__(self, rows: Rows[Any], *args: Any) -> Any:
        return self.workers.run(self.kernel, rows, *args)


ONE_THREAD = Workers(1)
