"""Write a supplement."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..analysis.diagnostics.anchor_drift import checked_alpha
from ..analysis.several_forms.network import LinkedForms
from ..core import _kernels
from ..core.errors import EquateError, listing
from ..core.forms import Form
from ..core.link import Link
from ..estimation.calibration.result import Calibration
from ..readers import saved
from ..readers.responses import read_responses
from ..readers.tables import MAX_FILE_BYTES
from ..report import parts, provenance, recipes
from ..report.names import for_publication
from . import calibrations, layout
from .contents import csv_text, derived
from .verification import refit_differences


def write_supplement(
    result: Link | LinkedForms | Calibration,
    folder: str | os.PathLike[str],
    *,
    title: str | None = None,
    responses: Any = False,
    cut: Any = None,
    alpha: float = 0.05,
    **table: Any,
) -> None:
    """Write a folder from which anyone can compute a result again, and check it by :func:`verify`.

    It holds the forms, the report, the tables, a notebook, the versions and checksums. Unlike the
    report alone, it therefore **holds the item parameters and any keys**.

    Parameters
    ----------
    result
        A link, several linked forms, or a calibration.
    folder
        A new folder, or an empty one.
    responses
        For a calibration, True adds the responses that it fitted. Otherwise, a list with a file
        or a DataFrame of responses for each form. Only the items' columns go in.
    title, cut, alpha, **table
        As in :func:`write_report`.

    Examples
    --------
    >>> import tempfile
    >>> import equate as eq
    >>> new, old = eq.examples.simulated_pair(items=8, anchors=4)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     eq.write_supplement(eq.link(new, to=old), folder, cut=5)
    ...     eq.verify(folder).agrees
    True
    """
    target = new_folder(folder)
    if not isinstance(result, Link | LinkedForms | Calibration):
        raise EquateError(
            "A supplement is for a link, several linked forms or a calibration, not a "
            f"{type(result).__name__}."
        )
    given = list(result.forms.values() if isinstance(result, Calibration) else result.forms)
    roles = parts.roles(len(given), isinstance(result, Link))
    forms = for_publication(given, roles)
    _require_own_models(forms)
    options = recipes.stored_options(cut, table)
    write = partial(saved.write, texts={})  # a shared covariance takes long to print
    texts = {layout.form_file(role): write(form) for role, form in zip(roles, forms, strict=True)}
    if isinstance(result, Calibration):
        recipe, more = calibrations.recipe_of(result), _fitted_responses(result, responses)
    else:
        recipe, more = recipes.recipe_of(result, forms), _responses(responses, forms, roles)
    files = {name: layout.encoded(text) for name, text in (texts | more).items()}
    if large := [name for name, content in files.items() if len(content) > MAX_FILE_BYTES]:
        raise EquateError(f"{listing(large)} would be above the limit of {MAX_FILE_BYTES:,} bytes.")
    manifest = {
        "format": layout.FORMAT,
        "version": layout.VERSION,
        "title": None if title is None else str(title),
        "forms": [{"name": x.name, "left_out": getattr(x, "left_out", ())} for x in forms],
        "responses": [name for name in more if name != layout.BANK],
        "recipe": recipe,
        "options": options,
        "alpha": checked_alpha(alpha),
        "versions": provenance.installed_versions() | {"FreeType": provenance.font_engine()},
    }
    files[layout.MANIFEST] = layout.encoded(json.dumps(manifest, indent=2) + "\n")
    contents = derived(json.loads(files[layout.MANIFEST]), files)
    if not isinstance(result, Calibration):
        recipes.require_same(recipes.built(recipe, contents.forms), result)
    elif more and (found := refit_differences(recipe, contents.forms, files)):
        raise EquateError(f"The stored responses would not give this calibration: {found[0].what}")
    files |= contents.files
    files[layout.CHECKSUMS] = layout.checksum_list(files)
    # It has no checksum, as copying often leaves hidden files behind.
    _write_new(target, files | {".gitattributes": b"# Keep the line endings.\n* -text\n"})


def new_folder(folder: Any) -> Path:
    """The folder to write, checked before any long work."""
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise EquateError(f"Give the path of a new folder, not {folder!r}.")
    target = Path(os.path.expanduser(folder))
    try:
        if os.path.lexists(target) and (not target.is_dir() or any(target.iterdir())):
            raise OSError("it exists and is not an empty folder. Choose a new name")
        if not target.parent.is_dir():
            raise OSError(f"there is no folder {target.parent}")
    except (OSError, ValueError) as error:
        raise _cannot_write(target, error) from None
    return target


def _cannot_write(target: Path, error: Exception) -> EquateError:
    return EquateError(f"Cannot write {target}: {getattr(error, 'strerror', '') or error}.")


def _require_own_models(forms: Sequence[Form]) -> None:
    models = {block.model for form in forms for block in form.blocks}
    if others := sorted(m.name for m in models if m.kernels.__module__ != _kernels.__name__):
        raise EquateError(
            f"The model {listing(others)} is defined by your own code, and verifying runs no code "
            "from a supplement. Publish that code with write_report's page and the saved forms."
        )


def _fitted_responses(fit: Calibration, responses: Any) -> dict[str, str]:
    if not isinstance(responses, bool):
        raise EquateError("A calibration has its own responses, so give responses=True or False.")
    if not responses:
        return {}
    bank = calibrations.published_bank(fit)
    anchors = {layout.BANK: saved.write(bank)} if bank else {}
    return anchors | {layout.RESPONSES: calibrations.responses_text(fit)}


def _responses(sources: Any, forms: Sequence[Form], roles: Sequence[str]) -> dict[str, str]:
    if sources is False or sources is None:
        return {}
    if not isinstance(sources, list | tuple) or len(sources) != len(forms):
        raise EquateError(
            "A form does not hold its responses. Give a list with a file or a DataFrame for each "
            f"of {listing(form.name for form in forms)}, in that order."
        )
    texts = {}
    for source, form, role in zip(sources, forms, roles, strict=True):
        table = read_responses(source)
        if missing := [id for id in form.items if id not in table]:
            raise EquateError(f"The responses to {form.name} have no column {listing(missing)}.")
        columns = {id: table[id].astype(object).fillna("").tolist() for id in form.items}
        texts[f"responses/{role}.csv"] = csv_text(columns)
    return texts


def _write_new(target: Path, files: Mapping[str, bytes]) -> None:
    """Each file is created and none is replaced. After a failure, only those are removed."""

    def remove(path: Path) -> None:
        with suppress(OSError):
            path.rmdir() if path.is_dir() else path.unlink()

    new_folder(target)
    try:
        with ExitStack() as undo:
            for name, content in files.items():
                for folder in (target, (target / name).parent):
                    if not folder.is_dir():
                        folder.mkdir()
                        undo.callback(remove, folder)
                with (target / name).open("xb") as file:
                    undo.callback(remove, target / name)
                    file.write(content)
            undo.pop_all()
    except (OSError, ValueError) as error:
        raise _cannot_write(target, error) from None
