"""A picture as HTML that needs no network."""

import json
from functools import cache
from html import escape
from importlib.resources import files

from firmgraph.pictures.picture import Picture

# The policy that a page with a picture can keep to. It lets nothing be fetched.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
)
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta http-equiv="Content-Security-Policy" content="{policy}">
<style>body {{ font-family: sans-serif; margin: 2rem }}</style><h1>{title}</h1>{picture}</html>"""
_FRAGMENT = """<style>.picture {{ --st-text-color: #1f2937; --st-background-color: #fff;
--st-font: sans-serif; --st-secondary-background-color: #f1f5f9; --st-border-color: #cbd5e1 }}
{css}</style><div class="picture"><p>{notes}</p>{html}<script>{library}</script>
<script>{{ {script}
draw(document.currentScript.parentElement.querySelector(".canvas"), {data}, () => {{}}); }}
</script></div>"""


def as_html(picture: Picture) -> str:
    """The picture as a standalone page."""
    return _PAGE.format(
        title=escape(picture.label),
        policy=CONTENT_SECURITY_POLICY,
        picture=as_html_fragment(picture),
    )


def as_html_fragment(picture: Picture) -> str:
    """The picture with its style and scripts, to put in the body of a page."""
    # Escaped so that a "</script>" in the data cannot end the script.
    data = json.dumps(picture.data()).replace("<", "\\u003c")
    return _FRAGMENT.format(data=data, notes=escape(" ".join(picture.notes)), **sources())


@cache
def sources() -> dict[str, str]:
    """The HTML, CSS and JavaScript that draw a picture.

    pyvis's own page needs a CDN and reports no clicks, so only its vis.js library is used.
    """
    vis_folder = files("pyvis") / "lib" / "vis-9.1.2"
    own_folder = files("firmgraph.pictures")
    return {
        "html": '<div class="canvas" role="img"></div><div class="legend"></div>',
        "css": (own_folder / "canvas.css").read_text("utf-8"),
        "library": (vis_folder / "vis-network.min.js").read_text("utf-8"),
        "script": (own_folder / "canvas.js").read_text("utf-8"),
    }
