"""A Hatch hook that puts the course, and nobody's own work, into the wheel and the sdist."""

import runpy
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PLACES = {"wheel": "equate/_course", "sdist": "notebooks"}


class CourseHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.copies = tempfile.TemporaryDirectory()
        if version == "editable":  # it finds the course in the clone
            return
        root = Path(self.root)
        # Importing equate would need its dependencies, which a build does not have.
        reader = runpy.run_path(str(root / "equate" / "readers" / "lessons.py"))
        for name, content in reader["course_files"](root / "notebooks").items():
            copy = Path(self.copies.name, name)
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(content)
            build_data["force_include"][str(copy)] = f"{PLACES[self.target_name]}/{name}"

    def finalize(self, version, build_data, artifact_path):
        self.copies.cleanup()
