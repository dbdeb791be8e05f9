"""A figure that redraws only what moves."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.lines import Line2D

from ..core.arrays import Array
from ..plots import style

Drawing = Callable[[Sequence[Axes]], None]

FIGURE = {"figsize": (10, 4.1), "dpi": 110, "layout": "none"}
MARGINS = {"left": 0.085, "right": 0.975, "top": 0.91, "bottom": 0.28, "wspace": 0.33}
# The gid of a line that is meant to run beyond its panel, as in a close-up.
CROPPED = "cropped"


def label(ax: Axes, x: str, y: str, title: str, columns: int = 3) -> None:
    """Label a panel, with its legend underneath, where no moving curve can cross it."""
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.19), "ncols": columns}
    style.finish(ax, x, y, title, columnspacing=1, handlelength=1.6, borderpad=0, **place)


def draw_band(ax: Axes, x: Array, middle: Any, se: Array, colour: str, name: str) -> None:
    """Two standard errors each way. The edges are lines, so that they are marked if they leave."""
    edges = middle - 2 * se, middle + 2 * se
    ax.fill_between(x, *edges, color=colour, alpha=0.2, lw=0, label=name)
    ax.plot(x, np.transpose(edges), color=colour, lw=0)


def steady_limit(current: float, needed: float) -> float:
    """An axis limit that changes seldom, so that a slider moves the curve and not the axis."""
    if needed <= current <= 4 * needed:
        return current
    return 2.0 ** math.ceil(math.log2(1.2 * needed))


def mark_exits(ax: Axes, line: Line2D) -> list[Line2D]:
    """Put a triangle on the panel's edge for each stretch of the line that lies beyond it."""
    if line.get_gid() == CROPPED or line.get_transform() is not ax.transData:
        return []
    points = np.asarray(line.get_xydata())
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    beyond = np.hstack([low - points, points - high]) / np.tile(high - low, 2)
    marks = []
    for distance, marker in zip(beyond.T, "<v>^", strict=True):
        if len(outside := np.flatnonzero(distance > 1e-6)):
            stretches = np.split(outside, np.flatnonzero(np.diff(outside) > 1) + 1)
            farthest = [stretch[distance[stretch].argmax()] for stretch in stretches]
            x, y = points[farthest].clip(low, high).T
            marks += ax.plot(x, y, marker, color=line.get_color(), ms=9, clip_on=False)
    return marks


class Canvas:
    """Keeps the pixels of the stage (axes, labels, contours), and draws the rest over them.

    It is no pyplot figure, so it leaves the user's figures and backend alone.
    """

    def __init__(self, panels: int) -> None:
        figure = Figure(**FIGURE)  # type: ignore[arg-type]
        self._agg = FigureCanvasAgg(figure)
        self.axes = list(figure.subplots(1, panels, squeeze=False, gridspec_kw=MARGINS)[0])
        self._scene: Hashable = object()
        self.has_marks = False

    def _artists(self) -> list[Artist]:
        return [a for ax in self.axes for a in (*ax.collections, *ax.patches, *ax.lines, *ax.texts)]

    def _mark(self, artists: Sequence[Artist]) -> list[Line2D]:
        lines = [(ax, line) for ax in self.axes for line in ax.lines if line in artists]
        return [mark for ax, line in lines for mark in mark_exits(ax, line)]

    def render(self, scene: Hashable, draw_stage: Drawing, draw_moving: Drawing) -> bytes:
        """The picture as a PNG. The stage is drawn again only when ``scene`` changes."""
        restage = scene != self._scene
        if restage:
            for artist in (*self._artists(), *filter(None, map(Axes.get_legend, self.axes))):
                artist.remove()
        standing = set(self._artists())
        draw_moving(self.axes)
        moving = [artist for artist in self._artists() if artist not in standing]
        if restage:
            for artist in moving:
                artist.set_animated(True)
            draw_stage(self.axes)
            self._stage_marks = self._mark([a for a in self._artists() if a not in moving])
            self._agg.draw()
            self._scene, self._stage = scene, self._agg.copy_from_bbox(self._agg.figure.bbox)
        self._agg.restore_region(self._stage)
        marks = self._mark(moving)
        self.has_marks = bool(marks or self._stage_marks)
        for artist in (*moving, *marks):
            self._agg.figure.draw_artist(artist)
            artist.remove()
        png = io.BytesIO()
        imsave(png, self._agg.buffer_rgba(), format="png", pil_kwargs={"compress_level": 1})
        return png.getvalue()
