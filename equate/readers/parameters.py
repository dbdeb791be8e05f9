"""Read item parameters and responses. A file's format is recognised from its content."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..core.errors import MAX_ITEMS, EquateError, blaming, listing, number
from ..core.models import MODELS, Model, model_named
from . import banks, fixed_width, flexmirt, item_table, saved, winsteps
from .companions import companion_file, completed
from .contents import Cells, Contents
from .covariance_checks import checked_covariance
from .covariances import read_covariance
from .form import Form
from .headings import model_name
from .options import OptionError, about
from .origin import recorded
from .per_item import by_id, per_item, split_key
from .rows import is_empty, parse_key, tidy
from .tables import Table, name_of, open_table
from .uploads import Upload

# Enough for flexMIRT's file of many groups. No more rows than this are ever split.
_MAX_ROWS = 10 * MAX_ITEMS


@recorded("source", "covariance", "steps", companion=companion_file)
def read_form(
    source: Any,
    *,
    D: float | None = None,
    model: str | Mapping[str, str] | None = None,
    key: Any = None,
    group: str | int | None = None,
    covariance: Any = None,
    sheet: str | None = None,
    columns: Mapping[str, Any] | None = None,
    steps: Any = None,
) -> Form:
    """Read item parameters.

    Parameters
    ----------
    source
        The path of an item table (CSV, TSV or Excel), of a saved form (JSON), or of a parameter
        file from flexMIRT, mirt, BILOG-MG, PARSCALE or Winsteps. Or a DataFrame, or a
        :class:`Form` that is to get a key or a covariance.
    D
        The scaling constant, where the source does not state it.
    model
        The model of the items whose model the source does not state: one name, or names by id.
        It can also restate a program's items, such as Rasch items as ``"2pl"``.
    key
        The right option of each ``nrm`` and ``mcm`` item, counted from 1 or lettered from A:
        by id, or in order as a list or a string such as ``"BDAC"``.
    group
        The group or subtest to read, where a program's file has several.
    covariance
        A path or a DataFrame: a matrix labelled ``item:parameter``, or, beside that program's
        parameters, mirt's ``vcov`` or flexMIRT's ``-cov.txt``.
    sheet
        The sheet to read, where a workbook has several.
    columns
        The table's heading for each of our names, and under ``"ignore"`` those to leave out:
        ``{"item": "Code", "a": "a_24", "ignore": ["year"]}``.
    steps
        Where items have a location and step values, whether a step is the location ``"plus"`` or
        ``"minus"`` its value. For a Winsteps IFILE, the path of its SFILE.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"Item": ["007", "NA"], "a": [1.2, 0.8], "b": [-0.5, 0.5]})
    >>> read_form(table, D=1.7).items
    ('007', 'NA')
    """
    given = source if isinstance(source, Form) else None
    name = name_of(source) if given is None else given.name
    sign = steps if isinstance(steps, str) and steps in banks.SIGNS else None
    with blaming(name):
        sfile = steps if sign is None else None
        if given is None:
            contents = _contents(
                open_table(source, sheet), group, model is not None, columns, sfile
            )
        else:
            _refuse_unused(columns, sfile)
            contents = Contents(given.rows(), finish=partial(_like, given))
        if group is not None and not contents.grouped:
            raise EquateError("group= would be ignored, as this format has no groups.")
    with item_table.naming_unknown(contents.unknown, contents.headings):
        with blaming(name):
            _settle_models(contents, model, D, sign)
        form = replace(Form.from_rows(contents.rows, name, D=D), left_out=contents.left_out)
    if key is not None:
        with about("key"):
            form = _with_key(form, key)
    with blaming(name):
        form = contents.finish(form)
        if companion := _companion(source):
            with about("covariance"):
                form = completed(form, read_form(companion))
    if covariance is None and not contents.covariance:
        return form
    stated_in = name if covariance is None else name_of(covariance, "the covariance")
    with about("covariance"), blaming(stated_in):
        if covariance is not None:
            contents = replace(contents, covariance=[read_covariance(covariance, form, contents)])
        stated = form.with_errors(checked_covariance(form.labels, form.blocks, contents.covariance))
    # The covariance that was saved with a table adds nothing, and would hide its shared samples.
    if given is None and form.samples and _same_covariance(form, stated):
        return form
    return stated


def _companion(source: Any) -> Any:
    """The source of the whole form that was saved beside this table, or None."""
    if isinstance(source, Upload):
        return source.companion
    if isinstance(source, str | os.PathLike) and os.path.isfile(companion_file(source)):
        return companion_file(source)
    return None


def _same_covariance(form: Form, other: Form) -> bool:
    return np.allclose(form.covariance_matrix(), other.covariance_matrix(), rtol=1e-6, atol=1e-12)


def _like(given: Form, form: Form) -> Form:
    return replace(given, blocks=form.blocks)


def _refuse_unused(columns: Any, sfile: Any) -> None:
    if columns is not None:
        raise EquateError("columns= would be ignored, as this is not an item table.")
    if sfile is not None:
        raise EquateError(
            'steps= must be "plus" or "minus". Only a Winsteps IFILE takes a file of steps.'
        )


def _contents(table: Table, group: Any, confirmed: bool, columns: Any, sfile: Any) -> Contents:
    text = table.text
    if text.lstrip().startswith("{"):
        _refuse_unused(columns, sfile)
        return saved.read(text)
    if text.count("\n") > _MAX_ROWS:
        raise EquateError(f"it has over {_MAX_ROWS:,} lines. A form has up to {MAX_ITEMS:,} items.")
    if fixed_width.BILOG_ITEM.search(text):
        _refuse_unused(columns, sfile)
        return fixed_width.read_bilog(text, group)
    if fixed_width.PARSCALE_ITEM.search(text):
        _refuse_unused(columns, sfile)
        return fixed_width.read_parscale(text, group)
    rows = winsteps.spaced_rows(text) or table.rows(_MAX_ROWS)
    if columns is None and winsteps.wrote(rows):
        return winsteps.read(rows, confirmed, sfile)
    _refuse_unused(None, sfile)
    if columns is None and not item_table.has_header(rows) and flexmirt.wrote(rows):
        return flexmirt.read(rows, group)
    return item_table.read(rows, columns, group)


def _settle_models(contents: Contents, model: Any, D: float | None, sign: str | None) -> None:
    """Leave each row with its model's own columns, and with that model if it can be known."""
    if contents.inferred:
        _narrow(contents.rows, None if D is None else number("D", D, positive=True))
    if model is not None:
        _name_models(contents, model)
    is_inferred = contents.inferred and model is None
    if contents.unknown_numbers and (
        is_inferred or any(is_empty(row.get("model")) for row in contents.rows)
    ):
        raise OptionError(
            f"it does not state its models, and the numbers under "
            f"{listing(contents.unknown_numbers, 30)} could change them.",
            "If they are no parameters, "
            f"give columns={{'ignore': {list(contents.unknown_numbers)}}}.",
            columns=contents.unknown_numbers,
        )
    banks.restate(contents.rows, sign)
    for row in contents.rows:
        with blaming(f"item {row.get('item')}"):
            _name_asymptotes(row)


