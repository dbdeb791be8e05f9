"""What every result shares: a rounded summary as text and HTML, a table, and plain data."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Columns = Mapping[str, Any]

NO_COVARIANCE = (
    "Standard errors need a covariance for {}.\n"
    "Supply one (with_covariance) or the sample size (with_sample)."
)


def rounded(value: Any, digits: int = 4) -> str:
    """A cell as a summary shows it."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        if math.isnan(value):
            return "NaN"
        return f"{value:.3g}" if abs(value) >= 1e7 else f"{value:z.{digits}f}"
    return "" if value is None else str(value)


def plain(value: Any) -> Any:
    """Turn a value into JSON's types. NaN becomes None."""
    if isinstance(value, Mapping):
        return {str(key): plain(part) for key, part in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def data_frame(data: Any, **options: Any) -> pd.DataFrame:
    import pandas as pd  # slow to load, and only this needs it

    return pd.DataFrame(data, **options)


class Column(NamedTuple):
    """A column of a summary as text. Text is set to the left, and numbers to the right."""

    heading: str
    cells: list[str]
    is_text: bool


@dataclass(frozen=True)
class Summary:
    title: str
    facts: Mapping[str, str] = field(default_factory=dict)
    table: Columns = field(default_factory=dict)
    notes: Sequence[str] = ()
    digits: int = 4

    def formatted(self) -> Iterator[Column]:
        """The table's columns. One of whole numbers shows no decimals."""
        for heading, column in self.table.items():
            values = column.tolist() if isinstance(column, np.ndarray) else list(column)
            whole = all(isinstance(x, float) and (x.is_integer() or math.isnan(x)) for x in values)
            cells = [rounded(value, 0 if whole else self.digits) for value in values]
            yield Column(heading, cells, all(isinstance(value, str) for value in values))

    def text(self) -> str:
        width = max(map(len, self.facts), default=0)
        lines = [self.title, *(f"  {name:{width}}  {fact}" for name, fact in self.facts.items())]
        columns = []
        for heading, cells, is_text in self.formatted():
            width, align = max(map(len, [heading, *cells])), "<" if is_text else ">"
            columns.append([f"{cell:{align}{width}}" for cell in (heading, *cells)])
        if columns:
            lines += ["", *(f"  {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True))]
        return "\n".join([*lines, *([""] if self.notes else []), *self.notes])

    def html(self) -> str:
        def cell(tag: str, text: str, left: bool = True) -> str:
            return f'<{tag} style="text-align:{"left" if left else "right"}">{escape(text)}</{tag}>'

        def table(rows: Any) -> str:
            body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
            return f'<table style="margin-left:0">{body}</table>' if body else ""

        columns = [
            [cell("th", heading, is_text), *(cell("td", text, is_text) for text in cells)]
            for heading, cells, is_text in self.formatted()
        ]
        # These classes stop MathJax from reading two dollar signs in users' text as a formula.
        return (
            '<div class="equate-summary tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{escape(self.title)}</strong></p>"
            + table((cell("th", name), cell("td", fact)) for name, fact in self.facts.items())
            + table(zip(*columns, strict=True))
            + "".join(f"<p>{escape(note)}</p>" for note in self.notes)
            + "</div>"
        )


class Result(ABC):
    """Subclasses are frozen dataclasses, declared with ``repr=False``."""

    exported: ClassVar[tuple[str, ...]] = ()
    """The attributes that ``to_dict`` holds beside the columns."""

    @abstractmethod
    def columns(self) -> Columns:
        """The result as a table: equally long sequences by name."""

    @abstractmethod
    def summary(self) -> Summary:
        """What printing shows."""

    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the result on ``ax``, or on a new figure."""

    def to_frame(self) -> pd.DataFrame:
        """The result as a DataFrame, at full precision."""
        return data_frame(dict(self.columns()))

    def to_dict(self) -> dict[str, Any]:
        """The result in JSON's types, at full precision, under the attribute names."""
        return plain({**self.columns(), **{name: getattr(self, name) for name in self.exported}})

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()
