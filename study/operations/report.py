"""A report on studies, as `study report` and `study.report` give it."""

from functools import cached_property
from typing import TYPE_CHECKING

from study.outputs import write_output
from study.report_request import ReportRequest
from study.reports.formats.latex import as_latex
from study.reports.formats.writers import FORMATS, as_html
from study.reports.provenance import provenance
from study.reports.report import score_names, series_shown, tables_of
from study.reports.results import Results
from study.text import say
from trainers.errors import unknown_name

if TYPE_CHECKING:
    from study.reports.figures import Picture

_FORMAT_OF_SUFFIX = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json", ".html": "html"}


class Report:
    """This holds a report's tables. `str` gives them in its format, and a notebook shows them with the figures."""

    def __init__(self, request: ReportRequest) -> None:
        self._request = request
        self._scores = score_names(request.scores)
        suffix = request.output.suffix.lower() if request.output else ""
        self.format = request.format or _FORMAT_OF_SUFFIX.get(suffix, "text")
        if self.format not in FORMATS:
            raise unknown_name("format", self.format, FORMATS)
        self._results = Results(
            request.folders,
            request.recipe,
            request.dataset,
            request.known_ratio,
            methods=request.method,
            renames=request.rename,
        )
        self.tables = tables_of(self._results, request.table, request.published, request.against, self._scores)
        self._shown = series_shown(self._results, request.table)

    @cached_property
    def _pictures(self) -> list["Picture"]:
        from study.reports.figures import draw_figures

        return draw_figures(self._results, self._shown, self._scores)

    def write_files(self) -> None:
        """Write the figures and the output file that were asked for."""
        if self._request.figures:
            for picture in self._pictures:
                say(picture.write(self._request.figures, "--figures"))
            if not self._pictures:
                say("These studies hold nothing to draw.")
        if self._request.output:
            write_output(self._request.output, "--output", str(self))

    def _html(self, is_page: bool) -> str:
        pictures = {picture.caption: picture.png for picture in self._pictures}
        return as_html(self.tables, pictures, [provenance(series) for series in self._shown if series.runs], is_page)

    def _repr_html_(self) -> str:
        return self._html(is_page=False)

    def __repr__(self) -> str:
        output = self._request.output
        if self.format == "latex":
            return as_latex(self.tables, output.stem if output else self._request.table or "study")
        return self._html(is_page=True) if self.format == "html" else FORMATS[self.format](self.tables)
