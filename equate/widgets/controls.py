"""Controls whose boxes show the value in use, and their layout."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import ipywidgets as w
from traitlets import validate

WIDEST = "1100px"
LOOK = {"style": {"description_width": "88px"}, "layout": {"width": "auto"}}

_SIZES = (
    *(100, 150, 200, 250, 300, 400, 500, 750, 1000, 1500, 2000, 2500, 3000, 4000, 5000, 6000),
    *(8000, 10000, 15000, 20000),
)
_LARGEST_SAMPLE = 10_000_000


class Slider(w.FloatSlider):
    """A slider that can rest on a value between its steps, until it is moved."""

    min: float
    max: float

    def __init__(
        self, description: str, value: float, low: float, high: float, unit: float = 1, **more: Any
    ):
        """A step is about a hundredth of ``unit``."""
        digits = 2 - round(math.log10(unit))
        step = 10.0**-digits
        settings = {"step": step, "readout_format": f".{max(digits, 0)}f", **LOOK, **more}
        # A browser counts its steps from the low end, so the ends must lie on steps.
        low, high = math.ceil(low / step - 1e-9) * step, math.floor(high / step + 1e-9) * step
        self._usual_ends = round(low, 12), round(high, 12)
        super().__init__(description=description, min=low, max=high, **settings)
        self.place(value)

    def _on_a_step(self, value: float) -> float:
        return round(round(value / self.step) * self.step, 12)

    @validate("value")
    def _validate_value(self, proposal: Any) -> float:
        """A typed value may have more digits than the box goes on to show."""
        return min(max(self._on_a_step(proposal.value), self.min), self.max)

    def place(self, value: float) -> None:
        """Go to ``value``, and make room for it if need be."""
        # Between steps, a browser would send the rounded value back, as if the user had moved it.
        self._placed, self._shown = float(value), self._on_a_step(value)
        low, high = self._usual_ends
        with self.hold_sync():
            self.min, self.max = min(self.min, self._shown), max(self.max, self._shown)
            self.value = self._shown
            self.min, self.max = min(low, self._shown), max(high, self._shown)

    @property
    def ends(self) -> tuple[float, float]:
        return self.min, self.max

    @property
    def moved(self) -> bool:
        return abs(self.value - self._shown) > 1e-4 * self.step

    @property
    def exact(self) -> float:
        return self.value if self.moved else self._placed


class SampleSize(w.BoundedIntText):
    """A box for any sample size. Its ``view`` adds a slider over the usual ones."""

    value: int

    def __init__(self, description: str, value: int) -> None:
        layout = {"width": "72px", "flex": "none"}
        super().__init__(value, min=10, max=_LARGEST_SAMPLE, layout=layout)
        # This slider's own box would take typed text and never use it.
        self.slider = w.SelectionSlider(
            options=_SIZES, value=value, description=description, readout=False, **LOOK
        )
        self.slider.layout.flex = "1"
        self.tooltip = self.slider.tooltip = description
        self.view = w.HBox([self.slider, self], layout={"align_items": "center"}).add_class(
            "equate-sample"
        )
        self.slider.observe(self._take_the_sliders, "value")
        self.observe(self._move_the_slider, "value")

    @property
    def _nearest(self) -> int:
        return min(_SIZES, key=lambda size: abs(math.log(size / self.value)))

    def _move_the_slider(self, _: Any) -> None:
        self.slider.value = self._nearest

    def _take_the_sliders(self, change: Any) -> None:
        if change.new != self._nearest:
            self.value = change.new


def choice(description: str, options: Iterable[Any], **more: Any) -> w.Dropdown:
    return w.Dropdown(description=description, options=list(options), **LOOK, **more)


def button(description: str, **more: Any) -> w.Button:
    return w.Button(description=description, layout={"width": "72px", "flex": "none"}, **more)


def offer(control: w.Widget, is_used: bool) -> None:
    """Hide a control that has no effect, whose box would show a value that is not in use."""
    control.disabled = not is_used
    control.layout.display = None if is_used else "none"


def grid(widgets: Iterable[w.Widget], narrowest: int = 260, **layout: str) -> w.GridBox:
    """As many equal columns as fit, up to the picture's width."""
    columns = f"repeat(auto-fit, minmax({narrowest}px, 1fr))"
    layout |= {"grid_template_columns": columns, "max_width": WIDEST}
    return w.GridBox(list(widgets), layout=layout)


def row(widgets: Iterable[w.Widget], **layout: str) -> w.Box:
    return w.Box(list(widgets), layout={"flex_flow": "row wrap", "max_width": WIDEST, **layout})