def _narrow(rows: list[Cells], D: float | None) -> None:
    """Programs write the Rasch models and the 1PL as general items whose slopes are all equal."""
    models, slopes = ({row.get(name) for row in rows} for name in ("model", "a"))
    if len(rows) < 3 or len(slopes) > 1 or not models <= {"2pl", "gpcm"}:
        return
    unit = slopes == {1} and rows[0].get("scaling", D) == 1
    names = {"2pl": "rasch", "gpcm": "pcm"} if unit else {"2pl": "1pl", "gpcm": "gpcm"}
    for row in rows:
        row["model"] = names[row["model"]]


def _name_models(contents: Contents, model: Any) -> None:
    ids = [tidy(str(row.get("item"))) for row in contents.rows]
    each, names = not isinstance(model, str), per_item("model", model, ids)
    contradicted = []
    is_mixed = len(set(map(banks.has_steps, contents.rows))) > 1
    for id, row in zip(ids, contents.rows, strict=True):
        if id in names:
            wanted = model_named(model_name(str(names[id])))
            # In a table of both kinds of item, one name is for the items of its own kind.
            other_kind = banks.RIGHT_WRONG if banks.has_steps(row) else banks.STEPPED
            if is_mixed and not each and wanted.name in other_kind and not row.get("model"):
                continue
            stated = model_named(row.get("model") or wanted.name)
            is_special_case = stated.kernels is wanted.kernels or ("u" in row and _upper(wanted))
            if stated is wanted or (contents.inferred and is_special_case):
                row["model"] = wanted.name
            else:
                contradicted.append(f"{id} is {stated}")
    if contradicted and (each or len(contradicted) == len(ids)):
        raise OptionError(
            f"model= contradicts what it states: {listing(contradicted, 3)}.", model=()
        )


def _upper(model: Model) -> str | None:
    """The parameter that is a logistic model's upper asymptote, if it has one."""
    _, upper = model.kernels.asymptotes or ("0", "1")
    return upper if upper in model.parameters else None


def _name_asymptotes(row: Cells) -> None:
    """Files call the asymptotes c and u. A user's model may have other names for them."""
    if is_empty(row.get("u")):
        return
    if is_empty(row.get("model")) and number("u", row["u"]) != 1:
        candidates = [name for name, model in MODELS.items() if _upper(model)]
        if len(candidates) != 1:
            choice = f"Name one of {listing(candidates)} with model=."
            raise EquateError(
                f"its upper asymptote u is {row['u']}. "
                + (choice if candidates else "No built-in model has one: define a 4PL first.")
            )
        row["model"] = candidates[0]
    if is_empty(row.get("model")) or (upper := _upper(model := model_named(row["model"]))) is None:
        return
    lower, _ = model.kernels.asymptotes
    stated = {upper: row.pop("u"), lower: row.pop("c", None)}
    if lower not in model.parameters and number("c", stated.pop(lower) or 0) != 0:
        raise EquateError(f"it has a lower asymptote c, and a {model} item has none.")
    for name, cell in stated.items():
        if not is_empty(row.get(name)) and not is_empty(cell):
            raise EquateError(f"it states an asymptote twice. Leave out u or {name}.")
        row[name] = row.get(name) if is_empty(cell) else cell


def _with_key(form: Form, key: Any) -> Form:
    items = {id: form.item(id) for id in form.items}
    keyed = [id for id, item in items.items() if item.layout.model.keyed]
    with blaming(form.name):
        if not keyed:
            raise EquateError("key= would be ignored, as it has no nrm or mcm items.")
        key = split_key(key, len(keyed))
        if by_id(key) is None:
            key = list(key) if isinstance(key, Iterable) else [key]
        # A list holds the options of the keyed items, or has an entry for every item.
        lists_keyed = isinstance(key, list) and len(key) != len(items)
        key = per_item("key", key, keyed if lists_keyed else form.items)
    for id, option in key.items():
        with blaming(f"{form.name}, item {id}"):
            stated, given = items[id].key, parse_key(items[id].layout, option)
            if stated and given and stated != given:
                raise EquateError(f"its key is {stated}, which contradicts key={option}.")
            items[id] = items[id]._replace(key=given or stated)
    return replace(form, blocks=Form.from_items(list(items.values())).blocks)
