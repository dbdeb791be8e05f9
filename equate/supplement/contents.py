"""Everything in a supplement that follows from its manifest and its forms.

Writing and verifying both go through here, so a folder holds exactly what can be checked.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..analysis.diagnostics.anchor_drift import Drift
from ..core.errors import EquateError, blaming
from ..core.forms import Form as CoreForm
from ..core.link import Link
from ..core.results import Columns
from ..readers import saved
from ..readers.form import Form
from ..readers.saving import table_text
from ..report import parts, provenance
from ..report.guides import GUIDES
from ..report.page import page
from ..report.recipes import call
from . import calibrations, layout
from .notebook import Cell, escaped, notebook

_README = """# {title}

This supplement was written by equate {version}. It holds item parameters{responses}.

| File | What it is |
| --- | --- |
| `report.html` | The methods, results and diagnostics. Start here. |
| `tables/` | The results as CSV, at full precision |
| `forms/` | The item parameters, with their keys, covariances and populations |
| `supplement.json` | The settings |
| `notebook.ipynb` | The code that computes the results from the forms, with its output |
| `environment.yml` | The versions that were used |
| `SHA256SUMS` | The checksum of every other file |

To compute every number again and compare, run `equate verify .` in this folder. That runs no
code from the folder. It names what differs, and exits with 0 only if nothing does.
"""
_ENVIRONMENT = """# conda env create -f environment.yml
# Then get the source of equate {equate}, and run `pip install .` in it. It is in no package index.
name: supplement
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python={Python}
  - numpy={numpy}
  - scipy={scipy}
  - sympy={sympy}
  - pandas={pandas}
  - matplotlib-base={matplotlib}
  - jinja2={jinja2}
  - jupyterlab
  - nbval
  - pip
"""


class Contents(NamedTuple):
    forms: list[Form]
    files: dict[str, bytes]


def stored_form(files: Mapping[str, bytes], file: str, name: str) -> Form:
    with blaming(file):
        if file not in files:
            raise EquateError("it is missing.")
        contents = saved.read(files[file].decode())
        return contents.finish(Form.from_rows(contents.rows, name))


def roles_of(manifest: Mapping[str, Any]) -> list[str]:
    return parts.roles(len(manifest["forms"]), manifest["recipe"]["function"] == "link")


def derived(
    manifest: Mapping[str, Any], stored: Mapping[str, bytes], pictures: bool = True
) -> Contents:
    """``stored`` has the forms, and any responses."""
    recipe, roles, versions = manifest["recipe"], roles_of(manifest), manifest["versions"]
    names = [layout.form_file(role) for role in roles]
    forms = [
        replace(stored_form(stored, file, about["name"]), left_out=tuple(about["left_out"]))
        for file, about in zip(names, manifest["forms"], strict=True)
    ]
    account = parts.account_of(recipe, forms, manifest["options"], manifest["alpha"])
    title = account.title if manifest["title"] is None else manifest["title"]
    reads = [call("eq.read_form", repr(file)) for file in names]
    setup = provenance.reading(reads, forms, parts.variables(roles))
    cells = [Cell(f"# {escaped(title)}\n\n{escaped(account.methods)}"), Cell(setup, "")]
    tables: dict[str, Columns] = {}
    for part in account.parts:
        cells += _cells(part)
        tables |= _tables(part)
    code = "\n".join(cell.source for cell in cells if cell.output is not None)
    if recipe["function"] == "calibrate":
        tables["items"] = calibrations.estimates(forms)
        cells += _calibration_cells(manifest, forms, tables["items"])

    inputs = {name: layout.checksum(stored[name]) for name in names}
    how = provenance.Provenance(inputs, versions, code)
    responses = " and examinees' responses, in `responses/`" if manifest["responses"] else ""
    texts = {
        "README.md": _README.format(
            title=escaped(title), version=versions["equate"], responses=responses
        ),
        "environment.yml": _ENVIRONMENT.format_map(versions),
        layout.REPORT: page(account, forms, title, how, pictures),
        layout.NOTEBOOK: notebook(cells),
        **{f"tables/{name}.csv": csv_text(columns) for name, columns in tables.items()},
    }
    return Contents(forms, {name: layout.encoded(text) for name, text in texts.items()})


def csv_text(columns: Columns) -> str:
    text = table_text(columns)
    return text if text.isascii() else "\ufeff" + text  # or Excel garbles the other letters


def _cells(part: parts.Part) -> list[Cell]:
    heading = f"## {escaped(part.title)}\n\n"
    if part.result is None:
        return [Cell(f"{heading}Left out. {escaped(' '.join(part.notes))}")]
    printed = "".join(f"{result}\n" for result in (part.result, *part.others))
    return [Cell(heading + GUIDES[part.heading]), Cell(part.code, printed)]


def _tables(part: parts.Part) -> dict[str, Columns]:
    if (result := part.result) is None:
        return {}
    tables = {part.id: result.columns()}
    if isinstance(result, Link) and result.anchors:
        tables["anchors"] = result.summary().table
    if isinstance(result, Drift) and (excluded := result.excluded):
        tables["excluded-anchors"] = {"anchor": list(excluded), "misfit": list(excluded.values())}
    return tables


def _calibration_cells(
    manifest: Mapping[str, Any], forms: Sequence[CoreForm], estimates: Columns
) -> list[Cell]:
    cells = [
        Cell("## Item parameters\n\nEach group's estimates, with their standard errors."),
        Cell(calibrations.ESTIMATES_CODE, calibrations.estimates_output(estimates)),
    ]
    if manifest["responses"]:
        cells.append(Cell("## The calibration\n\nThe responses give the stored forms again."))
        cells.append(Cell(calibrations.refitting_code(manifest["recipe"], forms), ""))
    return cells
