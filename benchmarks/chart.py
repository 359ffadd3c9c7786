"""Draws the cost per character."""

from pathlib import Path

from matplotlib.figure import Figure


def draw(micros: dict[str, float], path: Path) -> None:
    """`micros` is the cost of each case by its label. Those of the peers start with their names."""
    shown = {label: cost for label, cost in micros.items() if "000" in label}
    colors = ["#2a9d8f" if label[0].isdigit() else "#9aa0a6" for label in shown]
    figure = Figure(figsize=(9, 4.2), dpi=100, layout="constrained")
    axes = figure.subplots()
    labels = [f"esper-rig, {label}" if label[0].isdigit() else label for label in shown]
    axes.bar_label(axes.barh(labels, list(shown.values()), color=colors), fmt="%.3g", padding=4)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.set_xlabel("microseconds per knight per tick (less is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
