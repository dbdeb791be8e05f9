"""The commands and their options. Values are checked by the library, not here."""

from __future__ import annotations

import argparse
from typing import Any, NoReturn

from .. import __version__


def _columns(text: str) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for pair in text.split(","):
        ours, equals, theirs = pair.partition("=")
        if not equals:
            raise argparse.ArgumentTypeError("write NAME=HEADING, with commas between")
        columns.setdefault(ours, []).append(theirs)
    return columns


# How a form is read. With two forms, each also comes as --new-NAME and --old-NAME.
READING: dict[str, dict[str, Any]] = {
    "D": {"type": float, "help": "the scaling constant, where the file does not state it"},
    "model": {"help": "the items' model, where the file does not state it"},
    "key": {"help": "the right options in order, such as BDAC or 2,4,1,3"},
    "group": {"help": "the group to read from a file with several"},
    "sheet": {"help": "the sheet to read from a workbook with several"},
    "columns": {"type": _columns, "help": "headings, such as item=Code,a=a_24,ignore=year"},
    "steps": {"help": "plus or minus, for steps beside a location; or a Winsteps SFILE"},
    "covariance": {"metavar": "FILE", "help": "the covariance of the estimates"},
    "n": {"type": float, "help": "the sample size, from which the covariance is worked out"},
    "mean": {"type": float, "help": "the mean ability of the calibration group, with --sd"},
    "sd": {"type": float, "help": "its SD"},
}
SIDES = ("new", "old")
_KNOWN: dict[str, Any] = {
    "action": "store_true",
    "default": None,
    "help": "with --n, Lord's covariance, as if abilities were known",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See '{self.prog} --help'.\n")


def _json(command: Any) -> None:
    command.add_argument("--json", action="store_true", help="print JSON at full precision")


def _output(command: Any, what: str, required: bool = False) -> None:
    command.add_argument("-o", "--output", metavar="FILE", required=required, help=what)


def _many(group: Any, option: str, metavar: str, help: str) -> None:
    group.add_argument(option, nargs="+", action="extend", metavar=metavar, help=help)


def _two_forms(
    command: argparse.ArgumentParser, with_method: bool = True, needs_old: bool = True, **new: Any
) -> None:
    command.add_argument("new", metavar="NEW", help="the new form's item parameters", **new)
    command.add_argument(
        "--to", dest="old", metavar="OLD", required=needs_old, help="the old form's"
    )
    reading = command.add_argument_group(
        "reading the forms", "These apply to both. For one form, write --new-D, --old-n and so on."
    )
    for name, spec in READING.items():
        if name == "covariance":
            for side in SIDES:
                reading.add_argument(f"--{side}-{name}", metavar="FILE", help=f"the {side} form's")
            continue
        reading.add_argument(f"--{name}", **spec)
        for side in SIDES:
            reading.add_argument(
                f"--{side}-{name}", type=spec.get("type", str), help=argparse.SUPPRESS
            )
    reading.add_argument("--known-abilities", **_KNOWN)

    linking = command.add_argument_group("linking")
    if with_method:
        _method(linking)
    _anchors(linking)


def _method(linking: Any) -> None:
    linking.add_argument("--method", help="haebara (default), stocking-lord, mean-mean, mean-sigma")
    linking.add_argument("--grid", help="normal:LO:HI:N, uniform:LO:HI:N or hermite:N")
    linking.add_argument(
        "--symmetric", action=argparse.BooleanOptionalAction, help="both ways (default) or one way"
    )
    linking.add_argument(
        "--one-way",
        dest="symmetric",
        action="store_false",
        default=None,
        help="the same as --no-symmetric",
    )
    linking.add_argument("--preset", help="kim-hanson, plink or equateirt")
    linking.add_argument(
        "--constants",
        type=float,
        nargs=2,
        metavar=("SLOPE", "INTERCEPT"),
        help="use these as they are; 1 0 for forms on one scale",
    )
    linking.add_argument("--loss", help="robust, or an expression in an anchor's squared misfit u")


def _anchors(linking: Any) -> None:
    _many(linking, "--anchors", "ID", "the common items, as ID or NEW=OLD, or the word position")
    _many(linking, "--exclude", "ID", "common items to leave out of the estimate")
    linking.add_argument(
        "--no-check-anchors",
        dest="check_anchors",
        action="store_false",
        help="link anchors that look wrongly paired",
    )


def _table(command: argparse.ArgumentParser) -> Any:
    table = command.add_argument_group("the conversion table")
    table.add_argument(
        "--observed", action="store_true", default=None, help="observed scores, not true scores"
    )
    table.add_argument("--weight", type=float, help="with --observed, the new group's share")
    table.add_argument("--population", metavar="GRID", help="with --observed, each group's grid")
    _metric(table)
    table.add_argument("--scale-of", dest="of", help="score (default), or theta for a line in θ")
    return table


def _metric(table: Any, of_scores: bool = True) -> None:
    if of_scores:
        table.add_argument("--anchor", help="internal (counts in the score) or external")
        table.add_argument("--formula", type=float, metavar="PENALTY", help="use formula scores")
    table.add_argument(
        "--scale",
        type=float,
        nargs=2,
        metavar=("SLOPE", "INTERCEPT"),
        help="report on a linear scale",
    )
    table.add_argument("--scale-table", metavar="FILE", help="or on one given as raw, scale rows")
    table.add_argument("--step", type=float, help="round scale scores to multiples of this")
    table.add_argument(
        "--limits", type=float, nargs=2, metavar=("LOW", "HIGH"), help="and keep them within these"
    )


def _scores(command: argparse.ArgumentParser) -> None:
    _two_forms(command)
    table = _table(command)
    table.add_argument("--lord", action="store_true", help="Lord's method, which needs no link")
    table.add_argument("--bandwidth", help="with --observed, a Gaussian kernel's, or penalty")
    _many(table, "--scores", "SCORE", "these scores only, whole or fractional")
    _table_output(command)


def _table_output(command: argparse.ArgumentParser) -> None:
    _output(command, "write the table as .csv, .tsv, .xlsx or .json")
    style = command.add_mutually_exclusive_group()
    style.add_argument("--csv", action="store_true", help="print CSV at full precision")
    _json(style)


def _responses(command: argparse.ArgumentParser) -> Any:
    group = command.add_argument_group("reading responses, as for calibrate")
    for name, what in {
        "omitted": "CODE",
        "missing": "CODE",
        "items": "COLUMN",
        "ignore": "COLUMN",
    }.items():
        group.add_argument(f"--{name}", nargs="+", action="extend", metavar=what)
    group.add_argument("--categories")
    group.add_argument("--weights", metavar="COLUMN")
    return group


def _abilities(command: argparse.ArgumentParser) -> None:
    command.add_argument("responses", metavar="RESPONSES", help="one row an examinee, on NEW")
    _two_forms(command, needs_old=False)
    command.add_argument("--estimator", default="eap", help="eap (default), ml, wle or sum")
    responses = _responses(command)
    responses.add_argument("--response-key", help="the key that scores right/wrong items")
    responses.add_argument("--response-sheet", help="the sheet that holds the responses")
    _metric(command.add_argument_group("a reported scale, as a line in θ"), of_scores=False)
    _table_output(command)


def _observed(command: argparse.ArgumentParser) -> None:
    command.add_argument("new", metavar="NEW", help="responses, or columns total, anchor and count")
    command.add_argument("--to", dest="old", metavar="OLD", required=True, help="the old group's")
    command.add_argument(
        "--method",
        required=True,
        help="linear, equipercentile, tucker, levine, chained-linear, frequency-estimation or "
        "chained-equipercentile",
    )
    command.add_argument("--design", help="random-groups (default) or single-group")
    command.add_argument("--weight", type=float, help="the new group's share of the population")
    command.add_argument("--smooth", help="a degree of log-linear smoothing, or aic")
    command.add_argument("--bandwidth", help="a Gaussian kernel's, or penalty")
    _many(command, "--anchors", "ID", "the common items, as ID or NEW=OLD")
    _many(command, "--scores", "SCORE", "these scores only, whole or fractional")
    _metric(command)
    _responses(command)
    each = command.add_argument_group("for both groups, or as --new-top, --old-key and so on")
    tops = {"top": "the highest possible total", "anchor-top": "the highest possible anchor score"}
    for name, what in (tops | {name: READING[name]["help"] for name in ("key", "sheet")}).items():
        each.add_argument(f"--{name}", help=what)
        for side in SIDES:
            each.add_argument(f"--{side}-{name}", help=argparse.SUPPRESS)
    _table_output(command)


def _calibrate(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "tables",
        metavar="RESPONSES",
        nargs="+",
        help="one row an examinee; several files are groups, each named after its file",
    )
    command.add_argument(
        "--model",
        required=True,
        help="rasch, 1pl, 2pl, 3pl, grm, pcm, gpcm, nrm or mcm; or one for each item, with commas",
    )
    command.add_argument("--key", **READING["key"])
    command.add_argument(
        "--groups", metavar="COLUMN", help="the column of groups, or the word booklets or one"
    )
    scale = command.add_mutually_exclusive_group()
    scale.add_argument("--to", metavar="GROUP", help="the group with mean 0 and SD 1 (the first)")
    scale.add_argument(
        "--to-form", metavar="FILE", help="or a form or bank whose items keep their values"
    )
    command.add_argument("--shape", help="of each population: auto (default), normal or free")
    command.add_argument("--weights", metavar="COLUMN", help="the counts of response patterns")
    command.add_argument("--name", help="what to call the form")
    command.add_argument("--prior", choices=("default", "none"), default="default")
    command.add_argument("--D", type=float, help="the scaling constant for the slopes (default 1)")
    command.add_argument(
        "--categories", help="the number of options or scores; or one for each item"
    )
    command.add_argument("--sheet", **READING["sheet"])
    _many(command, "--omitted", "CODE", "codes for an item that was given and not answered")
    _many(command, "--missing", "CODE", "codes that mean the same as a blank")
    _many(command, "--items", "COLUMN", "the columns to fit")
    _many(command, "--ignore", "COLUMN", "columns to leave out")
    _output(command, "write the form; .json keeps the covariance in the same file")
    command.add_argument("--forms", metavar="FOLDER", help="write each group's form as GROUP.json")
    command.add_argument("--supplement", metavar="FOLDER", help="write a supplement")
    command.add_argument(
        "--with-responses", action="store_true", default=None, help="and put the responses in it"
    )
    _page(command)
    _json(command)


def _page(command: argparse.ArgumentParser) -> None:
    _table(command).add_argument("--cut", action="append", help="cut scores, such as 9 or 9,15")
    command.add_argument("--cut-on", help="raw (default), or reported for cuts on the scale")
    command.add_argument("--alpha", type=float, help="the drift tests' false-alarm rate (0.05)")
    command.add_argument("--title", help="the page's title")


def _supplement(command: argparse.ArgumentParser) -> None:
    command.epilog = "The folder holds item parameters. For a calibration, see calibrate --help."
    _two_forms(command)
    command.add_argument("more", metavar="MORE", nargs="*", help="more forms, linked all at once")
    command.add_argument("--chain", action="store_true", help="link each form to the next instead")
    _page(command)
    _many(command, "--responses", "FILE", "put in these responses: one file a form, OLD's last")
    command.add_argument("-o", "--output", metavar="FOLDER", required=True, help="a new folder")


def _replicate(command: argparse.ArgumentParser) -> None:
    _two_forms(command, with_method=False)
    command.add_argument(
        "--constants", nargs=2, required=True, metavar=("SLOPE", "INTERCEPT"), help="as printed"
    )
    command.add_argument("--digits", type=int, help="their decimals, if not as typed")
    command.add_argument("--item-digits", type=int, help="the decimals of the item parameters")
    _json(command)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="equate", description="IRT linking and test equating.")
    parser.add_argument("--version", action="version", version=f"equate {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )

    link = add("link", "estimate the line from one form's ability scale to another's")
    link.epilog = "--method all shows every method side by side."
    _two_forms(link)
    _output(link, "write the new form on the old scale")
    _json(link)

    _scores(add("scores", "equate the new form's scores to the old form's"))
    _observed(add("observed", "equate observed scores, with no item model"))
    _abilities(add("abilities", "estimate examinees' abilities; with --to, on the old scale"))
    _calibrate(add("calibrate", "estimate item parameters and their covariance from responses"))

    report = add("report", "write a link, its table and its diagnostics as one web page")
    _two_forms(report)
    _page(report)
    _output(report, "the page to write", required=True)

    _supplement(add("supplement", "write a folder from which anyone can compute a link again"))
    verify = add("verify", "compute a supplement's numbers again, and name what differs")
    verify.add_argument("folder", metavar="FOLDER")
    _json(verify)

    _replicate(add("replicate", "find the settings that give published linking constants"))

    convert = add("convert", "rewrite a parameter file as an item table or as JSON")
    convert.add_argument("file", metavar="FILE")
    for name, spec in READING.items():
        convert.add_argument(f"--{name}", **spec)
    convert.add_argument("--known-abilities", **_KNOWN)
    _output(convert, "a .csv, .tsv, .xlsx or .json file; by default CSV is printed")
    _json(convert)

    _json(add("audit", "check every formula of both papers, and Baker's"))
    _json(add("reproduce", "print what the papers state beside what equate computes"))
    _json(add("fetch", "download the published data sets (72 kB)"))
    add("course", "copy the notebooks into a folder").add_argument("folder", metavar="FOLDER")
    app = add("app", "serve the explorers, and a page that links your own files, on 127.0.0.1")
    _two_forms(app, with_method=False, needs_old=False, nargs="?")
    app.add_argument("--method", help="haebara (default), stocking-lord, mean-mean, mean-sigma")
    app.add_argument("--anchor", help="internal (counts in the score) or external")
    app.add_argument("--observed", action="store_true", default=None, help="not true scores")
    app.add_argument("--port", type=int, default=8866)
    app.add_argument("--no-browser", dest="browser", action="store_false", help="open no browser")
    return parser
