"""The one error that equate raises on purpose, and the checks on plain arguments."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

# Far above real use, and low enough to refuse before memory runs out.
MAX_ITEMS = 5_000
MAX_CATEGORIES = 100
MAX_GRID_POINTS = 10_001
MAX_CURVE_VALUES = 20_000_000
MAX_TOP_SCORE = 5_000
MAX_FULL_MATRIX = 6_000
MAX_MAGNITUDE = 1e6


class EquateError(ValueError):
    """A refusal: the input cannot give a right answer, and the message says why."""

    def _render_traceback_(self) -> list[str]:  # IPython shows this in place of the frames
        return [f"EquateError: {self}"]


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Start the message of any refusal with the file or item that it is about."""
    try:
        yield
    except EquateError as error:
        error.args = (f"{source}: {error}",)
        raise


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, cut short where there are many."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """Return ``value`` if it is among ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise EquateError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def number(name: str, value: Any, *, positive: bool = False) -> float:
    """Return ``value`` as a finite float."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result) or (positive and result <= 0):
        kind = "positive" if positive else "finite"
        raise EquateError(f"{name} must be a {kind} number, not {value!r}.")
    return result
