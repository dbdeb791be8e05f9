"""The stored format: which files a supplement has. docs/supplements.md describes it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping

from ..core.errors import EquateError

FORMAT, VERSION = "equate-supplement", 1
MANIFEST, CHECKSUMS = "supplement.json", "SHA256SUMS"
REPORT, NOTEBOOK = "report.html", "notebook.ipynb"
BANK, RESPONSES = "forms/bank.json", "responses/responses.csv"
# A name in a supplement is ours, so it never leads out of the folder.
_LINE = re.compile(r"([0-9a-f]{64}) [ *]((?:[a-z]+/)?\.?\w[\w.-]*)", re.ASCII)


def form_file(role: str) -> str:
    return f"forms/{role}.json"


def encoded(text: str) -> bytes:
    return with_plain_endings(text.encode(errors="backslashreplace"))


def with_plain_endings(content: bytes) -> bytes:
    """A checkout on Windows may end each line with CR LF, which changes no number."""
    return content.replace(b"\r\n", b"\n")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def checksum_list(files: Mapping[str, bytes]) -> bytes:
    """As ``sha256sum`` writes and checks it."""
    return encoded("".join(f"{checksum(files[name])}  {name}\n" for name in sorted(files)))


def listed_checksums(content: bytes) -> dict[str, str]:
    listed = {}
    for number, line in enumerate(content.decode(errors="replace").splitlines(), start=1):
        if not (found := _LINE.fullmatch(line)) or found[2] in listed:
            raise EquateError(f"line {number} is not the one checksum of a file in the folder.")
        listed[found[2]] = found[1]
    return listed
