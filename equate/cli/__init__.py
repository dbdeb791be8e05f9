"""The ``equate`` command."""

from __future__ import annotations

import gc
import io
import os
import re
import sys
from collections.abc import Sequence

from ..core.errors import EquateError
from .advice import with_option_names
from .parser import build_parser

REFUSED, INTERRUPTED = 2, 130

_KEYWORD = re.compile(
    r"(?<= )(D|model|key|group|sheet|covariance|anchors|exclude|categories|omitted|missing|items"
    r"|ignore|weights|steps|columns)=([\d.]*\d)?(?=[.,;: ]|$)"
)


def _with_options(message: str) -> str:
    """Name the options where the library names its keywords."""
    message = with_option_names(message).replace("check_anchors=False", "--no-check-anchors")
    message = message.replace('anchors="position"', "--anchors position")
    message = re.sub(r'steps="(plus|minus)"', r"--steps \1", message)
    message = re.sub(r"columns=\{'(\w+)': \[?(.*?)\]?\}", _columns_option, message)
    return _KEYWORD.sub(lambda found: f"--{found[1]} {found[2] or ''}".rstrip(), message)


def _columns_option(found: re.Match[str]) -> str:
    pairs = (f"{found[1]}={heading[1:-1]}" for heading in found[2].split(", "))
    return f'--columns "{",".join(pairs)}"'


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    options = build_parser().parse_args(words)
    options.words = words
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe would get the locale's encoding, which on Windows lacks most letters.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    from . import commands  # after parsing, so that --help does not wait for numpy

    status = None
    try:
        status = getattr(commands, options.command)(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (EquateError, OSError) as error:
        print(f"equate: {_with_options(str(error))}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        print("equate: interrupted.", file=sys.stderr)
        return INTERRUPTED
    return status or 0


def run() -> int:
    """The whole process. What it has loaded lasts until it ends, so collecting that is waste."""
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status
