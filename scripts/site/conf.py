"""Sphinx's settings for the course's static pages, which ask no other host for anything."""

import shutil
from pathlib import Path

from docutils import nodes
from jupyter_server_mathjax.app import STATIC_ASSETS_PATH

project = "equate"
extensions = ["myst_nb"]

html_theme = "furo"
html_title = "The equate course"
html_static_path = ["static"]
html_css_files = ["course.css"]
html_js_files = ["course.js"]
html_copy_source = html_show_copyright = html_use_index = False
html_show_search_summary = False  # a page that is opened as a file may not read the others

nb_execution_mode = "off"
nb_ipywidgets_js = {}
nb_code_prompt_show = "Show the solution"
nb_code_prompt_hide = "Hide the solution"

myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3
myst_update_mathjax = False  # it would write settings for a later MathJax than ours

mathjax_path = "mathjax/MathJax.js?config=TeX-AMS-MML_HTMLorMML-full"
mathjax_options = {"defer": "defer"}
mathjax2_config = {
    "tex2jax": {"inlineMath": [["$", "$"], ["\\(", "\\)"]], "processEscapes": True},
    "HTML-CSS": {
        "availableFonts": [],
        "preferredFont": None,
        "webFont": "STIX-Web",
        "imageFont": None,
    },
    "fast-preview": {"disabled": True},  # it would lay out every formula twice
    "messageStyle": "none",
    "showMathMenu": False,  # some of its entries load scripts from other hosts
}


def keep_displays_as_written(app, doctree):
    r"""Sphinx would wrap a display that holds a matrix in `split`, which forbids \tag."""
    for node in doctree.findall(nodes.math_block):
        node[:] = [nodes.Text(rf"\[{node.astext()}\]")]
        node["nowrap"] = node["no-wrap"] = True


def copy_mathjax(app, error):
    shutil.copytree(STATIC_ASSETS_PATH, Path(app.outdir, "_static", "mathjax"), dirs_exist_ok=True)


def setup(app):
    app.set_html_assets_policy("always")  # Sphinx does not see the formulas in a cell's HTML
    app.connect("doctree-read", keep_displays_as_written)
    app.connect("build-finished", copy_mathjax)
