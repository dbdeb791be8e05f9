"""The table and the report as files to save. They reach the browser inside the page."""

from __future__ import annotations

import base64
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..core.link import Link
from ..core.scoring.table import ScoreTable
from ..readers.companions import companion_file
from ..readers.saving import table_text
from ..readers.uploads import Upload

TABLE, REPORT = "conversion-table.csv", "linking-report.html"


def download_link(label: str, name: str, content: bytes, *, starts: bool = False) -> str:
    """``starts`` has the page follow the link as soon as it appears."""
    address = f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"
    start = " data-start" if starts else ""
    return (
        f'<a class="equate-download" download="{name}" href="{address}"{start}>{escape(label)}</a>'
    )


def table_file(table: ScoreTable) -> bytes:
    return table_text(table.columns()).encode()


@dataclass(frozen=True)
class Inputs:
    """All that the user gave: each form's options, with its file, and the link's."""

    new: Mapping[str, Any]
    old: Mapping[str, Any]
    link: Mapping[str, Any]

    def _options(self) -> dict[str, Any]:
        sides = {"new": self.new, "old": self.old}
        return {f"{side}-{name}": x for side, given in sides.items() for name, x in given.items()}

    def files(self) -> dict[str, tuple[str, Upload]]:
        """Each file's option, with its path. Files that share a name get a folder each."""
        files = {name: x for name, x in self._options().items() if isinstance(x, Upload)}
        names = {option: Path(file.name).name for option, file in files.items()}
        if len(set(names.values())) < len(names):
            names = {option: f"{option}/{name}" for option, name in names.items()}
        return {option: (names[option], file) for option, file in files.items()}

    def command(self) -> str | None:
        """The command that makes the same report from the same files, if its options can."""
        sides = self.new, self.old
        known = {"known_abilities" in side for side in sides if "n" in side}
        headings = [x for side in sides for each in side.get("columns", {}).values() for x in each]
        if len(known) > 1 or any("," in heading for heading in headings):
            return None
        options = self._options() | {option: path for option, (path, _) in self.files().items()}
        words = ["equate", "report", options.pop("new-file"), "--to", options.pop("old-file")]
        for option, value in options.items():
            if option.endswith("known_abilities"):  # one flag serves both forms
                continue
            if isinstance(value, dict):
                value = ",".join(f"{ours}={one}" for ours in value for one in value[ours])
            words.append(f"--{option}={value}")
        words += [f"--{name}={self.link[name]}" for name in ("method", "anchor")]
        words += [f"--{name}={word}" for name in ("anchors", "exclude") for word in self.link[name]]
        flags = {
            "--known-abilities": any(known),
            "--observed": self.link["equating"] == "observed-score",
            "--no-check-anchors": not self.link["check_anchors"],
        }
        return shlex.join(
            [*words, *(flag for flag, is_set in flags.items() if is_set), "-o", REPORT]
        )


def report_file(link: Link, inputs: Inputs) -> bytes:
    """The report gives the files' checksums, so they lie in a private folder while it is made."""
    from ..report import write_report  # slow to load, and often not wanted

    with TemporaryDirectory(prefix="equate-") as folder:
        contents = {}
        for name, file in inputs.files().values():
            contents[path := Path(folder, "inputs", name)] = file.content
            if file.companion:
                contents[companion_file(path)] = file.companion.content
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        table = {name: inputs.link[name] for name in ("anchor", "equating")}
        page = Path(folder, REPORT)
        write_report(link, page, inputs=list(contents), command=inputs.command(), **table)
        return page.read_bytes()
