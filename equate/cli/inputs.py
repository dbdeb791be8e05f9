"""Turn options into the library's arguments."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Collection, Iterable
from typing import Any

from ..core.errors import EquateError
from ..readers.companions import companion_file, files_of
from ..readers.form import Form
from ..readers.parameters import read_form
from ..readers.typed import split, typed_anchors
from .parser import READING, SIDES

LINK_CHOICES = ("method", "grid", "symmetric", "preset", "loss", "constants")


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """The options that were set, so that the library's defaults serve for the rest."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def refuse_ignored(options: Namespace, names: Iterable[str], reason: str) -> None:
    if ignored := given(options, *names):
        words = " and ".join(f"--{name.replace('_', '-')}" for name in ignored)
        raise EquateError(f"{words} would be ignored {reason}.")


def one_or_each(word: str | None) -> str | list[str] | None:
    """One value for all the items, or one for each with commas between."""
    return split([word]) if word and "," in word else word


def reading_from(options: Namespace, side: str) -> dict[str, Any]:
    return given(options, *READING) | {
        name: v for name in READING if (v := getattr(options, f"{side}_{name}", None)) is not None
    }


def form_from(options: Namespace, side: str) -> Form:
    reading = reading_from(options, side)
    n, mean, sd = (reading.pop(name, None) for name in ("n", "mean", "sd"))
    form = read_form(getattr(options, side), **reading)
    if mean is not None or sd is not None:
        form = form.with_population(mean, sd)
    if not given(options, "n", "new_n", "old_n"):
        refuse_ignored(options, ["known_abilities"], "without --n")
    if n is None:
        return form
    if form.samples:
        raise EquateError(
            f"{form.name} has a covariance, which --n would replace. "
            "To give the other form's sample size alone, use --new-n or --old-n."
        )
    return form.with_sample(n=n, known_abilities=bool(options.known_abilities))


def number_or_word(word: str) -> float | str:
    try:
        return float(word)
    except ValueError:
        return word


def anchors_from(options: Namespace, ids: Collection[str] = ()) -> Any:
    return typed_anchors(options.anchors, ids)


def pair_from(options: Namespace) -> dict[str, Any]:
    """The arguments ``new``, ``to``, ``anchors``, ``exclude`` and ``check_anchors``."""
    new, old = (form_from(options, side) for side in SIDES)
    ids = {*new.items, *old.items}
    choices = {"anchors": anchors_from(options, ids), "exclude": split(options.exclude, ids)}
    return {"new": new, "to": old, **choices, "check_anchors": options.check_anchors}


def table_from(options: Namespace) -> dict[str, Any]:
    """The arguments ``anchor``, ``formula`` and ``scale``."""
    if not options.observed:
        refuse_ignored(options, ["weight", "population", "bandwidth"], "without --observed")
    scale = scale_from(options, **given(options, "of"))
    return given(options, "anchor", "formula") | ({"scale": scale} if scale else {})


def scale_from(options: Namespace, of: str = "score") -> Any:
    from ..analysis.scales import Scale
    from ..readers.scale_table import read_scale_table

    scale = given(options, "step", "limits")
    if options.scale is not None:
        scale["slope"], scale["intercept"] = options.scale
    if options.scale_table is not None:
        scale["table"] = read_scale_table(options.scale_table)
    if not scale:
        refuse_ignored(options, ["of"], "without --scale")
    return Scale(**scale, of=of) if scale else None


def input_files(options: Namespace) -> list[str]:
    names = (
        "file",
        "responses",
        "to_form",
        *SIDES,
        "covariance",
        *(f"{s}_covariance" for s in SIDES),
    )
    paths = [*getattr(options, "tables", ()), *given(options, *names, "scale_table").values()]
    steps = given(options, "steps", "new_steps", "old_steps").values()
    return paths + [str(p) for p in (*steps, *map(companion_file, paths)) if os.path.isfile(p)]


def output_from(options: Namespace) -> str | None:
    """The file to write, checked before any long work."""
    return None if options.output is None else writable(options, options.output)


def writable(options: Namespace, output: str) -> str:
    """An output lies in a folder that exists, and is never one of the inputs."""
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise EquateError(f"Cannot write {output}: there is no such folder.")
    for written in filter(os.path.exists, files_of(output)):
        for path in filter(os.path.exists, input_files(options)):
            if os.path.samefile(path, written):
                raise EquateError(f"{written} is an input. Choose another name for the output.")
    return str(output)
