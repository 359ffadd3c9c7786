"""The rows that the benchmark prints."""

from typing import NamedTuple


class Row(NamedTuple):
    case: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def reached(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return not (too_low or (self.at_most is not None and self.value > self.at_most))

    def cells(self) -> list[str]:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        target = " and ".join(f"{words} {bound:g}" for words, bound in bounds.items() if bound is not None)
        return [self.case, f"{self.value:.3g} {self.unit}", target + ("" if self.reached else ": MISSED")]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """In Markdown, ready for the manual."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for cells in (header, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(map(str.ljust, cells, widths)) + " |")
    print(flush=True)
