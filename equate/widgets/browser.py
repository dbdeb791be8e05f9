"""What ipywidgets leaves undone in a browser: compact controls, their names, a saved picture."""

from __future__ import annotations

from html import escape
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display

_STYLE = """
.equate-explorer { --jp-widgets-inline-height: 24px; }
.equate-explorer .widget-inline-hbox { min-width: 0; margin: 1px 2px; }
.equate-explorer .widget-inline-hbox .widget-label { margin-right: 4px; }
.equate-explorer .widget-hslider .slider-container { flex: 1 1 0; min-width: 24px; }
.equate-explorer .widget-hslider .widget-readout { flex: none; min-width: 40px; margin-left: 2px; }
.equate-explorer .widget-dropdown > select { min-width: 0; }
.equate-explorer .widget-toggle-button { padding: 0 6px; }
.equate-explorer .widget-html-content { min-width: 0; overflow-wrap: anywhere; }
.equate-explorer > .widget-image { object-fit: contain; object-position: left; }
"""

# ipywidgets gives no name to a slider's handle, to its box or to an image. Views come and go, so
# one observer serves the page.
_NAMING = """
if (!window.equateNames) {
  const unnamed = (parts) => document.querySelectorAll(
    `.equate-explorer :is(${parts}):not([aria-label])`);
  const name = () => {
    for (const part of unnamed('.noUi-handle, .widget-readout, .equate-sample input')) {
      const label = part.closest('.widget-slider, .equate-sample').querySelector('label');
      part.setAttribute('aria-label', label.title);
      if (part.matches('.widget-readout')) part.setAttribute('role', 'textbox');
    }
    for (const picture of unnamed('.widget-image')) {
      picture.setAttribute('aria-label', 'A plot of the result that is stated above');
    }
  };
  window.equateNames = new MutationObserver(name);
  window.equateNames.observe(document.body, {childList: true, subtree: true});
  name();
}
"""

# An HTML widget runs no <script>, but it does run an image's handler.
_PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
PAGE_SETUP = f'<style>{_STYLE}</style><img hidden alt="" src="{_PIXEL}" onload="{escape(_NAMING)}">'

# It follows the widget's output and the still picture's, and hides whichever is of no use.
# Of these outputs, only the widget's states no MIME type.
_OUTPUT, _VIEW = ".jp-OutputArea-child", ".jp-OutputArea-output:not([data-mime-type])"
_LIVE_OR_STILL = f"""<style class="equate-still">
{_OUTPUT}:has(.equate-still),
{_OUTPUT}:has(.equate-explorer) + {_OUTPUT}:has(> .jp-RenderedImage):has(+ * .equate-still) {{
  display: none;
}}
{_OUTPUT}:not(:has(.equate-explorer)):has(> {_VIEW}):is(
  :has(+ * .equate-still), :has(+ * > .jp-RenderedImage):has(+ * + * .equate-still)
) {{
  & > {_VIEW} {{ display: none; }}
  &::after {{ content: "Run the notebook to make this explorer live."; font-style: italic; }}
}}
</style>"""


def _asked_by_jupyterlab() -> bool:
    """Only JupyterLab and Notebook 7, which is built on it, list deleted cells in a request."""
    return "deletedCells" in getattr(get_ipython(), "parent_header", {}).get("metadata", {})


def show(bundle: dict[str, Any]) -> None:
    """Display a widget so that its still picture outlives the kernel.

    Other viewers fall back on the picture in the widget's own output. JupyterLab shows an error
    there instead, so it gets the picture as a further output.
    """
    outputs = [dict(bundle)]
    if _asked_by_jupyterlab() and "image/png" in bundle:
        outputs.append({"image/png": outputs[0].pop("image/png")})
    for output in (*outputs, {"text/html": _LIVE_OR_STILL}):
        display(output, raw=True)
