"""One lock for all worlds, since kernels run without the GIL and follow addresses that a call can free.

Each system holds it while it runs, and so does each public call that changes or follows addresses. A call
from another thread therefore takes effect between two systems, as one from a processor does.
"""

import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")

LOCK = threading.RLock()

if sys.platform != "win32":  # A child must not inherit a change that another thread is in the middle of.
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


def locked(function: Callable[_P, _R]) -> Callable[_P, _R]:
    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        with LOCK:
            return function(*args, **kwargs)

    return call


def unlocked(function: Callable[..., _R], *args: object) -> _R:
    """Calls the game from a system. The game may wait for a thread that is itself waiting for the lock."""
    try:
        LOCK.release()
        return function(*args)
    finally:
        LOCK.acquire()
