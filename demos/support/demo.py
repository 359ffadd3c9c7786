"""What the runner expects of a scene."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import esper
from numpy.typing import ArrayLike

from engine_plugin import Plugin
from engine_plugin.demos.support.options import Options

if TYPE_CHECKING:
    from engine_plugin.demos.support.controls import Controls

TOUR_RATE = 25  # frames a second without a window: a GIF counts hundredths


class Row(NamedTuple):
    """A line of the panel."""

    name: str
    value: str
    bar: float | None = None  # from 0 to 1


class Demo(esper.Processor):
    """Makes its entities in `__init__`, and runs its game in `process(dt)`, ahead of the plugin's systems."""

    title: ClassVar[str]
    help: ClassVar[Sequence[tuple[str, str]]]  # each control, and what it does

    def __init__(self, plugin: Plugin, controls: "Controls", options: Options) -> None:
        self.plugin, self.controls = plugin, controls

    def draw(self) -> None:
        self.plugin.draw()

    def readout(self) -> Sequence[Row]:
        """The live part of the panel."""
        return ()

    def captions(self) -> Sequence[tuple[str, ArrayLike]]:
        """Texts, each with its place in the world."""
        return ()

    def tour(self) -> Iterator[None]:
        """Works `self.controls` as a player would, and yields once a frame."""
        return wait(6)


def wait(seconds: float) -> Iterator[None]:
    """A pause in a tour."""
    return iter([None] * round(seconds * TOUR_RATE))
