"""A state machine's transitions, as declared and as the control kernel reads them."""

import re
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.errors import unknown_name
from engine_plugin.kernels.playback.control import ABOVE, BELOW, EQUAL
from engine_plugin.kernels.records import TransitionRecord
from engine_plugin.kernels.runtime.memory import Buffer, RecordArray

ANY = "*"
MAX_TRIGGERS = 63

_OUTCOMES = {
    "<": BELOW,
    "<=": BELOW | EQUAL,
    "==": EQUAL,
    "!=": BELOW | ABOVE,
    ">=": ABOVE | EQUAL,
    ">": ABOVE,
}
_COMPARISON = re.compile(r"(\w+)\s*(<=|>=|==|!=|<|>)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")
_FLAG = re.compile(r"(not\s+)?([^\W\d]\w*)")


class Condition(NamedTuple):
    parameter: str
    outcomes: int
    value: float


@dataclass(frozen=True)
class Transition:
    """A way from `source` (a state, several, or "*" for any) to `target`. All that is given must hold.

    `when` is conditions joined by `and`, such as "speed > 0.1 and grounded and not crouching". `trigger` is a
    name for `StateMachine.trigger`. `exit_time` is how much of the source must have played: 1 is its whole
    length, and for a state without a clip it counts seconds.
    """

    source: str | tuple[str, ...]
    target: str
    when: str = ""
    _: KW_ONLY
    trigger: str | None = None
    exit_time: float = 0.0
    fade: float = 0.2
    inertial: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.source, str):
            object.__setattr__(self, "source", tuple(self.source))
        finite(self.exit_time, "exit_time", 0)
        finite(self.fade, "fade", 0)
        if not isinstance(self.when, str):
            raise TypeError(f'when must be text such as "speed > 0.1", not {self.when!r}')
        _conditions(self.when)


@lru_cache(maxsize=1024)
def _conditions(text: str) -> tuple[Condition, ...]:
    conditions = []
    for part in re.split(r"\s+and\s+", text.strip()) if text.strip() else ():
        if comparison := _COMPARISON.fullmatch(part):
            conditions.append(Condition(comparison[1], _OUTCOMES[comparison[2]], float(comparison[3])))
        elif flag := _FLAG.fullmatch(part):
            conditions.append(Condition(flag[2], _OUTCOMES["==" if flag[1] else "!="], 0.0))
        else:
            raise ValueError(
                f'when={text!r}: cannot read {part!r}. Write "name", "not name" or a comparison with a '
                'number, joined by "and". For "or", add a second transition'
            )
    return tuple(conditions)


class TransitionTable:
    """Shared by all machines that are declared alike. Transitions from any state are tried first."""

    def __init__(
        self, states: tuple[str, ...], transitions: tuple[Transition, ...], extra: tuple[str, ...]
    ) -> None:
        def index(state: str) -> int:
            if state not in states:
                raise unknown_name("state", state, states)
            return states.index(state)

        used = [condition.parameter for t in transitions for condition in _conditions(t.when)]
        self.parameters = {name: place for place, name in enumerate(dict.fromkeys([*extra, *used]))}
        names = dict.fromkeys(t.trigger for t in transitions if t.trigger is not None)
        if len(names) > MAX_TRIGGERS:
            raise ValueError(f"too many triggers: {len(names)}, and the limit is {MAX_TRIGGERS}")
        self.triggers = {name: 1 << place for place, name in enumerate(names)}

        sourced = [
            (s, t) for t in transitions for s in ([t.source] if isinstance(t.source, str) else t.source)
        ]
        sourced.sort(key=lambda pair: pair[0] != ANY)
        self.transitions = [transition for _, transition in sourced]
        records = []
        for source, transition in sourced:
            rows = [(self.parameters[name], *test) for name, *test in _conditions(transition.when)]
            records.append(
                TransitionRecord.of(
                    source=-1 if source == ANY else index(source),
                    target=index(transition.target),
                    trigger=self.trigger_of(transition),
                    exit_time=transition.exit_time,
                    condition_count=len(rows),
                    conditions=Buffer.of(rows, np.float64),
                )
            )
        self.records = RecordArray(records)

    def trigger_of(self, transition: Transition) -> int:
        """Its bit, or 0."""
        return 0 if transition.trigger is None else self.triggers[transition.trigger]


transition_table = lru_cache(maxsize=256)(TransitionTable)
