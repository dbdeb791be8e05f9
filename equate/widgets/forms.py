"""The user's two forms, and the settings of their link."""

from __future__ import annotations

import math
from typing import Any

from ..core.errors import EquateError
from ..core.forms import Form
from ..core.link import Link
from ..core.linking.methods import HAEBARA, METHODS


def given_pair(new: Form | None, to: Form | None) -> tuple[Form, Form] | None:
    """The user's two forms, or None if the example is wanted."""
    if new is None and to is None:
        return None
    if new is None or to is None:
        raise EquateError("Give both forms, as (new, to=old), or neither for the example.")
    return new, to


def require_estimated(settings: dict[str, Any]) -> None:
    if settings.get("constants") is not None:
        raise EquateError("An explorer estimates the link from the anchors. Leave out constants.")


def method_options(first: Link) -> list[tuple[str, str]]:
    """The methods by name. Haebara's keeps the loss that the explorer opened with."""
    loss = first.estimator.loss.setting
    return [(f"{m}, loss {loss}" if loss and m == HAEBARA.name else m, m) for m in METHODS]


def under_method(first: Link, method: str) -> dict[str, Any]:
    """The keywords of ``link`` for this method, with those of ``first`` that it can use."""
    usable = ["grid", "symmetric"] if METHODS[method].uses_curves else []
    if method == HAEBARA.name:
        usable.append("loss")
    return {"method": method} | {name: first.settings.get(name) for name in usable}


def anchor_places(first: Link) -> list[str]:
    """The anchor can be external only if both forms have other items to score."""
    has_others = len(first.common) < min(len(first.new), len(first.old))
    return ["external", "internal"] if has_others else ["internal"]


def constants_text(found: Link, at: tuple[float, float] | None = None, digits: int = 3) -> str:
    """The link's constants, or others on its scales, with ``digits`` decimals where an SD is 1."""
    new, old = found.matched.populations
    S, I = (
        f"{value:z.{max(0, digits - round(math.log10(unit)))}f}"
        for value, unit in zip(
            at or (found.slope, found.intercept), (old.sd / new.sd, old.sd), strict=True
        )
    )
    return f"S = {S} and I = {I}"


def short(id: str, longest: int) -> str:
    """Keep both ends of a long id, since ids often differ only in their last characters."""
    id, half = " ".join(id.split()), (longest - 1) // 2
    return id if len(id) <= longest else f"{id[:half]}…{id[-half:]}"
