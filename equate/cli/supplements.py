"""The commands ``supplement`` and ``verify``, and what ``report`` shares with them."""

from __future__ import annotations

import json
import os
import shlex
import sys
from argparse import Namespace
from typing import Any

import equate as eq

from ..core.errors import EquateError
from ..core.uncertainty import missing_covariances
from .advice import with_option_names
from .inputs import (
    LINK_CHOICES,
    form_from,
    given,
    input_files,
    pair_from,
    refuse_ignored,
    split,
    table_from,
)

DIFFERS = 1
_OF_THE_PAGE = ("title", "cut_on", "alpha", "weight", "population")
_OF_THE_TABLE = ("observed", "anchor", "formula", "scale", "scale_table", "step", "limits", "of")


def page_from(options: Namespace) -> dict[str, Any]:
    keywords = given(options, *_OF_THE_PAGE) | table_from(options)
    if cuts := split(options.cut):
        keywords["cut"] = cuts[0] if len(cuts) == 1 else cuts
    return keywords | ({"equating": "observed-score"} if options.observed else {})


def without_folders(options: Namespace) -> str:
    """The command as typed, with each file called what the page calls it."""
    from ..report.names import file_names

    def whole(path: str) -> str:
        return os.path.abspath(os.path.expanduser(path))

    paths = input_files(options)
    names = file_names(map(whole, paths))
    public = {path: names[whole(path)] for path in paths}
    public[options.output] = os.path.basename(options.output)
    words = []
    for word in options.words:
        option = ""
        if word.startswith("--") and "=" in word:
            option = word[: word.index("=") + 1]
        elif word.startswith("-o"):
            option = "-o=" if word.startswith("-o=") else "-o"
        value = word.removeprefix(option)
        words.append(option + public.get(value, value))
    return shlex.join(["equate", *words])


def _several(options: Namespace) -> Any:
    refuse_ignored(options, ["anchors", "constants"], "among several forms")
    if options.new_covariance and options.more:
        raise EquateError("--new-covariance is for one form. Give the forms as JSON, from convert.")
    files = [options.new, *options.more]
    forms = [form_from(Namespace(**vars(options) | {"new": file}), "new") for file in files]
    base = form_from(options, "old")
    # The base may stand among the forms, to give its place in a chain.
    forms = [base if os.path.samefile(form.name, base.name) else form for form in forms]
    exclude = split(options.exclude, {id for form in (*forms, base) for id in form.items})
    return (eq.chain if options.chain else eq.link_forms)(
        forms,
        to=base,
        exclude=exclude,
        check_anchors=options.check_anchors,
        **given(options, *LINK_CHOICES),
    )


def supplement(options: Namespace) -> None:
    from ..supplement.writing import new_folder

    new_folder(options.output)
    if options.more or options.chain:
        result = _several(options)
    else:
        result = eq.link(**pair_from(options), **given(options, *LINK_CHOICES))
    _write(result, options.output, options.responses or False, options)
    for note in missing_covariances(result.forms):
        print(with_option_names(note), file=sys.stderr)


def check_calibration(options: Namespace) -> None:
    """The options of ``calibrate --supplement``, before the long work."""
    from ..supplement.writing import new_folder

    if options.supplement is None:
        names = ("cut", "with_responses", *_OF_THE_PAGE, *_OF_THE_TABLE)
        refuse_ignored(options, names, "without --supplement")
        return
    folder = os.path.realpath(new_folder(options.supplement))
    refuse_ignored(options, ["alpha"], "for a calibration, which has no tests of drift")
    places = [options.forms, options.output and (os.path.dirname(options.output) or ".")]
    if folder in [os.path.realpath(place) for place in places if place]:
        raise EquateError("A supplement needs a folder of its own. Write the forms elsewhere.")
    page_from(options)


def write_calibration(fit: Any, options: Namespace) -> None:
    if options.supplement is not None:
        _write(fit, options.supplement, bool(options.with_responses), options)


def _write(result: Any, folder: str, responses: Any, options: Namespace) -> None:
    eq.write_supplement(result, folder, responses=responses, **page_from(options))
    also = "It also holds examinees' responses." if responses else "It holds no responses."
    print(
        f"Wrote {folder}. The folder holds the item parameters and any keys, which its report "
        f"alone does not. {also}",
        file=sys.stderr,
    )


def verify(options: Namespace) -> int:
    found = eq.verify(options.folder)
    print(json.dumps(found.to_dict(), indent=2) if options.json else found)
    return 0 if found.agrees else DIFFERS
