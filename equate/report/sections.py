"""Turn each part into what the page shows of it: facts, notes, a picture and a table."""

from __future__ import annotations

import base64
import io
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..analysis.diagnostics.anchor_drift import Drift
from ..core.link import Link
from ..core.results import Column, Result, Summary, rounded
from ..core.scoring.table import ScoreTable
from ..readers.saving import table_text
from .guides import GUIDES
from .parts import Part

_SVG = "image/svg+xml"
_PICTURE = {"svg.fonttype": "none", "svg.hashsalt": "equate"}
# In inches. Scaled to a phone's width, its text is still 10 pixels high.
_SIZE = (5.4, 3.9)
_MOST_PICTURES_OF_FORMS = 8
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_P_VALUES = ("p", "p_holm")
_HEADINGS = {"p_holm": "Holm's p"}
# A narrow screen shows the first columns alone, so those that decide follow the row's name.
_DECIDING = (
    *("verdict", "p_holm", "misfit", "equated", "reported", "estimate", "total"),
    *("largest_change", "pass_mark", "other_mark", "at_score", "cut"),
)


@dataclass(frozen=True)
class Section:
    """One with no guide was left out, and its notes say why."""

    id: str
    heading: str
    notes: Sequence[str]
    guide: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    picture: str = ""
    columns: Sequence[Column] = ()
    csv: str = ""


def sections(parts: Sequence[Part], pictures: bool = True) -> list[Section]:
    said: dict[str, str] = {}
    forms = len({part.form for part in parts if part.form})
    found = []
    for part in parts:
        if (result := part.result) is None:
            notes = [said_before(note, said) for note in part.notes]
            said |= {note: part.title for note in part.notes if note not in said}
            found.append(Section(part.id, part.title, notes))
            continue
        summary = result.summary()
        fresh = [note for note in dict.fromkeys([*summary.notes, *part.notes]) if note not in said]
        notes = [said_before(note, said) for note in fresh]
        said |= dict.fromkeys(fresh, part.title)
        facts = result.facts if isinstance(result, ScoreTable) else summary.facts
        facts = {k: x.removesuffix(" (standard error NaN)") for k, x in facts.items() if x != "nan"}
        shown = Section(part.id, part.title, notes, GUIDES[part.heading], facts | dict(part.facts))
        if summary.table and (not isinstance(result, Link) or "weight" in summary.table):
            # Without a byte-order mark, Excel garbles letters outside ASCII.
            columns = summary.table if isinstance(result, Link) else result.columns()
            csv = address("text/csv", "\ufeff" + table_text(columns))
            shown = replace(shown, columns=_columns(result, summary), csv=csv)
        is_one_of_many = part.form and forms > _MOST_PICTURES_OF_FORMS
        if part.heading != "Cut scores" and not is_one_of_many:
            shown = replace(shown, picture=picture(result) if pictures else address(_SVG, ""))
        found.append(shown)
    return found


def said_before(note: str, said: Mapping[str, str]) -> str:
    """The note, with a pointer in place of any earlier one that it repeats."""
    for earlier, heading in said.items():
        note = note.replace(earlier, f"See the note under {heading}.")
    return note


def _columns(result: Result, summary: Summary) -> list[Column]:
    if isinstance(result, Drift) and result.excluded:
        summary = replace(summary, table=_with_excluded(result, dict(summary.table)))
    columns = list(summary.formatted())
    names = 3 if columns[0].heading == "new" else 1  # a pair of forms, and then the anchor
    first, rest = columns[names - 1 : names], columns[names:] + columns[: names - 1]
    rest.sort(key=lambda column: [not column.heading.startswith(name) for name in _DECIDING])
    printed = (_for_print(column, summary) for column in (*first, *rest))
    return [column for column in printed if set(column.cells) != {"–"}]


def _with_excluded(found: Drift, table: dict[str, Iterable[object]]) -> dict[str, list[object]]:
    count = len(found.excluded)
    table.setdefault("verdict", [""] * len(found.anchor))
    more: dict[str, Iterable[object]] = {"anchor": found.excluded, "beyond": [""] * count}
    more |= {"misfit": found.excluded.values(), "verdict": ["excluded"] * count}
    return {
        name: [*cells, *more.get(name, [float("nan")] * count)] for name, cells in table.items()
    }


def _for_print(column: Column, summary: Summary) -> Column:
    """As a journal sets it: a dash for no value, and a bound for a tiny p-value."""
    name, cells, is_text = column
    if name in _P_VALUES:
        least, digits = 10.0**-summary.digits, summary.digits
        cells = [
            f"< {rounded(least, digits)}" if p < least else rounded(float(p), digits)
            for p in summary.table[name]
        ]
    if not is_text:
        cells = ["–" if cell in ("", "NaN") else cell for cell in cells]
    return Column(_HEADINGS.get(name, name.replace("_", " ")), cells, is_text)


def address(kind: str, text: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode(errors='replace')).decode()}"


def picture(result: Result) -> str:
    """The result's plot as an address that holds it."""
    return address(_SVG, svg(result))


def svg(result: Result) -> str:
    """The result's plot, whatever the user's matplotlib style."""
    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    drawing = io.StringIO()
    with style.context(["default", _PICTURE]), warnings.catch_warnings():
        # The browser sets the text, and has the letters that matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(_SIZE)
        result.plot(figure.add_subplot())
        ConstrainedLayoutEngine().execute(figure)  # left to savefig, it would draw all twice
        figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    return _NOT_IN_XML.sub(" ", drawing.getvalue())
