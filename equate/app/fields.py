"""A field: one control, its hint, and the place for a refusal that is about it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any, ClassVar

import ipywidgets as w

from ..readers.uploads import Upload


def paragraph(text: str, look: str = "", role: str = "") -> str:
    """Text as HTML, whatever it holds."""
    attributes = (f' class="equate-{look}"' if look else "") + (f' role="{role}"' if role else "")
    return f"<p{attributes}>{escape(text)}</p>" if text else ""


def show(widget: w.DOMWidget, visible: bool) -> None:
    widget.layout.display = None if visible else "none"


def styled(widget: Any, look: str) -> Any:
    return widget.add_class(f"equate-{look}")


def row(*widgets: w.Widget) -> w.Box:
    return w.Box(widgets, layout={"flex_flow": "row wrap", "align_items": "center"})


def discard(widget: w.Widget) -> None:
    """ipywidgets keeps every widget, with all that it refers to, until it is closed."""
    for part in (*getattr(widget, "children", ()), getattr(widget, "style", None)):
        if part is not None:
            discard(part)
    if isinstance(widget, w.DOMWidget):
        widget.layout.close()
    widget.close()


class Field(w.VBox):
    """Hidden until it is offered. Its ``answer`` is None until one is given.

    Attributes
    ----------
    refusal
        The sentence that stands beside it, if any.
    """

    pause: ClassVar[float] = 0
    """How many seconds to wait after a change, in case another follows."""

    def __init__(self, control: w.Widget, hint: str = "") -> None:
        self.control, self.refusal = control, ""
        self._sentence = w.HTML()
        self._listeners: list[Callable[[], None]] = []
        super().__init__([control, self._sentence, w.HTML(paragraph(hint, "hint"))])
        styled(self, "field")
        show(self, False)
        self._last = self.answer
        if control.has_trait("value"):
            control.observe(self._notify, "value")

    @property
    def answer(self) -> Any:
        return self.control.value or None

    def fill(self, answer: Any) -> None:
        """Give the answer, or with None take it back."""
        raise NotImplementedError

    @property
    def is_offered(self) -> bool:
        return self.layout.display is None

    def offer(self, choices: Sequence[str] = ()) -> None:
        show(self, True)

    def withdraw(self) -> None:
        self.fill(None)
        self.refuse("")
        show(self, False)

    def refuse(self, sentence: str) -> None:
        self.refusal, self._sentence.value = sentence, paragraph(sentence, "refusal", "alert")

    def on_change(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    def _notify(self, _: Any = None) -> None:
        if self.answer != self._last:
            self._last = self.answer
            for listener in self._listeners:
                listener()


class Text(Field):
    pause = 0.4

    def __init__(self, label: str, hint: str = "", lines: int = 1) -> None:
        box = w.Text(description=label) if lines == 1 else w.Textarea(description=label, rows=lines)
        super().__init__(box, hint)

    @property
    def answer(self) -> str | None:
        return self.control.value.strip() or None

    def fill(self, answer: Any) -> None:
        self.control.value = "" if answer is None else str(answer)


class Tick(Field):
    def __init__(self, label: str, hint: str = "") -> None:
        super().__init__(
            w.Checkbox(description=label, indent=False, layout={"width": "auto"}), hint
        )

    def fill(self, answer: Any) -> None:
        self.control.value = bool(answer)


class Choice(Field):
    """``names`` says what to call each answer. Without a ``default``, none is chosen at first."""

    def __init__(
        self, label: str, names: Mapping[str, str], hint: str = "", default: str = ""
    ) -> None:
        self._names, self._default = {"": "Choose…", **names}, default
        super().__init__(w.Dropdown(description=label), hint)
        self._list(list(names))

    def _list(self, answers: Sequence[str]) -> None:
        chosen = self.control.value or self._default
        listed = dict.fromkeys([self._default, *answers, chosen])
        with self.control.hold_trait_notifications():
            self.control.options = [(self._names.get(one, one), one) for one in listed]
        self.control.value = chosen

    def fill(self, answer: Any) -> None:
        self.control.value = self._default
        self._list([*self._names][1:] + ([answer] if answer else []))
        self.control.value = answer or self._default

    def offer(self, choices: Sequence[str] = ()) -> None:
        if choices:
            self._list(choices)
        super().offer()


class File(Field):
    """The file stays in memory. ``fill`` takes an :class:`Upload`."""

    def __init__(self, label: str, hint: str = "", *, is_optional: bool = True) -> None:
        self._upload: Upload | None = None
        self._name, self._is_optional = w.HTML(), is_optional
        self.button = w.FileUpload(description=label, tooltip=label)
        self.button.button_style = "" if is_optional else "primary"
        self.button.observe(self._receive, "value")
        self.remove = w.Button(description="Remove", layout={"display": "none"})
        self.remove.on_click(lambda _: self.fill(None))
        super().__init__(row(self.button, self._name, self.remove), hint)

    @property
    def answer(self) -> Upload | None:
        return self._upload

    def fill(self, answer: Upload | None) -> None:
        self._upload = answer
        self._name.value = paragraph(answer.name if answer else "")
        show(self.remove, self._is_optional and answer is not None)
        self._notify()

    def _receive(self, _: Any) -> None:
        if files := self.button.value:
            self.button.value = ()  # so that the same file can be chosen again
            self.fill(Upload(files[0]["name"], bytes(files[0]["content"])))


class Columns(Field):
    """A list for each heading of a table. The answer is ``read_form``'s ``columns``."""

    def __init__(self, meanings: Mapping[str, str], hint: str) -> None:
        self._meanings = meanings
        self.lists: dict[str, w.Dropdown] = {}
        super().__init__(w.VBox(), hint)

    @property
    def answer(self) -> dict[str, list[str]] | None:
        columns: dict[str, list[str]] = {}
        for heading, meaning in self.lists.items():
            if meaning.value:
                columns.setdefault(meaning.value, []).append(heading)
        return columns or None

    def fill(self, answer: Mapping[str, Sequence[str]] | None) -> None:
        rows, self.control.children, self.lists = self.control.children, (), {}
        for one in rows:
            discard(one)
        for ours, headings in (answer or {}).items():
            for heading in headings:
                self._add(heading, ours)
        self._notify()

    def offer(self, choices: Sequence[str] = ()) -> None:
        for heading in choices:
            if heading not in self.lists:
                self._add(heading, "")
        super().offer()

    def _add(self, heading: str, chosen: str) -> None:
        names = {"": "Choose…", chosen: chosen or "Choose…", **self._meanings}
        meaning = w.Dropdown(options=[(name, ours) for ours, name in names.items()], value=chosen)
        meaning.observe(self._notify, "value")
        self.lists[heading] = meaning
        # A description would be typeset, and a heading may hold dollar signs.
        label = w.HTML(f"<strong>The column {escape(heading)} holds</strong>")
        self.control.children += (styled(w.VBox([label, meaning]), "field"),)
