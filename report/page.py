"""Reports as HTML that makes no request: a page of its own, or a part of a notebook.

The only script is the slider's. It holds no data, and the page's policy lets nothing else run.
"""

import base64
import hashlib
import io
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2
import matplotlib

from .document import Block, FirstScreen, Picture, Stop


@dataclass(frozen=True)
class _Image:
    """A drawn picture: its data address, its width, and where each stop lies, in percent from its left and bottom."""

    source: str
    inches: float
    places: Sequence[tuple[float, float]]


def _image(picture: Picture, stops: Sequence[Stop] = ()) -> _Image:
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "snrfloor", "svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser supplies the fonts
        figure = picture.figure
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    to_figure = figure.axes[0].transData + figure.transFigure.inverted()
    shares = [to_figure.transform(stop.place) for stop in stops]
    return _Image(
        source="data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode(),
        inches=figure.get_figwidth(),
        places=[(round(100 * float(left), 2), round(100 * float(bottom), 2)) for left, bottom in shares],
    )


def _template(name: str) -> str:
    return (resources.files(str(__package__)) / "templates" / name).read_text(encoding="utf-8")


def _filled(template: str, title: str, blocks: Sequence[Block]) -> str:
    has_slider = any(isinstance(block, FirstScreen) and block.slider is not None for block in blocks)
    script = _template("slider.js") if has_slider else ""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_template), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template(template).render(
        title=title,
        blocks=blocks,
        image=_image,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def render(title: str, blocks: Iterable[Block]) -> str:
    """Return a whole page."""
    return _filled("page.html", title, list(blocks))


def fragment(blocks: Iterable[Block]) -> str:
    """Return the same report as HTML to put inside another page, whose own look it leaves alone."""
    return _filled("report.html", "", list(blocks))
