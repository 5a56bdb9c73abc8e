"""Finished tables as a LaTeX file, which compiles alone and can be input into a paper."""

import re
from collections.abc import Iterator

from study.escaping import latex as escape
from study.reports.table import Table

_OPENING = r"""% Compile this file as it is, or input it into a paper. There it looks best with booktabs and graphicx.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\studybreak{}\def\studyend{}
\else
  \documentclass{article}\usepackage{booktabs,graphicx}\pagestyle{empty}
  \def\studybreak{\clearpage}\def\studyend{\end{document}}
  \begin{document}
\fi
\begingroup
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\ifdefined\cmidrule\else\def\cmidrule(#1)#2{\cline{#2}}\fi
\providecommand{\resizebox}[3]{#3}
"""
# A float cannot break across pages.
_ROWS_ON_A_PAGE = 36


def as_latex(tables: list[Table], name: str = "study") -> str:
    """Return the text of a LaTeX file with these tables. Their labels are tab:NAME, tab:NAME:2 and so on."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-") or "study"
    floats = [(table, first) for table in tables for first in range(0, len(table.rows) or 1, _ROWS_ON_A_PAGE)]
    lines: list[str] = []
    for number, (table, first) in enumerate(floats, 1):
        label = f"tab:{stem}:{number}" if number > 1 else f"tab:{stem}"
        lines += _float(table, first, label)
    return "\n".join([_OPENING, *lines, r"\endgroup\studyend", ""])


def _float(table: Table, first: int, label: str) -> Iterator[str]:
    """Yield the lines of a `table` float with one page of the table's rows, from the row `first` on."""
    continued = " (continued)" if first else ""
    yield "\\begin{table}[htbp]\n\\centering"
    yield f"\\caption{{{escape(table.title)}{continued}.}}\n\\label{{{label}}}\n\\smallskip"
    # Shrunk only if it is wider than the text.
    yield "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%"
    yield from _tabular(table, first)
    if table.notes and first + _ROWS_ON_A_PAGE >= len(table.rows):
        yield f"\\par\\smallskip\\parbox{{\\linewidth}}{{\\footnotesize {escape(' '.join(table.notes))}}}"
    yield "\\end{table}\\studybreak\n"


def _tabular(table: Table, first: int) -> Iterator[str]:
    """Yield the lines of a `tabular` with the table's heads and one page of its rows, from the row `first` on."""
    labels = len(table.heads)
    yield f"\\begin{{tabular}}{{{'l' * labels}{'r' * len(table.columns)}}}\n\\toprule"
    groups = table.column_groups()
    if any(name for name, _ in groups):
        spans = (f"\\multicolumn{{{len(indices)}}}{{c}}{{{escape(name)}}}" for name, indices in groups)
        yield " & ".join([*[""] * labels, *spans]) + r" \\"
        yield "".join(f"\\cmidrule(lr){{{labels + span[0] + 1}-{labels + span[-1] + 1}}}" for _, span in groups)
    yield " & ".join(map(escape, [*table.heads, *(column.name for column in table.columns)])) + r" \\"
    for number, row in enumerate(table.rows[first : first + _ROWS_ON_A_PAGE]):
        if row.starts_block or not number:
            yield r"\midrule"
        texts = [f"\\textbf{{{escape(cell.text)}}}" if cell.bold else escape(cell.text) for cell in row.cells]
        yield " & ".join([*map(escape, row.labels), *texts]) + r" \\"
    yield "\\bottomrule\n\\end{tabular}}"
