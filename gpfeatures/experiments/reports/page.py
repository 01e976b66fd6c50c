"""What all reports share: figure files, CSV files and the HTML page."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import tomli_w
from matplotlib.figure import Figure

from gpfeatures.experiments.statistics import interval_text
from gpfeatures.files import csv_text, replacing, write_whole

_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "legend.frameon": False,
    "svg.hashsalt": "gpfeatures",
    "text.parse_math": False,  # names are users' text
}
_SATURATED = 0.95


def saturated(matches: Iterable[Any]) -> bool:
    """Whether nearly all games end alike, so that the opponent cannot tell players apart."""
    totals = [
        sum(counts)
        for counts in zip(*((m["wins"], m["draws"], m["losses"]) for m in matches), strict=True)
    ]
    return bool(max(totals) >= _SATURATED * sum(totals))


class Page:
    def __init__(self, folder: Path, svg: bool = False) -> None:
        self.folder, self.svg = folder, svg
        self.figures: dict[str, str] = {}

    @contextmanager
    def figure(self, name: str, width: float = 8, height: float = 3.8) -> Iterator[Figure]:
        """A figure to draw on, which is then saved, and kept for the page."""
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the page has the same names as text
            figure = Figure(figsize=(width, height), layout="constrained")
            yield figure
            png = io.BytesIO()
            figure.savefig(png, format="png", dpi=110)
            if self.svg:
                with replacing(self.folder / f"{name}.svg") as file:
                    figure.savefig(file, format="svg", metadata={"Date": None})
        write_whole(self.folder / f"{name}.png", png.getvalue())
        self.figures[name] = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        write_whole(self.folder / f"{name}.csv", csv_text([header, *rows]))

    def write(self, template: str, settings: Mapping[str, Any], **values: Any) -> None:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        page = environment.get_template(template)
        values["settings"] = tomli_w.dumps(settings)
        text = page.render(figures=self.figures, interval=interval_text, **values)
        write_whole(self.folder / "report.html", text)
