"""Estimate item parameters from responses, by marginal maximum likelihood."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError, blaming, number, one_of
from ...core.forms import Form
from ...readers.coding import Coded, code_responses
from ...readers.origin import recorded
from ...readers.per_item import by_id
from ..progress import progress_bar
from ..threads import one_thread
from .booklets import find_booklets, require_one_population
from .design import design_of
from .fitting import estimate
from .grouping import BOOKLETS, grouped
from .origins import with_origins
from .result import Calibration
from .screening import screen

MAX_GROUPS = 200
MAX_COUNTED_RESPONSES = 50_000_000


@recorded("responses", attach=with_origins)
def calibrate(
    responses: Any,
    model: Any,
    *,
    groups: Any = None,
    to: Any = None,
    shape: str = "auto",
    key: Any = None,
    prior: str | None = "default",
    D: float | None = None,
    categories: Any = None,
    omitted: Any = None,
    missing: Any = None,
    items: Any = None,
    ignore: Any = None,
    weights: Any = None,
    sheet: str | None = None,
    name: str | None = None,
    progress: bool | None = None,
) -> Calibration:
    """Fit item models to the responses of one group, or of several groups at once.

    ``model``, ``key`` and ``categories`` each take one value for all the items, a sequence in
    the order of the item columns, or a mapping from item id.

    Parameters
    ----------
    responses
        A CSV or Excel file or a DataFrame, with one row an examinee and one column an item.
        Options are letters or numbers from 1, and scores count from 0. A blank is an item that
        was not given. For several groups, also a mapping from each group's name to its table.
    model
        ``"rasch"``, ``"1pl"``, ``"2pl"``, ``"3pl"``, ``"grm"``, ``"pcm"``, ``"gpcm"``, ``"nrm"``
        or ``"mcm"``.
    groups
        The column that names each examinee's group, or a name for each row. ``"booklets"`` makes
        a group of each pattern of blanks, and ``"one"`` says that all are one population.
    to
        The group whose mean is 0 and whose SD is 1, by default the first. Or a :class:`Form`,
        whose items keep its values and set the scale.
    shape
        Of each population: ``"normal"``, ``"free"``, or ``"auto"``, which is normal unless the
        responses clearly reject that.
    key
        The right options, also as one string such as ``"BADC"``. Under a right/wrong model the
        key scores the options first.
    prior
        ``"default"`` for the weak priors that the 3PL, the multiple-choice model and rare
        categories need, or None for the plain likelihood.
    D
        The scaling constant in which to state the slopes: by default 1, or that of the form
        ``to``. It does not change the fit.
    categories
        The number of options or scores. By default an item ends at its highest code or its key,
        or has as many options as four in five of the others.
    omitted
        The code, or codes, of an item that was given and not answered. It scores 0, and under
        ``nrm`` and ``mcm``, which have no such category, it counts as not given.
    missing
        Codes that mean the same as a blank.
    items, ignore
        The columns to fit, or to leave out. By default ids and columns with names such as
        ``age`` are left out, and the result's notes list them.
    weights
        For a table of response patterns, the column of their counts.
    sheet
        The sheet to read, where a workbook has several.
    name
        What to call the form. By default it is named after the file.
    progress
        Whether to show a bar on standard error. By default it appears after two seconds.

    Examples
    --------
    >>> import equate as eq
    >>> responses = eq.simulate(eq.examples.simulated_form("2pl", items=8), n=500, rng=1)
    >>> calibrate(responses, model="2pl").form.covariance.shape
    (16, 16)
    """
    if prior is not None and not (isinstance(prior, str) and prior == "default"):
        raise EquateError(f"prior must be 'default' or None, not {prior!r}.")
    one_of("shape", shape, ("auto", "normal", "free"))
    if D is not None and not 1e-3 <= (D := number("D", D)) <= 1e3:
        raise EquateError(f"D is {D:g}; it is usually 1, 1.7 or 1.702.")
    bank = to.form if isinstance(to, Calibration) else to
    anchors = [bank.item(id) for id in bank.items] if isinstance(bank, Form) else []
    if anchors and (given := by_id(model)):
        model = {item.id: item.layout.model.name for item in anchors} | given
    if anchors and (given := by_id(key)):
        key = {item.id: item.key for item in anchors if item.key} | given
    banks_D = next((item.scaling for item in anchors if item.layout.model.scaled), 1.0)
    table = grouped(responses, groups, sheet, name)
    coded = code_responses(
        table.table,
        model=model,
        key=key,
        D=D or banks_D,
        categories=categories,
        omitted=omitted,
        missing=missing,
        items=items,
        ignore=ignore,
        weights=weights,
        sheet=table.sheet,
        name=table.name,
    )
    if D not in (None, 1) and not any(block.model.scaled for block in coded.outline.blocks):
        raise EquateError(f"D={D:g} would be ignored, as none of the models has a D.")
    bar = progress_bar("Calibrating", progress, total=1, bar_format="{l_bar}{bar}| {elapsed}")
    with bar, one_thread(), blaming(coded.outline.name):
        coded, labels = _one_row_each(coded, table.labels)
        if labels is None and groups is None:
            require_one_population(coded, frozenset(x.id for x in anchors))
        design = design_of(coded.outline, coded.codes, _members(coded, labels, groups), bank)
        suspects, notes = screen(coded)
        shaped = {"auto": None, "normal": (), "free": tuple(design.groups)}[shape]
        fit = estimate(
            design, prior is not None, shaped, lambda done: bar.update(max(done - bar.n, 0))
        )
    return Calibration(fit, design, coded, prior, shape, suspects, (*coded.notes, *notes))


def _one_row_each(coded: Coded, labels: Array | None) -> tuple[Coded, Array | None]:
    """The responses and the groups, with each pattern repeated as often as its count says."""
    labels = None if labels is None else labels[coded.rows]
    if (counts := coded.weights) is None:
        return coded, labels
    if (counts % 1).any() or counts.min() < 0:
        raise EquateError("weights= must be whole numbers of examinees, not sampling weights.")
    if counts.sum() * len(coded.codes) > MAX_COUNTED_RESPONSES:
        raise EquateError(f"weights= stands for more than {MAX_COUNTED_RESPONSES:,} responses.")
    rows = np.repeat(np.arange(len(counts)), counts.astype(int))
    choices = {id: (chosen[rows], key) for id, (chosen, key) in coded.choices.items()}
    coded = replace(coded, codes=coded.codes[:, rows], choices=choices, weights=None)
    return coded, None if labels is None else labels[rows]


def _members(coded: Coded, labels: Array | None, groups: Any) -> dict[str, Array]:
    """Each group's examinees, in the order in which the groups first appear."""
    if labels is not None:
        names, first, places = np.unique(labels, return_index=True, return_inverse=True)
        if len(names) > MAX_GROUPS:
            raise EquateError(f"there are {len(names):,} groups, and the limit is {MAX_GROUPS}.")
        return {str(names[g]): np.flatnonzero(places == g) for g in np.argsort(first)}
    if groups != BOOKLETS:
        return {coded.outline.name: np.arange(coded.codes.shape[1])}
    if not (booklets := find_booklets(coded.codes)):
        raise EquateError("the blanks form no booklets. Name each examinee's group in a column.")
    return {f"booklet {number}": rows for number, rows in enumerate(booklets, start=1)}
