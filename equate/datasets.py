"""Published data sets. They belong to their authors, so they are downloaded and not shipped.

Only :func:`fetch` and ``download=True`` open a connection. The environment variable
``EQUATE_DATA`` names the cache folder.
"""

from __future__ import annotations

import hashlib
import os
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .core.errors import EquateError, one_of
from .core.items import layout_of
from .core.models import MODELS
from .estimation.classical.frequencies import Frequencies
from .readers.form import Form

if TYPE_CHECKING:
    import pandas as pd


class _Source(NamedTuple):
    repository: str
    commit: str
    file: str
    sha256: str


_HOST = "https://raw.githubusercontent.com/cran"
_PLINK = _Source(
    "plink",
    "d4ce5351b4dafbb5391a672d8ad27117bec16cfb",
    "plink.RData",
    "fe69c5cd6ab88d356febcbdab6e18a25924bc61a4e4138984d7a968b261562ed",
)
_SOURCES = {
    "act": _PLINK,
    "kolen_brennan": _PLINK,
    "reading": _PLINK,
    "kb36": _Source(
        "SNSequate",
        "c575dca92bc189750407b08381aa1d070e6146df",
        "KB36.rda",
        "ddd22779d456b2b737398c43be4bcc767fa3dd3753020f849360fd63dd058e36",
    ),
    "sat12": _Source(
        "mirt",
        "6665574afa7be2c24471ee102cb0c218e480b119",
        "SAT12.RData",
        "d98d67397fac58d0b0efb445ba28c384caa44027d71ea6fbdc7ed404f4a055f9",
    ),
    "act_math": _Source(
        "equate",
        "6f5dc04273ebc17de40f2153da377d672928f8fd",
        "ACTmath.rda",
        "da4d9b5d8c77668a589a7d69efa1e160f845b3060d22b9f6972f22e9fb4b482b",
    ),
}
_SAT12_KEY = "14523121312421534414334135131545"


def cache_folder() -> Path:
    """Where the data are kept: ``EQUATE_DATA``, or else the user's cache folder."""
    if folder := os.environ.get("EQUATE_DATA"):
        return Path(folder).expanduser()
    import pooch

    return Path(pooch.os_cache("equate"))


def available(name: str) -> bool:
    """Whether the data of the function ``name``, such as ``"act"``, are in the cache and whole."""
    source = _SOURCES[one_of("name", name, _SOURCES)]
    try:
        content = (cache_folder() / source.file).read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content).hexdigest() == source.sha256


def fetch() -> list[Path]:
    """Download whatever the cache lacks (72 kB in all), and return the paths of all the files."""
    return list(dict.fromkeys(_path(name, download=True) for name in _SOURCES))


