"""Reports as one self-contained HTML page, with no scripts and no outside requests."""

import base64
import io
import warnings
from collections.abc import Iterable
from importlib import resources

import jinja2
import matplotlib

from .document import Block, Picture


def _image(picture: Picture) -> str:
    """Draw the picture, and return it as a data address."""
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "snrfloor", "svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser supplies the fonts
        picture.draw().savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def render(title: str, blocks: Iterable[Block]) -> str:
    """Return the page's HTML."""
    source = (resources.files(str(__package__)) / "templates" / "page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    kinds = [(type(block).__name__, block) for block in blocks]
    return environment.from_string(source).render(title=title, blocks=kinds, image=_image)
