"""Gather a link's results and its provenance, and write the page."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..analysis.diagnostics.anchor_drift import checked_alpha
from ..analysis.diagnostics.relinking import require_link
from ..analysis.several_forms.network import LinkedForms
from ..core.errors import EquateError
from ..core.forms import Form
from ..core.link import Link
from ..readers.origin import File
from ..readers.writing import write_whole
from . import parts, provenance, recipes
from .names import for_publication
from .provenance import Provenance
from .sections import sections

PathLike = str | os.PathLike[str]


def write_report(
    link: Link | LinkedForms,
    path: PathLike,
    *,
    title: str | None = None,
    inputs: Iterable[PathLike] | PathLike = (),
    command: str | None = None,
    cut: Any = None,
    alpha: float = 0.05,
    **table: Any,
) -> None:
    """Write one HTML page with the link, its table, its diagnostics and how it was made.

    The page needs no other file and no network, and holds no item parameters. A part that the
    link does not allow is left out, with the reason.

    Parameters
    ----------
    link
        A link, or several linked forms.
    path
        Ends in ``.html``.
    inputs
        Files whose SHA-256 checksums the page is to give, beside those that its code reads.
    command
        The command that makes the page again. By default the page gives the Python calls.
    cut, **table
        As in :func:`influence`.
    alpha
        As in :func:`drift`.
    """
    if Path(str(path)).suffix.lower() not in (".html", ".htm"):
        raise EquateError(f"Cannot write {path}: give a path that ends in .html.")
    files = [File.at(x) for x in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    if not isinstance(link, LinkedForms):
        require_link(link)
    roles = parts.roles(len(link.forms), isinstance(link, Link))
    forms = for_publication(link.forms, roles)
    recipe, options = recipes.recipe_of(link, forms), recipes.stored_options(cut, table)
    account = parts.account_of(recipe, forms, options, alpha := checked_alpha(alpha))

    if command:
        checksums, code = provenance.checksums(files), str(command)
    else:
        sources, variables = provenance.Sources(forms, roles, files), parts.variables(roles)
        keywords = options | {"alpha": alpha} | ({} if title is None else {"title": str(title)})
        if files:
            keywords["inputs"] = [sources.names[file.path] for file in files]
        writing = recipes.call("eq.write_report", "link", repr(Path(path).name), keywords=keywords)
        lines = [sources.code(variables), f"link = {recipes.code(recipe, variables)}", writing]
        checksums, code = sources.files, "\n".join(lines)
    how = Provenance(checksums, provenance.installed_versions(), code)
    write_whole(path, page(account, forms, title, how))


def page(
    account: parts.Account,
    forms: Sequence[Form],
    title: Any,
    how: Provenance,
    pictures: bool = True,
) -> str:
    html = _template().render(
        title=account.title if title is None else str(title),
        lead=account.lead,
        methods=f"{account.methods} The software was equate {how.versions['equate']}.",
        sections=sections(account.parts, pictures),
        settings=provenance.settings_in_words(account.settings),
        forms=[(form.name, provenance.describe(form)) for form in forms],
        how=how,
    )
    return str(html)


@cache
def _template() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")