def how_to_fetch() -> str:
    """Advice that works as typed, although the ``equate`` command is often not on the path."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return (
        "To download the published data, run `import equate; equate.datasets.fetch()` in a "
        f"notebook or a script, or `{python} -m equate fetch` in a terminal."
    )


def _path(name: str, download: bool) -> Path:
    source, folder = _SOURCES[name], cache_folder()
    if available(name):
        return folder / source.file
    if not download:
        state = "damaged" if os.path.exists(folder / source.file) else "not"
        raise EquateError(f"{source.file} is {state} in {folder}. {how_to_fetch()}")
    import pooch

    url = f"{_HOST}/{source.repository}/{source.commit}/data/{source.file}"
    try:
        # pooch moves a download into the cache only after its checksum has matched.
        return Path(pooch.retrieve(url, f"sha256:{source.sha256}", source.file, folder))
    except (OSError, ValueError) as error:
        raise EquateError(
            f"Cannot download {url} into {folder} (EQUATE_DATA names that folder). You can also "
            f"save the file there yourself. The cause: {error}"
        ) from None


@cache
def _objects(path: Path) -> Any:
    import rdata

    with warnings.catch_warnings(action="ignore"):  # about R classes and encodings that we skip
        return rdata.read_rda(path)


def _row(id: str, model: str, categories: int, values: Any) -> dict[str, Any]:
    columns = layout_of(MODELS[model], categories).columns
    return {"item": id, "model": model, **dict(zip(columns, values, strict=True))}


def _kolen_brennan_ids(form: str) -> list[str]:
    return [f"{form if number % 3 else 'V'}{number}" for number in range(1, 37)]


def act(model: str = "mcm", *, download: bool = False) -> tuple[Form, Form]:
    """The ACT mathematics estimates of Kim and Hanson (2000): 1998 (new) and 1997 (old).

    All 60 items are common. The values have two decimals and there is no answer key.
    They come from ACT, by way of Weeks's R package plink (GPL).

    Parameters
    ----------
    model
        ``"mcm"`` or ``"nrm"``.
    download
        Whether to download the data if the cache lacks them.
    """
    one_of("model", model, ("mcm", "nrm"))
    years = _objects(_path("act", download))[f"act.{model}"]

    def form(year: int) -> Form:
        table = years[f"yr{year % 100}"].to_numpy()
        rows = [_row(str(n), model, 5, values) for n, values in enumerate(table, start=1)]
        return Form.from_rows(rows, f"ACT {year}")

    return form(1998), form(1997)


def kolen_brennan(*, download: bool = False) -> tuple[Form, Form]:
    """3PL estimates for Forms X (new) and Y (old): Kolen and Brennan (2004), Table 6.5.

    The anchors are V3, V6, ..., V36. The data come by way of Weeks's R package plink (GPL).
    """
    tables = _objects(_path("kolen_brennan", download))["KB04"]["pars"]

    def form(name: str) -> Form:
        table = zip(_kolen_brennan_ids(name), tables[f"form.{name.lower()}"].values, strict=True)
        return Form.from_rows([_row(id, "3pl", 2, v) for id, v in table], f"Form {name}", D=1.7)

    return form("X"), form("Y")


def reading(*, download: bool = False) -> list[Form]:
    """Briggs and Weeks's six reading forms (3PL and GPCM, D = 1), a chain from grade 3 to 6.

    "Reading 4.1" is grade 4 in year 1. An id such as ``G4.1-07`` names the first form that holds
    the item, and its place there. The data come from Weeks's R package plink (GPL).
    """
    data = _objects(_path("reading", download))["reading"]
    forms: list[Form] = []
    for (group, table), common in zip(
        data["pars"].items(), [None, *data["common"].values()], strict=True
    ):
        grade = group.removeprefix("grade")
        ids = [f"G{grade}-{place:02}" for place in range(1, len(table) + 1)]
        for before, here in [] if common is None else common.to_numpy(dtype=int):
            ids[here - 1] = forms[-1].items[before - 1]
        rows = []
        for id, count, values in zip(ids, data["cat"][group], table.to_numpy(), strict=True):
            model = "3pl" if count == 2 else "gpcm"
            rows.append(_row(id, model, int(count), values[~np.isnan(values)]))
        forms.append(Form.from_rows(rows, f"Reading {grade}", D=1))
    return forms


def kb36(*, download: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Scored responses to Forms X (new; 1,655 examinees) and Y (old; 1,638).

    The columns are the ids of :func:`kolen_brennan`. The data are Kolen and Brennan's, by way
    of the R package SNSequate (GPL).
    """
    tables = _objects(_path("kb36", download))["KB36"]
    new, old = (_responses(tables[f"KBform{name}"], _kolen_brennan_ids(name)) for name in "XY")
    return new, old


def sat12(*, download: bool = False) -> tuple[pd.DataFrame, dict[str, int]]:
    """The options (1 to 5) that 600 examinees chose on 32 science items, and the key by item id.

    Omitted responses are missing. The key is the published one; that of item 32 is suspect, and
    is probably 3. The data are from the TESTFACT manual, by way of Chalmers's R package mirt (GPL).
    """
    table = _objects(_path("sat12", download))["SAT12"]
    responses = _responses(table, [str(name) for name in table.columns]).astype("Int64")
    key = dict(zip(responses.columns, map(int, _SAT12_KEY), strict=True))
    return responses.mask(responses == 8), key


def act_math(*, download: bool = False) -> tuple[Frequencies, Frequencies]:
    """Score frequencies of two 40-item ACT mathematics forms, X (new) and Y (old).

    The groups are random. The data are from Kolen and Brennan (2004), Table 2.5, by way of
    Albano's R package equate (GPL-3).
    """
    table = _objects(_path("act_math", download))["ACTmath"]
    new, old = (Frequencies(table["scale"], counts=table[f"{x}count"], top=40) for x in "xy")
    return new, old


def _responses(table: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(table.to_numpy(dtype=int), columns=ids)
