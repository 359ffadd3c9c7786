"""Keeps our systems within a time, by treating characters as further away than they are."""

_AIM = 0.75  # Of the budget. The rest is for ticks that happen to take longer.
_MOST_THRIFT = 1000.0
_QUICKEST, _RECOVERY = 1.5, 0.99  # In one tick, the thrift changes by at most these factors.


class Budget:
    def __init__(self) -> None:
        self.seconds: float | None = None
        self.thrift = 1.0  # Distances count as this many times as long.

    def follow(self, spent: float) -> None:
        """Takes the seconds of the latest tick. It saves at once, and gives back slowly."""
        if self.seconds is None:
            self.thrift = 1.0
            return
        factor = min(max(spent / (_AIM * self.seconds), _RECOVERY), _QUICKEST)
        self.thrift = min(max(self.thrift * factor, 1.0), _MOST_THRIFT)
