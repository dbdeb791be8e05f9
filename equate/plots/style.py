"""One look for every figure, set on the artists so that the user's rcParams stay as they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from .labels import shortened

# Okabe and Ito's colour-blind-safe palette. A thing keeps its colour in every figure.
OLD = "#0072B2"
NEW = "#D55E00"
EQUATED = "#009E73"
BAKER = "#CC79A7"
FLAGGED = "#E69F00"
TRUTH = "#000000"
GUIDE = "#7F7F7F"
CATEGORIES = (OLD, FLAGGED, EQUATED, BAKER, "#56B4E9", NEW, TRUTH, "#B8A800")
SOURCES = {"x": NEW, "w_new": FLAGGED, "w_old": "#56B4E9", "y": OLD}

LINE = 2.2
TEXT = 12
PANEL = (6.4, 4.2)
ABILITY = "Ability θ"


def category_colour(index: int) -> str:
    return CATEGORIES[index % len(CATEGORIES)]


def literal(text: object) -> str:
    """Keep matplotlib from reading users' text as mathematics, or as a hidden legend entry."""
    shown = str(text).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def panels(columns: int = 1, rows: int = 1, size: tuple[float, float] = PANEL) -> list[Axes]:
    """The axes of a new pyplot figure, row by row; ``size`` is that of one panel."""
    import matplotlib.pyplot as plt

    figsize = (size[0] * columns, size[1] * rows)
    _, axes = plt.subplots(rows, columns, figsize=figsize, layout="constrained", squeeze=False)
    return list(axes.ravel())


def axes_or_new(ax: Axes | None) -> Axes:
    return panels()[0] if ax is None else ax


def finish(ax: Axes, x: str, y: str, title: str = "", **legend: Any) -> Axes:
    """Label the axes, and add a legend if anything drawn has a label."""
    ax.set_xlabel(x, fontsize=TEXT)
    ax.set_ylabel(y, fontsize=TEXT)
    ax.set_title(title, fontsize=TEXT + 1, loc="left", wrap=True)
    ax.tick_params(labelsize=TEXT - 1)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#E8E8E8")
    ax.set_axisbelow(True)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(**{"fontsize": TEXT - 1, "edgecolor": "none", **legend})
    return ax


def item_ticks(ax: Axes, ids: Sequence[str]) -> None:
    """Put item ids on the x axis, thinned out where they would overlap."""
    shown = range(0, len(ids), -(-len(ids) // 30))
    labels = shortened([ids[i] for i in shown], 14)
    ax.set_xticks(shown, [literal(label) for label in labels], rotation=90)
