"""What the lessons and the explorers need beyond linking and scoring."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from .analysis.simulation.responses import simulate
from .core.arrays import Array, numbers
from .core.errors import EquateError
from .core.forms import Form
from .estimation.calibration.calibrate import calibrate
from .estimation.calibration.priors import asymptotes
from .examples import simulated_pair

# Such as -0.25 or 2,000, but not the digits in a name such as W05 or 3PL.
_NUMBER = re.compile(r"(?<![\w.])-?\d++(?:,\d{3})*+(?:\.\d+)?+(?!\w)")


def estimated_pair(
    model: str = "2pl", items: int = 30, anchors: int = 12, *, n: int = 2000, rng: Any = 0
) -> tuple[Form, Form]:
    """The forms of ``examples.simulated_pair``, as estimated from simulated responses.

    Each is calibrated on its own group of ``n``, so it has estimation error and a covariance.
    ``rng`` draws the responses; the true items are always those of ``simulated_pair``.

    >>> new, old = estimated_pair(items=8, anchors=4, n=500)
    >>> new.covariance.shape
    (16, 16)
    """
    rng, forms = np.random.default_rng(rng), []
    for true in simulated_pair(model, items, anchors):
        models = {id: true.item(id).layout.model.name for id in true.items}
        key = {id: key for id in true.items if (key := true.item(id).key)} or None
        D = true.item(true.items[0]).scaling
        fit = calibrate(simulate(true, n, rng=rng), models, key=key, D=D, progress=False)
        forms.append(replace(fit.form, name=true.name))
    return forms[0], forms[1]


def guessing_curve(form: Form, item: str, theta: Any) -> Array | None:
    """The probability that an answer is a guess, or None for a model without guessing.

    A guess falls on a category with the probability ``d`` (or ``c``), so the curve is the
    derivative of that category's probability in it. For the multiple-choice model this is Kim
    and Hanson's Equation 6.

    >>> import equate as eq
    >>> form = eq.Form.from_rows([{"item": "Q1", "a": 1.2, "b": 0.5, "c": 0.2}], D=1.7)
    >>> guessing_curve(form, "Q1", [0.5]).tolist()
    [0.5]
    """
    (block,) = form.select([item]).blocks
    lower = [name for name, end in asymptotes(block.model).items() if end == "lower"]
    if not (names := [*block.model.shares, *lower]):
        return None
    guess = block.layout.slices[names[0]]
    return block.gradient(numbers("theta", theta))[1][guess.stop - 1, -1, 0]


def with_drift(form: Form, item: str, shift: float) -> Form:
    """The form with one item's curves moved ``shift`` to the right, and the same covariance.

    >>> import equate as eq
    >>> form = eq.Form.from_rows([{"item": "Q1", "a": 1.2, "b": 0.5}], D=1.7)
    >>> with_drift(form, "Q1", 0.25).parameters.tolist()
    [1.2, 0.75]
    """
    moved = replace(form, samples=()).select([item]).rescaled(1, shift).item(item)
    items = [moved if id == item else form.item(id) for id in form.items]
    return replace(form, blocks=form.from_items(items).blocks)


def checked_answer(solution: Callable[[], Any]) -> Callable[[], Any]:
    """Run the solution of an exercise, and check the answer that it states.

    The answer is the first paragraph of the docstring. The function returns the numbers in it, in
    order, and each must round to what is written. Its variables stay out of the notebook.

    >>> @checked_answer
    ... def worked_solution_1():
    ...     "Of 1,000 examinees, 66.7% pass."
    ...     return 1000, 200 / 3
    """
    answer = (inspect.getdoc(solution) or "").partition("\n\n")[0]
    stated = [Decimal(word.replace(",", "")) for word in _NUMBER.findall(answer)]
    computed = np.array(solution(), dtype=float).ravel().tolist()
    if len(stated) != len(computed) or not all(map(_rounds_to, computed, stated)):
        raise EquateError(
            f"{solution.__name__} states {', '.join(map(str, stated)) or 'no number'}, but "
            f"computes {', '.join(f'{value:.6g}' for value in computed)}. If you have changed "
            "the lesson's variables, run it again from the top."
        )
    return solution


def _rounds_to(value: float, stated: Decimal) -> bool:
    decimals = -int(stated.as_tuple().exponent)
    return round(value, decimals) == float(stated)
