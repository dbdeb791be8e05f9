"""How a result follows from its forms, as plain data that can be stored, run, or shown as code."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..analysis.pairing import refuse_mispairing
from ..analysis.scales import Scale
from ..analysis.several_forms.chain import chain, chain_links
from ..analysis.several_forms.joint import link_forms
from ..analysis.several_forms.network import LinkedForms, place_of
from ..analysis.two_forms import link
from ..core.errors import EquateError, number, one_of
from ..core.forms import Form
from ..core.grids import Grid
from ..core.link import Link
from ..core.linking.methods import PRESETS, Method
from ..readers.anchors import find_anchors

Recipe = dict[str, Any]
"""``function``, its ``keywords``, and the places of the forms ``new`` and ``to``.

A link may be ``inverted``. For ``chain_links`` the recipes of the ``links`` replace the keywords.
"""

_SEVERAL: dict[str, Callable[..., LinkedForms]] = {"chain": chain, "link_forms": link_forms}
_NOT_REPEATABLE = (
    "The constants or their errors do not follow from the forms and the settings, so nobody could "
    "compute them again. For constants from elsewhere, use link(constants=)."
)
_PRESET_OF = {grid: name for name, grid in PRESETS.items()}


def as_data(value: Any) -> Any:
    """The value in JSON's types. Unlike ``plain`` it keeps NaN, for the library to refuse."""

    def simpler(part: Any) -> Any:
        if isinstance(part, Grid):
            return part.setting
        if not hasattr(part, "tolist") and not np.iterable(part):
            raise EquateError(f"A setting is a number, a word or a list, not {part!r}.")
        return part.tolist() if hasattr(part, "tolist") else list(part)

    return json.loads(json.dumps(value, default=simpler))


def stored_options(cut: Any, table: Mapping[str, Any]) -> dict[str, Any]:
    """The options that ``influence`` takes, as data."""
    options = {name: value for name, value in table.items() if value is not None}
    if cut is not None:
        is_one = isinstance(cut, str) or not np.iterable(cut)
        options["cut"] = number("cut", cut) if is_one else [number("cut", x) for x in cut]
    if "scale" in options:
        if not isinstance(options["scale"], Scale):
            raise EquateError("scale must be a Scale, such as Scale(slope=7, intercept=200).")
        options["scale"] = scale = options["scale"].keywords()
        if "table" in scale:
            scale["table"] = list(scale["table"].items())
    return dict(as_data(options))


def table_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """From data back to the options of a table, which leave out the cut."""
    table = {name: value for name, value in options.items() if name != "cut"}
    return table | ({"scale": Scale(**table["scale"])} if "scale" in table else {})


def built(recipe: Recipe, forms: Sequence[Form]) -> Any:
    function = one_of("The function", recipe["function"], ("link", "chain_links", *_SEVERAL))
    to = forms[recipe["to"]]
    if function == "link":
        result = link(forms[recipe["new"]], to=to, **recipe["keywords"])
        return result.inverse() if recipe["inverted"] else result
    if function == "chain_links":
        return chain_links([built(each, forms) for each in recipe["links"]], to=to)
    return _SEVERAL[function](forms, to=to, **recipe["keywords"])


def code(recipe: Recipe, variables: Sequence[str]) -> str:
    """The Python that does what :func:`built` does. Several forms are in the list ``forms``."""
    to = f"to={variables[recipe['to']]}"
    if recipe["function"] == "chain_links":
        links = "".join(f"    {code(each, variables)},\n" for each in recipe["links"])
        return f"eq.chain_links([\n{links}], {to})"
    first = variables[recipe["new"]] if "new" in recipe else "forms"
    text = call(f"eq.{recipe['function']}", first, to, keywords=recipe["keywords"])
    return text + (".inverse()" if recipe.get("inverted") else "")


def call(function: str, *arguments: str, keywords: Mapping[str, Any] | None = None) -> str:
    """``arguments`` are code, and the keywords' values are data."""
    named = [
        f"scale={call('eq.Scale', keywords=value)}" if name == "scale" else f"{name}={value!r}"
        for name, value in (keywords or {}).items()
    ]
    return f"{function}({', '.join([*arguments, *named])})"


def recipe_of(result: Link | LinkedForms, forms: Sequence[Form]) -> Recipe:
    """``forms`` stand in for the result's own. The recipe is tried on them before it is given."""
    for recipe in _candidates(result):
        with suppress(EquateError):
            require_same(built(recipe, forms), result)
            return recipe
    raise EquateError(_NOT_REPEATABLE)


def require_same(again: Any, result: Any) -> None:
    ours, theirs = ([x.slope, x.intercept, x.se_slope, x.se_intercept] for x in (again, result))
    if not np.allclose(ours, theirs, rtol=1e-7, atol=1e-7, equal_nan=True):
        raise EquateError(_NOT_REPEATABLE)


def _candidates(result: Link | LinkedForms) -> Iterator[Recipe]:
    if isinstance(result, Link):
        yield link_recipe(result, 0, 1)
        return
    forms, settings = result.forms, dict(result.settings)
    to = place_of(result.base, forms)
    if "links" in settings:
        places = ([place_of(form, forms) for form in each.forms] for each in result.links)
        links = [link_recipe(each, *pair) for each, pair in zip(result.links, places, strict=True)]
        yield {"function": "chain_links", "to": to, "links": links}
        return
    function = "chain" if settings.pop("linking") == "chain" else "link_forms"
    # The settings give a preset by its grid, which as a grid would follow the population.
    for method in (settings, _with_preset(settings)):
        for check in ({}, {"check_anchors": False}):
            yield {"function": function, "to": to, "keywords": _given(method | check)}


def link_recipe(result: Link, new: Any, to: Any) -> Recipe:
    """``new`` and ``to`` are the places of the result's forms."""
    if result.inverse_of is not None:
        return link_recipe(result.inverse_of, to, new) | {"inverted": True}
    keywords = _method_keywords(result.estimator) | _anchor_keywords(result)
    if "constants" not in keywords:
        try:
            refuse_mispairing(result.matched)
        except EquateError:
            keywords["check_anchors"] = False
    places = {"new": new, "to": to}
    return {"function": "link", **places, "keywords": _given(keywords), "inverted": False}


def _given(keywords: dict[str, Any]) -> dict[str, Any]:
    return {name: x for name, x in as_data(keywords).items() if x not in (None, [])}


def _with_preset(keywords: dict[str, Any]) -> dict[str, Any]:
    preset = _PRESET_OF.get(str(keywords.get("grid")))
    return keywords | {"grid": None, "preset": preset} if preset else keywords


def _method_keywords(method: Method) -> dict[str, Any]:
    return _with_preset(method.keywords()) if isinstance(method.grid, Grid) else method.keywords()


def _anchor_keywords(result: Link) -> dict[str, Any]:
    """The shortest keywords that give the same anchors, and the same notes about them."""
    ours, theirs = (getattr(form, "extreme", ()) for form in result.forms)
    chosen = [id for id in result.excluded if id not in ours and result.common[id] not in theirs]
    common = result.common
    named = list(common) if all(id == old_id for id, old_id in common.items()) else common
    for anchors in (None, named):
        for exclude in (chosen, list(result.excluded)):
            with suppress(EquateError):
                found = find_anchors(result.new, result.old, anchors, exclude, needed=False)
                same_items = list(found.common.items()) == list(common.items())
                if same_items and found.notes == result.matched.notes:
                    return {"anchors": anchors, "exclude": exclude}
    return {"anchors": named, "exclude": list(result.excluded)}
