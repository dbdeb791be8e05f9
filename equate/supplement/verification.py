"""Compute a supplement's numbers again, and name what differs. Its files are only ever data."""

from __future__ import annotations

import csv
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..analysis.groups import compare_groups
from ..core.errors import EquateError, listing
from ..core.forms import Form
from ..core.results import Columns, Result, Summary
from ..readers.tables import MAX_FILE_BYTES
from ..report import provenance
from ..report.recipes import Recipe
from . import calibrations, layout
from .comparing import Comparison, Difference, compare_tables, compare_texts
from .contents import derived, roles_of, stored_form

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SHOWN = 10
_OUR_FOLDERS = ("forms", "tables", "responses")
# A search stops near the maximum, and a little elsewhere on another machine.
_SHARE_OF_SE, _IN_LOG_LIKELIHOOD = 0.01, 0.01
_DAMAGED = (LookupError, TypeError, ValueError, AttributeError, RecursionError, ArithmeticError)


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Result):
    """The result of :func:`verify`. It is true if nothing differs.

    Attributes
    ----------
    differences
        Each has the ``file``, ``where`` in it, and ``what`` differs.
    compared
        For each file that was computed again, how many numbers were compared.
    notes
        What was not checked, and changes that are no difference.
    """

    differences: tuple[Difference, ...]
    compared: Mapping[str, int]
    notes: tuple[str, ...]

    exported = ("agrees", "compared", "notes")

    @property
    def agrees(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.agrees

    def columns(self) -> Columns:
        return {name: [getattr(x, name) for x in self.differences] for name in Difference._fields}

    def summary(self) -> Summary:
        by_file: dict[str, list[str]] = {}
        for file, where, what in self.differences:
            by_file.setdefault(file, []).append(f"{file}{where and ', '}{where}: {what}")
        lines = []
        for file, found in by_file.items():
            lines += found[:_MOST_SHOWN]
            if len(found) > _MOST_SHOWN:
                lines.append(f"{file}: {len(found) - _MOST_SHOWN:,} more differences.")
        facts = {"compared": f"{sum(self.compared.values()):,} numbers, computed again"}
        if by_file:
            facts["differences in"] = listing(by_file, 20)
        title = "The supplement agrees" if self.agrees else "The supplement does not agree"
        return Summary(title, facts, notes=[*map(_printable, [*lines, *self.notes])])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw how many numbers were compared in each file, with the files that differ marked."""
        from ..plots.diagnostics import plot_verification

        return plot_verification(self.compared, [x.file for x in self.differences], ax)


def _printable(text: str) -> str:
    """Text from the folder must not steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def verify(folder: str | os.PathLike[str]) -> Verification:
    """Check a folder from :func:`write_supplement`, wherever it now is.

    Every table, the report and the notebook's output are computed again from the stored forms and
    settings, and compared with what is stored. No code from the folder is run, and nothing is
    written.
    """
    if not isinstance(folder, str | os.PathLike):
        raise EquateError(f"Give the path of a supplement, not {type(folder).__name__}.")
    root = Path(os.path.realpath(os.path.expanduser(folder)))
    if not any(os.path.lexists(root / name) for name in (layout.MANIFEST, layout.CHECKSUMS)):
        raise EquateError(f"{folder} is not a supplement: it has no {layout.MANIFEST}.")
    check = _Check(root)
    try:
        if manifest := check.manifest():
            check.recompute(manifest)
    except _NewerFormat:
        raise
    except _DAMAGED as error:
        cause = error if isinstance(error, EquateError) else f"A file is damaged ({error!r})."
        check.differ(layout.MANIFEST, f"the numbers cannot be computed again. {cause}")
    check.strangers()
    return Verification(tuple(check.differences), check.compared, tuple(check.notes))


class _NewerFormat(EquateError):
    """Nothing can be said of such a folder, not even that it differs."""


class _Check:
    """It starts by reading the listed files, and comparing their checksums."""

    def __init__(self, root: Path) -> None:
        self.root, self.converted = root, list[str]()
        self.differences: list[Difference] = []
        self.notes: list[str] = []
        self.compared: dict[str, int] = {}
        self.files: dict[str, bytes | None] = {}
        self.listed: dict[str, str] = {}
        if (content := self.read(layout.CHECKSUMS)) is not None:
            try:
                self.listed = layout.listed_checksums(content)
            except EquateError as error:
                self.differ(layout.CHECKSUMS, str(error))
        for name, checksum in self.listed.items():
            if (content := self.read(name)) is not None and layout.checksum(content) != checksum:
                self.differ(name, "its checksum differs, so it has changed since it was written.")

    def differ(self, file: str, what: str) -> None:
        self.differences.append(Difference(file, "", what))

    def read(self, name: str) -> bytes | None:
        if name not in self.files:
            self.files[name] = None
            path = Path(os.path.realpath(self.root / name))
            try:
                if not path.is_relative_to(self.root):
                    raise OSError("it is a link to a file outside the folder")
                if not path.is_file():
                    raise OSError("it is missing")
                if path.stat().st_size > MAX_FILE_BYTES:
                    raise OSError(f"it has more than {MAX_FILE_BYTES:,} bytes")
                content = path.read_bytes()
            except OSError as error:
                self.differ(name, f"{error.strerror or error}.")
                return None
            self.files[name] = layout.with_plain_endings(content)
            if self.files[name] != content:
                self.converted.append(name)
            if name != layout.CHECKSUMS and self.files[layout.CHECKSUMS] is not None:
                is_readable = not any(x.file == layout.CHECKSUMS for x in self.differences)
                if is_readable and name not in self.listed:
                    self.differ(name, f"it has no checksum in {layout.CHECKSUMS}.")
        return self.files[name]

    def manifest(self) -> dict[str, Any] | None:
        if (content := self.read(layout.MANIFEST)) is None:
            return None
        manifest = dict(json.loads(content))
        if manifest.get("format") != layout.FORMAT:
            raise EquateError(f'It lacks "format": "{layout.FORMAT}".')
        if (version := manifest.get("version")) != layout.VERSION:
            raise _NewerFormat(
                f"The supplement has format version {version!r}, and this release of equate reads "
                f"version {layout.VERSION}. A newer version needs a newer release."
            )
        return manifest

    def recompute(self, manifest: dict[str, Any]) -> None:
        recipe, roles, used = manifest["recipe"], roles_of(manifest), manifest["versions"]
        is_refitted = recipe["function"] == "calibrate" and bool(manifest["responses"])
        inputs = [layout.form_file(role) for role in roles]
        if is_refitted:
            inputs += [layout.RESPONSES, *([layout.BANK] if recipe["stated"]["bank"] else [])]
        elif manifest["responses"]:
            inputs += [f"responses/{role}.csv" for role in roles]
            self.notes.append("The responses were checked by their checksums alone.")
        stored = {name: content for name in inputs if (content := self.read(name)) is not None}
        if len(stored) < len(inputs):
            return

        here = provenance.installed_versions()
        same_release = used["equate"] == here["equate"]
        pictures = same_release and used["matplotlib"] == here["matplotlib"]
        pictures = pictures and used["FreeType"] == provenance.font_engine()
        forms, fresh = derived(manifest, stored, pictures)
        reworded = 0
        for name, content in fresh.items():
            if not same_release and name.startswith("tables/") and name not in self.listed:
                self.notes.append(f"This release would also write {name}.")
            elif (found := self.compare(name, content, same_release, pictures)) is not None:
                self.compared[name], reworded = found.numbers, reworded + found.reworded
                self.differences += found.differences
        for name in sorted(self.listed.keys() - {*fresh, *inputs, layout.MANIFEST}):
            self.differ(name, "it does not follow from the forms and the settings.")

        if is_refitted:
            self.differences += refit_differences(recipe, forms, stored)
            self.notes.append("The calibration was fitted again to the stored responses.")
        elif recipe["function"] == "calibrate":
            self.notes.append(
                "The folder holds no responses, so the calibration itself was not repeated: its "
                "forms, sample sizes and log-likelihood are taken as they are stored."
            )
        if others := [f"{x} {used[x]} (here {here[x]})" for x in here if used.get(x) != here[x]]:
            self.notes.append(f"It was written with {', '.join(others)}.")
        if reworded:
            self.notes.append(
                f"This release words {reworded:,} lines of text differently. "
                "They were checked by their checksums alone."
            )
        if not pictures:
            self.notes.append(
                "The figures were checked by the report's checksum alone, as other versions of "
                "equate, matplotlib or its fonts draw them differently."
            )

    def compare(
        self, name: str, fresh: bytes, same_release: bool, pictures: bool
    ) -> Comparison | None:
        if (stored := self.read(name)) is None:
            return None
        try:
            if name.endswith(".csv"):
                return compare_tables(name, stored.decode(), fresh.decode(), same_release)
            return compare_texts(name, stored.decode(), fresh.decode(), same_release, pictures)
        except (ValueError, csv.Error) as error:
            return Comparison(0, [Difference(name, "", f"it cannot be read ({error}).")])

    def strangers(self) -> None:
        """Other files are the author's business, unless they could pass for part of the result."""
        if self.listed:
            patterns = ("*", *(f"{folder}/*" for folder in _OUR_FOLDERS))
            paths = (path for pattern in patterns for path in self.root.glob(pattern))
            names = {x.relative_to(self.root).as_posix() for x in paths if x.name[0] != "."}
            names -= {*self.files, *_OUR_FOLDERS}
            for name in sorted(name for name in names if "/" in name):
                self.differ(name, "it is not part of the supplement.")
            if beside := sorted(name for name in names if "/" not in name):
                self.notes.append(
                    f"Not part of the supplement, and not checked: {listing(beside)}."
                )
        if self.converted:
            self.notes.append(
                f"The line endings of {listing(self.converted, 3)} were changed to CR LF, as a "
                "checkout on Windows may do. That is no difference."
            )


def refit_differences(
    recipe: Recipe, forms: Sequence[Form], files: Mapping[str, bytes]
) -> list[Difference]:
    """Fit a calibration to its stored responses, and compare it with the stored forms."""
    stated = recipe["stated"]
    bank = stated["bank"] and stored_form(files, layout.BANK, stated["bank"]["name"])
    try:
        fit = calibrations.refitted(recipe, forms, bank, files[layout.RESPONSES])
    except ValueError as error:
        return [Difference(layout.RESPONSES, "", f"they cannot be fitted. {error}")]
    sizes = [len(rows) for rows in fit.design.groups.values()]
    if sizes != stated["sizes"]:
        what = f"stored {stated['sizes']}, counted {sizes}"
        return [Difference(layout.RESPONSES, "the groups' sizes", what)]
    found = []
    if not abs(fit.log_likelihood - stated["log_likelihood"]) <= _IN_LOG_LIKELIHOOD:
        what = f"stored {stated['log_likelihood']:.3f}, fitted {fit.log_likelihood:.3f}"
        found.append(Difference(layout.MANIFEST, "the log-likelihood", what))
    for place, (form, fitted) in enumerate(zip(forms, fit.forms.values(), strict=True)):
        labels = [*form.labels, "the mean", "the SD"]
        (ours, se), (theirs, fitted_se) = _estimates(form), _estimates(fitted.select(form.items))
        for kind, x, y in (("", ours, theirs), ("the standard error of ", se, fitted_se)):
            for k in np.flatnonzero(~(np.abs(x - y) <= _SHARE_OF_SE * fitted_se + 1e-6)):
                what = f"stored {x[k]:.5f}, fitted {y[k]:.5f}"
                found.append(Difference(layout.form_file(str(place)), kind + labels[k], what))
    return found


def _estimates(form: Form) -> tuple[Any, Any]:
    items, group = calibrations.estimates([form]), compare_groups([form])
    errors = np.r_[items["se"], group.se_mean, group.se_sd]
    return np.r_[items["estimate"], group.mean, group.sd], errors
