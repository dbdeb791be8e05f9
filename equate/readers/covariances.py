"""Read a covariance matrix, and place it on a form's parameters."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import EquateError, listing, number
from ..core.forms import Form
from .contents import Contents, Matrix
from .tables import Row, is_frame, is_number, numeral, open_table, trimmed


def read_covariance(source: Any, form: Form, contents: Contents) -> Matrix:
    """The matrix, labelled ``item:parameter``."""
    rows = open_table(source).rows()
    if is_frame(source) and source.columns.dtype.kind == "i":
        rows = rows[1:]  # pandas numbers the columns of a matrix that has no labels
    matrix = _matrix([Row(line, trimmed(cells)) for line, cells in rows])
    if any(":" in label for label in matrix.labels):
        parts = (label.rpartition(":") for label in matrix.labels)
        return Matrix([f"{id.strip()}:{c.strip().lower()}" for id, _, c in parts], matrix.values)
    if contents.convert is None:
        raise EquateError(
            f"its rows and columns must be labelled item:parameter, such as {form.labels[0]}. "
            "A covariance from mirt or flexMIRT goes with that program's own parameter file."
        )
    # The check of the result refuses whatever overflows.
    with np.errstate(all="ignore"):
        return Matrix(form.labels, contents.convert(form, matrix))


def _is_number(cell: str) -> bool:
    return is_number(numeral(cell) or "nan")


def _numbers(cells: list[str], line: int) -> Array:
    with suppress(ValueError):  # a matrix may have millions of cells, and most are plain numbers
        if np.isfinite(plain := np.array(cells, dtype=float)).all():
            return plain
    name = f"each value on line {line}"
    return np.array([number(name, numeral(cell) or cell) for cell in cells])


def _matrix(rows: list[Row]) -> Matrix:
    first = next((n for n, row in enumerate(rows) if _is_number(row.cells[-1])), len(rows))
    body, size = rows[first:], len(rows) - first
    if not body:
        raise EquateError("it holds no matrix of numbers.")
    labelled = not _is_number(body[0].cells[0])
    values = []
    for line, cells in body:
        if len(cells) - labelled != size:
            raise EquateError(
                f"it must be square, but has {size} rows, and {len(cells) - labelled} "
                f"values on line {line}."
            )
        values.append(_numbers(cells[labelled:], line))
    columns = rows[first - 1].cells[-size:] if first else []
    if not labelled:
        # Without row names, as when a DataFrame is saved with index=False.
        return Matrix(columns if len(columns) == size else [], np.array(values))
    labels = [row.cells[0] for row in body]
    place = {label.lower(): at for at, label in enumerate(columns)}
    if labels != columns and sorted(place) != sorted(map(str.lower, labels)):
        odd = sorted(set(labels) ^ set(columns)) or ["some are repeated"]
        raise EquateError(f"its row and column labels differ: {listing(odd)}.")
    order = range(size) if labels == columns else [place[label.lower()] for label in labels]
    return Matrix(labels, np.array(values)[:, order])
