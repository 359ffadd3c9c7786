"""Measures Python work by counting, since a test times nothing."""

import gc
import sys


def lines_run_by(action):
    count, previous = 0, sys.gettrace()

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    gc.disable()  # A collection would run the callbacks of earlier tests' garbage.
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(previous)
        gc.enable()
    return count
