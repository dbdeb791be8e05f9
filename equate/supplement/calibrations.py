"""A calibration in a supplement: what it states of itself, and how to fit it again."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.forms import Form
from ..estimation.calibration.calibrate import calibrate
from ..estimation.calibration.result import Calibration
from ..readers.saving import table_text
from ..readers.writing import unguarded
from ..report.names import without_folder
from ..report.recipes import Recipe, as_data, call
from . import layout


def published_bank(fit: Calibration) -> Form | None:
    """The fixed anchors, if any."""
    bank = fit.design.bank
    return bank and replace(bank, name=without_folder(bank.name))


def recipe_of(fit: Calibration) -> Recipe:
    bank = published_bank(fit)
    # The notes are read from a copy whose bank has no folder in its name.
    notes = replace(fit, design=replace(fit.design, to=bank or fit.design.to)).notes
    stated = {
        "sizes": [len(rows) for rows in fit.design.groups.values()],
        "log_likelihood": fit.log_likelihood,
        "grid": fit.grid,
        "priors_on": fit.priors_on,
        "bank": bank and {"name": bank.name, "items": len(bank)},
        "notes": notes,
    }
    to = 0 if bank else list(fit.forms).index(fit.to)
    keywords = {"prior": fit.prior, "shape": fit.shape}
    return dict(
        as_data({"function": "calibrate", "to": to, "keywords": keywords, "stated": stated})
    )


def _group_column(ids: Sequence[str]) -> str:
    name = "group"
    while name in ids:
        name += "_"
    return name


def _items(forms: Sequence[Form]) -> dict[str, Any]:
    return {id: form.item(id) for form in forms for id in form.items}


def responses_text(fit: Calibration) -> str:
    """The responses as they were fitted, with the group's place. No other column is kept."""
    design, form = fit.design, fit.form
    groups = np.empty(design.codes.shape[1], dtype=int)
    for place, rows in enumerate(design.groups.values()):
        groups[rows] = place
    order = np.argsort(groups, kind="stable")  # groups are fitted in their order of appearance
    texts = np.array([*map(str, range(design.codes.max() + 2)), ""], dtype=object)
    first = np.array([form.item(id).layout.model.keyed for id in form.items])[:, None]
    cells = texts[np.where(design.codes < 0, -1, design.codes + first)][:, order]
    header = table_text({name: [] for name in (_group_column(form.items), *form.items)})
    lines = zip(map(str, groups[order].tolist()), *cells.tolist(), strict=True)
    return header + "".join(",".join(line) + "\n" for line in lines)


def _keywords(recipe: Recipe, forms: Sequence[Form]) -> dict[str, Any]:
    """For ``calibrate``, but for any bank. The forms state the models, the keys and D."""
    items = _items(forms)
    keywords: dict[str, Any] = {
        "model": {id: item.layout.model.name for id, item in items.items()},
        "categories": {id: item.layout.categories for id, item in items.items()},
        "groups": _group_column(list(items)),
        "items": list(items),
        "prior": recipe["keywords"]["prior"],
        "shape": recipe["keywords"]["shape"],
    }
    if keys := {id: item.key for id, item in items.items() if item.key}:
        keywords["key"] = keys
    if recipe["stated"]["bank"] is None:
        keywords["to"] = str(recipe["to"])
    scalings = [item.scaling for item in items.values() if item.layout.model.scaled]
    return keywords | {"D": scalings[0] if scalings else None}


def refitted(recipe: Recipe, forms: Sequence[Form], bank: Form | None, responses: bytes) -> Any:
    import pandas as pd

    table = pd.read_csv(io.BytesIO(responses), dtype="category", keep_default_na=False)
    keywords = _keywords(recipe, forms)
    if bank:
        keywords["to"] = bank
    return calibrate(table.rename(columns=unguarded), **keywords, progress=False)


def refitting_code(recipe: Recipe, forms: Sequence[Form]) -> str:
    bank = [f"to=eq.read_form({layout.BANK!r})"] if recipe["stated"]["bank"] else []
    keywords = _keywords(recipe, forms) | {"progress": False}
    return (
        f"fit = {call('eq.calibrate', repr(layout.RESPONSES), *bank, keywords=keywords)}\n\n"
        f"assert abs(fit.log_likelihood - {recipe['stated']['log_likelihood']!r}) < 0.01\n"
        "for stored, fitted in zip(forms, fit.forms.values()):\n"
        "    se = stored.covariance_matrix().diagonal().clip(0) ** 0.5\n"
        "    gap = fitted.select(stored.items).parameters - stored.parameters\n"
        "    assert (abs(gap) <= 0.01 * se + 1e-6).all()"
    )


def estimates(forms: Sequence[Form]) -> Mapping[str, Any]:
    """Every item parameter of every group, with its standard error."""
    variances = np.concatenate([form.covariance_matrix().diagonal() for form in forms])
    return {
        "group": [form.name for form in forms for _ in form.labels],
        "parameter": [label for form in forms for label in form.labels],
        "estimate": np.concatenate([form.parameters for form in forms]),
        "se": np.sqrt(np.maximum(variances, 0)),
    }


ESTIMATES_CODE = """for form in forms:
    errors = form.covariance_matrix().diagonal().clip(0) ** 0.5
    for label, estimate, se in zip(form.labels, form.parameters, errors):
        print(f"{form.name}  {label}  {estimate:z.3f}  {se:.3f}")"""


def estimates_output(table: Mapping[str, Any]) -> str:
    """What ``ESTIMATES_CODE`` prints."""
    rows = zip(*table.values(), strict=True)
    return "".join(f"{name}  {label}  {x:z.3f}  {se:.3f}\n" for name, label, x, se in rows)
