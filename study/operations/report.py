"""A report on studies, as `study report` and `study.report` give it."""

from functools import cached_property
from typing import TYPE_CHECKING

from study.outputs import write_output
from study.report_request import ReportRequest
from study.reports.formats.latex import as_latex
from study.reports.formats.writers import FORMATS, as_html
from study.reports.provenance import provenance
from study.reports.report import TABLES_OF_SEARCHES, score_names, series_shown, tables_of
from study.reports.results import Results
from study.reports.searches import summary
from study.tables import TABLES, is_users, lines_asked
from study.text import say
from trainers.errors import BadInput, unknown_name

if TYPE_CHECKING:
    from study.reports.figures import Picture

_FORMAT_OF_SUFFIX = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json", ".html": "html"}
# Programs read the first two, and a page has the room.
_ALWAYS_IN_DETAIL = ("csv", "json", "html")


class Report:
    """This holds a report's tables. `str` gives them in its format, and a notebook shows them with the figures."""

    def __init__(self, request: ReportRequest) -> None:
        self._request = request
        self._scores = score_names(request.scores)
        suffix = request.output.suffix.lower() if request.output else ""
        self.format = request.format or _FORMAT_OF_SUFFIX.get(suffix, "text")
        if self.format not in FORMATS:
            raise unknown_name("format", self.format, FORMATS)
        if request.caption is not None and not request.caption.strip():
            raise BadInput("--caption is empty. Give a text, or leave it out.")
        self._results = Results(
            request.folders,
            request.recipe,
            request.dataset,
            request.known_ratio,
            methods=request.method,
            renames=request.rename,
            further_methods=_ablated_methods(request),
        )
        self.tables = tables_of(
            self._results,
            request.table,
            request.published,
            request.against,
            self._scores,
            details=request.details or self.format in _ALWAYS_IN_DETAIL,
            spread=not request.no_spread,
        )
        if request.details and request.table in TABLES and self._results.trials:
            self.tables.append(summary.in_detail(self._results))
        if request.caption:
            self.tables[0] = self.tables[0].with_caption(request.caption.strip())
        self._shown = series_shown(self._results, request.table)

    @cached_property
    def _pictures(self) -> list["Picture"]:
        from study.reports.figures import BUDGET, draw_figures

        only = BUDGET if self._request.table in TABLES_OF_SEARCHES else None
        return draw_figures(self._results, self._shown, self._scores, only)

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
            name = output.stem if output else self._request.table or "study"
            return as_latex(self.tables, name, self._request.latex_label)
        return self._html(is_page=True) if self.format == "html" else FORMATS[self.format](self.tables)


def _ablated_methods(request: ReportRequest) -> list[str]:
    """List the methods that the ablation of a user's method adds to those that were named."""
    if request.table != "ablation" or not any(map(is_users, request.method)):
        return []
    return [line.method for line in lines_asked(request.table, request.method)]
