"""Make each lesson's notebook and script agree, and lose neither's edits.

The side that was edited since the last commit is copied to the other. If both were, the newer one
is. The file that is replaced is kept in notebooks/replaced.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import jupytext
from jupytext.combine import combine_inputs_with_outputs
from jupytext.config import load_jupytext_config

from equate.readers.lessons import START, last_committed, listed

FOLDER = Path(__file__).parents[1] / "notebooks"
SCRIPT = "py:percent"
FORMATS = {".py": SCRIPT, ".ipynb": "ipynb"}
RUN = [
    *(sys.executable, "-m", "nbconvert", "--to=notebook", "--execute", "--inplace"),
    "--log-level=WARN",
    "--ExecutePreprocessor.record_timing=False",
    "--ExecutePreprocessor.store_widget_state=False",
]


class Lessons:
    def __init__(self, folder):
        self.folder = folder
        self.config = load_jupytext_config(str(folder / START))
        self.committed = last_committed(folder) or {}

    def names(self):
        return [Path(name).stem for name in listed((self.folder / START).read_bytes())]

    def name(self, path):
        return path.relative_to(self.folder).as_posix()

    def read(self, path, content=None):
        text = path.read_text("utf-8") if content is None else content.decode()
        try:
            return jupytext.reads(text, FORMATS[path.suffix], config=self.config)
        except ValueError as error:
            raise ValueError(f"{path} cannot be read: {error}") from None

    def inputs(self, path, content=None):
        """What an author edits. A run changes a notebook's file, but not this."""
        return jupytext.writes(self.read(path, content), SCRIPT, config=self.config)

    def precedence(self, path):
        # The time comes second, because a run or a checkout makes a file new without editing it.
        committed = self.committed.get(self.name(path))
        edited = committed is None or self.inputs(path) != self.inputs(path, committed)
        return edited, path.stat().st_mtime_ns

    def set_aside(self, path):
        replaced = self.folder / "replaced"
        replaced.mkdir(exist_ok=True)
        folder = tempfile.mkdtemp(prefix=f"{datetime.now():%Y-%m-%d-%H%M%S}-", dir=replaced)
        return shutil.copy2(path, folder)

    def sync(self, lesson):
        notebook, script = self.folder / f"{lesson}.ipynb", self.folder / "src" / f"{lesson}.py"
        sides = [path for path in (notebook, script) if path.exists()]
        if not sides:
            raise ValueError(f"There is neither {notebook} nor {script}.")
        if len(sides) == 2 and self.inputs(notebook) == self.inputs(script):
            return
        source = max(sides, key=self.precedence)
        target = script if source == notebook else notebook
        message = f"Wrote {self.name(target)} from {self.name(source)}."
        cells = self.read(source)
        if target.exists():
            message += f" The earlier file is {self.set_aside(target)}."
            if target == notebook:
                cells = combine_inputs_with_outputs(cells, self.read(notebook), SCRIPT)
        jupytext.write(cells, target, fmt=FORMATS[target.suffix], config=self.config)
        print(message)


def main(words=None, folder=FOLDER):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", help="by default, those that the start page lists")
    parser.add_argument("--run", action="store_true", help="then run each, and store its outputs")
    options = parser.parse_args(words)
    lessons = Lessons(folder)
    failed = False
    for lesson in options.lessons or lessons.names():
        try:
            lessons.sync(lesson)
        except ValueError as error:
            print(error, file=sys.stderr)
            failed = True
            continue
        if options.run and subprocess.run([*RUN, folder / f"{lesson}.ipynb"]).returncode:
            return 1
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"Cannot compare the lessons with their scripts: {error}")
