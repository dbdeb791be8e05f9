"""What the explorers share: controls, a line of numbers, a picture, notes, and a result."""

from __future__ import annotations

import base64
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any, ClassVar

import ipywidgets as w
from matplotlib.axes import Axes

from ..core.errors import EquateError
from .browser import PAGE_SETUP, show
from .canvas import Canvas
from .controls import WIDEST, Slider, button

_MARKED = "A triangle at the edge of a panel points to where a curve leaves it."


def _in_html(text: str) -> str:
    return escape(text).replace(" = ", "&nbsp;=&nbsp;")


def _as_text(html: str, look: str) -> str:
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.35;{look}">{html}</div>'
    )


class Explorer(w.VBox):
    """A live view of one result. Where there is no kernel, it leaves a still picture.

    Attributes
    ----------
    controls
        The widgets by name. Setting one's ``value`` is the same as moving it.
    message
        The numbers above the picture, or the reason why the setting is impossible.
    """

    title: ClassVar[str]
    panels: ClassVar[int] = 2

    def __init__(
        self,
        controls: dict[str, w.Widget],
        rows: Sequence[w.Widget],
        buttons: Sequence[w.Button] = (),
    ) -> None:
        self.controls: dict[str, w.Widget] = {}
        self._opening = {
            name: control.exact if isinstance(control, Slider) else control.value
            for name, control in controls.items()
        }
        self._canvas, self._holding = Canvas(self.panels), False
        self.readout = w.HTML(layout={"flex": "1"})
        self.footnotes = w.HTML(layout={"max_width": WIDEST})
        size = {"width": "100%", "max_width": WIDEST, "max_height": "48vh", "margin": "0"}
        self.picture = w.Image(layout=size)
        reset = button("Reset", tooltip="Go back to how the explorer opened")
        reset.on_click(self.reset)
        # Room for two lines, so that the picture stands still as the message changes.
        numbers = w.HBox(
            [self.readout, *buttons, reset],
            layout={"align_items": "center", "min_height": "44px", "max_width": WIDEST},
        )
        setup = w.HTML(PAGE_SETUP, layout={"display": "none"})
        super().__init__([setup, *rows, numbers, self.picture, self.footnotes])
        self.add_class("equate-explorer")
        self.watch(controls)
        self.forget()
        self.refresh()

    def compute(self) -> Any:
        """Ask the library for the result at the present settings."""
        raise NotImplementedError

    def describe(self) -> str:
        """The result's main numbers, in a sentence or two."""
        raise NotImplementedError

    def scene(self) -> Hashable:
        """Everything that the stage depends on."""
        raise NotImplementedError

    def draw_stage(self, axes: Sequence[Axes]) -> None:
        """Draw what stands still while a slider moves, and set the limits and labels."""
        raise NotImplementedError

    def draw_moving(self, axes: Sequence[Axes]) -> None:
        raise NotImplementedError

    def notes(self) -> list[str]:
        """Sentences to go under the picture, on how to read it."""
        return []

    def details(self) -> str:
        """HTML to go under the notes."""
        return ""

    def forget(self) -> None:
        """Start afresh with whatever follows the controls' history, such as the axes' limits."""

    @property
    def result(self) -> Any:
        """The library's ordinary result at the present settings."""
        if self._refused:
            raise EquateError(self.message)
        return self._result

    def watch(self, controls: dict[str, w.Widget]) -> None:
        self.controls |= controls
        for control in controls.values():
            # The tooltip is a slider's name. Without one, ipywidgets shows the word "null".
            control.tooltip = control.tooltip or control.description
            control.observe(self.refresh, "value")

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Move controls without a redraw for each."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False

    def reset(self, _: Any = None) -> None:
        """Go back to how the explorer opened."""
        with self.holding():
            for name, value in self._opening.items():
                if isinstance(control := self.controls[name], Slider):
                    control.place(value)
                else:
                    control.value = value
        self.forget()
        self.refresh()

    def update(self) -> None:
        """Compute the result, and draw nothing."""
        self._result = self.compute()

    def refresh(self, _: Any = None) -> None:
        if self._holding:
            return
        self._refused = True
        try:
            self.update()
            self.message, notes, details = self.describe(), self.notes(), self.details()
            png = self._canvas.render(self.scene(), self.draw_stage, self.draw_moving)
        except EquateError as error:
            self.message, notes, details = str(error), [], ""
        else:
            self._refused, self.picture.value = False, png
            if self._canvas.has_marks:
                notes.append(_MARKED)
        self.picture.layout.display = "none" if self._refused else None
        look = "border-left:4px solid #D55E00;padding-left:8px;" if self._refused else ""
        self.readout.value = _as_text(_in_html(self.message), f"{look}font-size:14px")
        self.footnotes.value = _as_text(_in_html(" ".join(notes)) + details, "font-size:13px")

    def __repr__(self) -> str:
        return f"{self.title}. {getattr(self, 'message', '')}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        still = (
            {} if self._refused else {"image/png": base64.b64encode(self.picture.value).decode()}
        )
        return super()._repr_mimebundle_(**options) | still | {"text/plain": repr(self)}

    def _ipython_display_(self) -> None:
        show(self._repr_mimebundle_())
