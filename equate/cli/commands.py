"""One function a command. Results go to standard output, and messages to standard error."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import equate as eq

from ..core.errors import EquateError, listing
from ..core.results import Result, plain
from ..core.uncertainty import missing_covariances
from ..readers.writing import write_whole
from .advice import with_option_names
from .examinees import abilities_from, observed_from
from .inputs import (
    LINK_CHOICES,
    form_from,
    given,
    input_files,
    number_or_word,
    one_or_each,
    output_from,
    pair_from,
    refuse_ignored,
    split,
    table_from,
    writable,
)
from .supplements import check_calibration, page_from, without_folders, write_calibration
from .supplements import supplement as supplement
from .supplements import verify as verify


def _json(data: Any) -> str:
    return json.dumps(plain(data), indent=2, allow_nan=False)


def _show(result: Result, options: Namespace) -> None:
    print(with_option_names(_json(result.to_dict()) if options.json else str(result)))


def _tell(message: str) -> None:
    print(with_option_names(message), file=sys.stderr)


def link(options: Namespace) -> None:
    output, pair = output_from(options), pair_from(options)
    if options.method == "all":
        refuse_ignored(options, ["output", "constants"], "with --method all")
        _show(eq.compare_methods(**pair, **given(options, *LINK_CHOICES[1:])), options)
        return
    result = eq.link(**pair, **given(options, *LINK_CHOICES))
    if output:
        result.apply().save(output)
        _tell(f"Wrote {output}: {result.new.name} on the scale of {result.old.name}.")
    _show(result, options)


def scores(options: Namespace) -> None:
    output, pair = output_from(options), pair_from(options)
    wanted: dict[str, Any] = table_from(options) | {"scores": split(options.scores)}
    if options.lord:
        refuse_ignored(
            options, [*LINK_CHOICES, "observed"], "by Lord's method, which makes no link"
        )
        table = eq.lord(**pair, **wanted)
    else:
        found = eq.link(**pair, **given(options, *LINK_CHOICES))
        if options.observed:
            if options.bandwidth is not None:
                wanted["bandwidth"] = number_or_word(options.bandwidth)
            table = found.observed_score(
                **wanted, **given(options, "weight"), grid=options.population
            )
        else:
            table = found.true_score(**wanted)
    _deliver(table, output, options)


def observed(options: Namespace) -> None:
    output = output_from(options)
    _deliver(observed_from(options), output, options)


def abilities(options: Namespace) -> None:
    output = output_from(options)
    _deliver(abilities_from(options), output, options)


def _deliver(table: Any, output: str | None, options: Namespace) -> None:
    from ..readers.saving import save_table, table_text

    if output and Path(output).suffix.lower() == ".json":
        write_whole(output, _json(table.to_dict()))
    elif output:
        save_table(table.columns(), output)
    if options.csv:
        print(table_text(table.columns()), end="")
    elif options.json or not output:
        _show(table, options)
    if output or options.csv:
        for message in (*table.notes, *([f"Wrote {output}."] if output else [])):
            _tell(message)


def calibrate(options: Namespace) -> None:
    output = output_from(options)
    check_calibration(options)
    if options.forms and not Path(options.forms).is_dir():
        raise EquateError(f"Cannot write into {options.forms}: there is no such folder.")
    lists: dict[str, Any] = {
        name: split(words)
        for name, words in given(options, "omitted", "missing", "items", "ignore").items()
    }
    tables = {Path(path).stem: path for path in options.tables}
    if len(tables) < len(options.tables):
        raise EquateError("Each group is named after its file, so the files' names must differ.")
    fit = eq.calibrate(
        tables if len(tables) > 1 else options.tables[0],
        one_or_each(options.model),
        to=eq.read_form(options.to_form, D=options.D) if options.to_form else options.to,
        categories=one_or_each(options.categories),
        prior=None if options.prior == "none" else options.prior,
        **given(options, "key", "D", "sheet", "groups", "shape", "weights", "name") | lists,
    )
    forms = {output: fit.form} if output else {}
    for name, form in fit.forms.items() if options.forms else ():
        forms[writable(options, str(Path(options.forms, f"{quote(name, ' ')}.json")))] = form
    for path, form in forms.items():
        form.save(path)
        _tell(f"Wrote {path}.")
    write_calibration(fit, options)
    _show(fit, options)


def report(options: Namespace) -> None:
    output = output_from(options)
    assert output is not None
    found = eq.link(**pair_from(options), **given(options, *LINK_CHOICES))
    eq.write_report(
        found,
        output,
        inputs=input_files(options),
        command=without_folders(options),
        **page_from(options),
    )
    for note in missing_covariances(found.forms):
        _tell(note)
    _tell(f"Wrote {output}.")


def replicate(options: Namespace) -> None:
    printed = given(options, "constants", "digits", "item_digits")
    _show(eq.replicate(**pair_from(options), **printed), options)


def convert(options: Namespace) -> None:
    from ..readers.saving import table_text

    output, form = output_from(options), form_from(options, "file")
    if output:
        form.save(output)
        _tell(f"Wrote {output}: {len(form)} items.")
    if options.json:
        _show(form, options)
    elif not output:
        if form.samples:
            raise EquateError(f"Printing {form.name} would drop its covariance. Give -o FILE.")
        print(table_text(form.columns()), end="")


def audit(options: Namespace) -> None:
    ledger = eq.audit(progress=None)
    print(_json(ledger.rows()) if options.json else ledger)


def reproduce(options: Namespace) -> None:
    result = eq.reproduce()
    print(_json(result.rows()) if options.json else result)
    if options.json:
        for note in result.notes:
            _tell(note)


def fetch(options: Namespace) -> None:
    paths = [str(path) for path in eq.datasets.fetch()]
    print(_json(paths) if options.json else "\n".join(paths))


def course(options: Namespace) -> None:
    from ..course import copy_course

    copied, kept = copy_course(options.folder)
    _tell(f"Copied {len(copied)} files into {options.folder}. Start at 00_start.ipynb.")
    if kept:
        _tell(f"Left as they were: {listing(path.name for path in kept)}.")


def app(options: Namespace) -> None:
    from .app import serve_app

    serve_app(options)
