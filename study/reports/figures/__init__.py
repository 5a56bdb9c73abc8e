"""Figures, drawn from what runs stored. A figure for which the studies hold nothing is left out."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import matplotlib
from matplotlib.figure import Figure

from study.outputs import write_output
from study.reports.cells import SCORE_NAMES
from study.reports.figures import boundaries, budget, confusions, scores, searches, training
from study.reports.figures.colours import Palette
from study.reports.figures.focus import Focus
from study.reports.figures.lettering import choose_fonts
from study.reports.results import Results, Series
from study.reports.searches.names import Searches, search_titles
from study.store.files import Files

Subject = TypeVar("Subject")
BUDGET = "search-budget"

_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9,
    "pdf.fonttype": 42,
}

_OF_RUNS = {
    "similarity": training.similarity,
    "radius-scale-f1": boundaries.f1_by_radius,
    "distances": boundaries.polar_distances,
    "radii": training.radii,
    "radius-scale-accuracy": boundaries.accuracy_by_radius,
    "labeled-ratio": scores.by_labeled_ratio,
    "shots": scores.by_shots,
    "sweep": scores.by_setting,
    "confusions": confusions.most_confused,
}
_OF_SEARCHES = {
    "search-history": searches.history,
    "search-settings": searches.by_setting,
    "search-parallel": searches.parallel_coordinates,
    "search-importances": searches.importances,
    "search-speed": searches.by_speed,
}


@dataclass(frozen=True)
class Picture:
    """A picture is a finished figure in both formats, with its caption."""

    name: str
    caption: str
    png: bytes
    pdf: bytes

    def write(self, folder: Path, option: str) -> str:
        """Write both files into a folder, and return a line that tells the user where they are."""
        write_output(folder / f"{self.name}.png", option, self.png)
        write_output(folder / f"{self.name}.pdf", option, self.pdf)
        return f"{folder / self.name}.png, .pdf: {self.caption}"

    def write_in_study(self, files: Files) -> str:
        """Write both files into a study's `figures/`, and return a line that tells the user where they are."""
        if isinstance(files.folder, Path):
            return self.write(files.folder / "figures", "--out")
        for kind in ("png", "pdf"):
            files.write(f"figures/{self.name}.{kind}", getattr(self, kind))
        return f"{files.path('figures')}/{self.name}.png, .pdf: {self.caption}"


def draw_figures(
    results: Results, shown: list[Series], scores: Sequence[str] = (), only: str | None = None
) -> list[Picture]:
    """Draw the figures of these series and of the longest search, or just the one that `only` names.

    The first of `scores` replaces the usual one in the figures of scores.
    """
    pictures: list[Picture] = []
    palette = Palette(results.all_methods)
    if finished := [series for series in shown if series.runs]:
        score = next((name for name in scores if name in SCORE_NAMES), None)
        pictures += _pictures(_OF_RUNS, Focus(results, finished, score, palette), only)
    if all_searches := results.trials_by_search():
        pictures += _budget(results, all_searches, palette, only)
        longest = max(all_searches, key=lambda search_id: len(all_searches[search_id]))
        search = searches.Drawn(all_searches[longest], search_titles(all_searches)[longest], palette)
        pictures += _pictures(_OF_SEARCHES, search, only)
    return pictures


def draw_searches(results: Results, shown: Searches) -> Iterator[Picture]:
    """Draw these searches' scores against their budget, and then each one's figures, with `-2` and so on in the names.

    Where each seed has a search of its own, only the first seed's is drawn.
    """
    palette = Palette(results.all_methods)
    yield from _budget(results, shown, palette, None)
    titles = search_titles(shown)
    first_seed = min(trials[0]["seed"] for trials in shown.values())
    drawn = [search_id for search_id, trials in shown.items() if trials[0]["seed"] == first_seed]
    for number, search_id in enumerate(drawn, 1):
        suffix = f"-{number}" if number > 1 else ""
        for picture in _pictures(_OF_SEARCHES, searches.Drawn(shown[search_id], titles[search_id], palette), None):
            yield replace(picture, name=picture.name + suffix)


def _budget(results: Results, shown: Searches, palette: Palette, only: str | None) -> list[Picture]:
    """Draw the one figure that compares all these searches."""
    return _pictures({BUDGET: partial(budget.by_budget, palette=palette, rename=results.rename)}, shown, only)


def _pictures(
    drawers: Mapping[str, Callable[[Figure, Subject], str | None]], subject: Subject, only: str | None
) -> list[Picture]:
    """Run each drawer on a new figure. Return the pictures. A drawer returns a caption, or None for no figure."""
    pictures = []
    # A warning may be of a font that lacks a weight.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        for name, draw in drawers.items():
            figure = Figure(layout="constrained")
            if only not in (None, name):
                continue
            if caption := draw(figure, subject):
                choose_fonts(figure)
                pictures.append(Picture(name, caption, _saved(figure, "png"), _saved(figure, "pdf")))
    return pictures


def _saved(figure: Figure, kind: str) -> bytes:
    """Return the figure as the bytes of a PNG or PDF file."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=130)
    return file.getvalue()
