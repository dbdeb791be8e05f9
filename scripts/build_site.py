"""Write the course as static pages, with Sphinx, from the outputs that were last committed.

Nothing is run and nothing is downloaded. scripts/site holds the settings.
"""

import argparse
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import nbformat
from sphinx.cmd.build import build_main

from equate.readers.lessons import START, course_files

HERE = Path(__file__).parent
ARCHIVE = "equate-course.zip"
WIDGET = "application/vnd.jupyter.widget-view+json"
DOWNLOAD = (
    f'<p class="download"><a href="{ARCHIVE}" download>Download the course</a>, with the results '
    "that it reads, and open <code>{name}</code> where equate is installed.</p>"
)


def page_name(name):
    return "index.ipynb" if name == START else name


def prepare_outputs(cell):
    """Give a figure its description, and show an explorer as its picture with a caption."""
    outputs = []
    for output in cell.outputs:
        outputs.append(output)
        data = output.get("data", {})
        if "image/png" in data:
            alt = cell.metadata.get("alt") or data.get("text/plain", "")
            cell.metadata.mystnb = {"image": {"alt": alt}}
        if data.pop(WIDGET, None):
            caption = f"{data['text/plain']} This is a still picture; in the notebook it is live."
            outputs.append(nbformat.v4.new_output("display_data", {"text/plain": caption}))
    cell.outputs = outputs


def prepare(name, content):
    """The notebook, with its metadata in the terms of MyST-NB."""
    notebook = nbformat.reads(content.decode(), as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = cell.source.replace(f"]({START}", f"]({page_name(START)}")
        elif cell.cell_type == "code":
            if any(output.output_type == "error" for output in cell.outputs):
                raise ValueError(f"{name} holds an error in place of its outputs")
            prepare_outputs(cell)
            if "solution" in cell.metadata.get("tags", []):
                cell.metadata.tags.append("hide-cell")
    notebook.cells.append(nbformat.v4.new_markdown_cell(DOWNLOAD.format(name=name)))
    return notebook


def menu(pages):
    """The menu, in which each lesson has the number by which the text calls it."""
    entries = []
    for name, notebook in pages.items():
        number = name.partition("_")[0]
        title = notebook.cells[0].source.partition("\n")[0].lstrip("# ")
        if name == START:
            entries.append(f"{title} <self>")
        else:
            entries.append(f"{int(number)}. {title} <{name}>" if number.isdecimal() else name)
    return nbformat.v4.new_markdown_cell("\n".join(["```{toctree}", ":hidden:", *entries, "```"]))


def build_site(notebooks, site):
    """Write the pages into ``site``, and return their paths."""
    files = course_files(notebooks)
    pages = {name: prepare(name, files[name]) for name in files if name.endswith(".ipynb")}
    pages[START].cells.append(menu(pages))
    with tempfile.TemporaryDirectory() as folder:
        source, html = Path(folder, "source"), Path(folder, "html")
        source.mkdir()
        for name, notebook in pages.items():
            nbformat.write(notebook, source / page_name(name))
        options = ["--quiet", "--fail-on-warning", "--doctree-dir", str(Path(folder, "trees"))]
        if build_main([*options, "--conf-dir", str(HERE / "site"), str(source), str(html)]):
            raise ValueError("Sphinx found the faults above")
        shutil.copytree(html, site, dirs_exist_ok=True)
    with zipfile.ZipFile(site / ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{Path(ARCHIVE).stem}/{name}", content)
    return [(site / page_name(name)).with_suffix(".html") for name in pages]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", nargs="?", type=Path, default=HERE.parent / "site")
    try:
        written = build_site(HERE.parent / "notebooks", parser.parse_args().site)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot build the site: {error}.")
    print(f"Wrote {len(written)} pages; edits that are not committed are left out.")
    print(f"Open {written[0]}")
