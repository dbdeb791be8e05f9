"""What the papers state, beside what the package computes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import datasets
from ..analysis.two_forms import link
from ..core.results import Columns, Result, Summary
from ..examples import simulated_pair
from ..readers.form import Form
from .lord_study import LordStudy, lord_study
from .printed import ACT_CONSTANTS, APPENDIX_ITEM, LORD_TABLES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KIM_HANSON, _LORD = "Kim and Hanson (2000)", "Lord (1982)"
_MODELS = {"mcm": "multiple-choice", "nrm": "nominal"}

_LORD_CELLS = (
    (1, 79.74, "IRT"),
    (1, 44.52, "IRT"),
    (1, 2.26, "IRT"),
    (1, 44.52, "linear"),
    (2, 70.6, "IRT"),
    (2, 70.6, "equipercentile"),
    (2, 40.1, "equipercentile"),
    (3, 0, "20 items"),
    (3, 40, "20 items"),
    (3, 40, "40 items"),
)


class Row(NamedTuple):
    paper: str
    data: str
    quantity: str
    stated: str
    computed: float
    digits: int


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction(Result):
    """The result of :func:`reproduce`."""

    found: tuple[Row, ...]
    notes: tuple[str, ...]

    def rows(self) -> list[dict[str, Any]]:
        return [dict(zip(Row._fields[:-1], row, strict=False)) for row in self.found]

    def columns(self) -> Columns:
        return {name: [getattr(row, name) for row in self.found] for name in Row._fields[:-1]}

    def summary(self) -> Summary:
        lines, heading = [], None
        for row in self.found:
            if heading != (heading := f"{row.paper}, on {row.data}"):
                lines.append((heading, "", ""))
            lines.append((f"  {row.quantity}", row.stated, f"{row.computed:z.{row.digits}f}"))
        table = dict(zip(("", "stated", "computed"), zip(*lines, strict=True), strict=True))
        return Summary("What the papers state, beside what equate computes", {}, table, self.notes)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Lord's printed error curves, beside those of the fitted and the unfitted test."""
        return lord_study(fitted=True).table(1, beside=lord_study()).plot(ax)


def _link_rows(
    model: str, new: Form, old: Form, data: str, stated: tuple[float, float], prefix: str = ""
) -> Iterator[Row]:
    found = link(new, to=old, preset="kim-hanson")
    for name, value in zip(("slope", "intercept"), stated, strict=True):
        what = f"{_MODELS[model]} model, {name}"
        yield Row(_KIM_HANSON, data, what, f"{prefix}{value}", getattr(found, name), 6)


def _act() -> Iterator[Row]:
    for model, printed in ACT_CONSTANTS.items():
        new, old = datasets.act(model)
        yield from _link_rows(model, new, old, "the ACT estimates", printed)


def _appendix() -> Iterator[Row]:
    item = Form.from_rows([{"item": "appendix", **APPENDIX_ITEM}], model="nrm")
    term = item.parameters[1:3] @ item.probabilities(0)["appendix"][0, 1:]
    what = "Equation 17's sum, which Baker takes as 0, at theta 0"
    yield Row(_KIM_HANSON, "the appendix's item", what, "below 0", float(term), 6)


def _simulated_links() -> Iterator[Row]:
    slope, intercept = 1.15, 0.3
    for model in _MODELS:
        new, old = simulated_pair(model, 60, 60, categories=5, slope=slope, intercept=intercept)
        yield from _link_rows(model, new, old, "simulated exact items", (slope, intercept), "true ")


def _lord_cells(study: LordStudy, data: str, label: str) -> Iterator[Row]:
    tables = {number: study.table(number).columns() for number in LORD_TABLES}
    for number, score, method in _LORD_CELLS:
        columns = tables[number]
        at = list(columns["score"]).index(score)
        stated, computed = (columns[f"{method} SE: {who}"][at] for who in ("Lord", label))
        what = f"Table {number}, standard error at {score:g}, {method}"
        yield Row(_LORD, data, what, str(stated), float(computed), 1)


def _lord() -> Iterator[Row]:
    fitted = "a simulated test fitted to his Table 1's IRT columns"
    yield from _lord_cells(lord_study(fitted=True), fitted, "fitted")
    study = lord_study()
    data = "a simulated test fitted to nothing (his was the SAT)"
    yield from _lord_cells(study, data, "sim.")
    short, long = study.equating("20 items"), study.equating()
    yield Row(_LORD, data, "standard error of a perfect score", "0", float(long.se[-1]), 1)
    at = int(np.nanargmin(long.se[:-5]))
    what = "halving the anchor multiplies the least error by"
    yield Row(_LORD, data, what, "about 1.41", float(short.se[at] / long.se[at]), 2)
    _, _, short_se, _, long_se = min(LORD_TABLES[3], key=lambda row: row[-1])
    yield Row(_LORD, "his printed Table 3", what, "about 1.41", short_se / long_se, 2)


def reproduce() -> Reproduction:
    """Compute what both papers report. The ACT rows appear once ``equate fetch`` has been run."""
    notes = [
        "Lord's item parameters were never published. The fitted test's IRT errors in Table 1 "
        "were fitted, and its other figures are predictions.",
        "Equipercentile errors come from one sample. At high scores they vary widely by sample.",
    ]
    if datasets.available("act"):
        act = list(_act())
        notes.insert(0, "The ACT estimates were published to two decimals.")
    else:
        act = []
        notes.append(f"The ACT rows need data that are not here. {datasets.how_to_fetch()}")
    return Reproduction((*act, *_appendix(), *_simulated_links(), *_lord()), tuple(notes))
