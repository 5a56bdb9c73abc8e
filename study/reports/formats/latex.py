"""Finished tables as a LaTeX file, which compiles alone and can be input into a paper."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from study.escaping import latex as escape
from study.reports.formats.typesetting import Float, Style, Tabular, typeset
from study.reports.renaming import Renames
from study.reports.table import MARK, Cell, Table, TableRow

_OPENING = r"""% Compile this file as it is, or input it into a paper. There it looks best with booktabs and graphicx.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\studybreak{}\def\studyend{}
\else
  \documentclass{article}\usepackage{booktabs,graphicx}\pagestyle{empty}
  \setlength{\textwidth}{16cm}\setlength{\oddsidemargin}{0cm}\setlength{\textheight}{22cm}\setlength{\topmargin}{-1cm}
  \def\studybreak{\clearpage}\def\studyend{\end{document}}
  \begin{document}
\fi
\begingroup
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\ifdefined\cmidrule\else\def\cmidrule(#1)#2{\cline{#2}}\fi
\providecommand{\resizebox}[3]{#3}
"""


def as_latex(tables: list[Table], name: str = "study", own_labels: Sequence[str] = ()) -> str:
    """Return the text of a LaTeX file with these tables. Their labels are tab:NAME, tab:NAME:2 and so on.

    Each of `own_labels` is LABEL=CODE, and has a row's or a column's label written as that code, with no escaping.
    """
    stem = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-") or "study"
    codes = Renames(own_labels, "--latex-label")
    floats = [each for table in tables for each in typeset(table)]
    lines: list[str] = []
    for number, each in enumerate(floats, 1):
        label = f"tab:{stem}:{number}" if number > 1 else f"tab:{stem}"
        lines += _float(each, label, codes)
    codes.refuse_unused()
    return "\n".join([_OPENING, *lines, r"\endgroup\studyend", ""])


def _float(content: Float, label: str, codes: Renames) -> Iterator[str]:
    """Yield the lines of one float. A wide one spans both columns of a paper."""
    style = content.style
    kind, placement = ("table*", "tp") if content.is_wide else ("table", "htbp")
    full_stop = "" if content.caption.endswith((".", "?", "!")) else "."
    yield f"\\begin{{{kind}}}[{placement}]\n\\centering"
    yield f"\\caption{{{escape(content.caption)}{full_stop}}}\n\\label{{{label}}}\n\\smallskip"
    yield f"\\fontsize{{{style.points:g}}}{{{style.leading:g}}}\\selectfont"
    yield f"\\setlength{{\\tabcolsep}}{{{style.gap / 2:g}pt}}\\renewcommand{{\\arraystretch}}{{1}}"
    for tabular in content.tabulars:
        # It is shrunk only on a page that is narrower than a paper's.
        yield "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%"
        yield from _TabularWriter(tabular, style, codes).lines()
        yield "\\end{tabular}}\\par\\smallskip"
    if content.notes:
        yield f"\\parbox{{\\linewidth}}{{{escape(' '.join(content.notes))}}}"
    yield f"\\end{{{kind}}}\\studybreak\n"


class _TabularWriter:
    """This writes the heads and the rows of one `tabular`."""

    def __init__(self, tabular: Tabular, style: Style, codes: Renames) -> None:
        self.table = tabular.table
        self.blocks = tabular.blocks
        self.style = style
        self.codes = codes
        indices = range(len(self.table.columns))
        self.has_marks = [any(cell.is_significant for cell in self.table.cells_in(index)) for index in indices]

    def lines(self) -> Iterator[str]:
        """Yield the lines from the start of the `tabular` to its last rule."""
        table = self.table
        alignments = "l" * len(table.heads) + "".join("l" if column.has_words else "r" for column in table.columns)
        yield f"\\begin{{tabular}}{{@{{}}{alignments}@{{}}}}\n\\toprule"
        if table.has_groups:
            yield from self._groups()
        names = [self.style.head_lines(column.name) for column in table.columns]
        heads = [self._label(head) for head in table.heads]
        yield _line([*heads, *map(self._head, names)])
        for block in self.blocks:
            yield r"\midrule"
            yield from self._block(block)
        yield r"\bottomrule"

    def _groups(self) -> Iterator[str]:
        """Yield the line on which each group's name spans its columns, and the rules under the names."""
        first = len(self.table.heads) + 1
        groups = self.table.column_groups()
        spans = [f"\\multicolumn{{{len(indices)}}}{{c}}{{{self._label(name)}}}" for name, indices in groups]
        yield _line([""] * len(self.table.heads) + spans)
        yield "".join(f"\\cmidrule(l){{{first + span[0]}-{first + span[-1]}}}" for name, span in groups if name)

    def _head(self, lines: list[str]) -> str:
        """Return the code of a column's name, which may have several lines."""
        if len(lines) == 1:
            return self._label(lines[0])
        return "\\shortstack[r]{" + r"\\".join(map(escape, lines)) + "}"

    def _block(self, rows: list[TableRow]) -> Iterator[str]:
        """Yield the lines of a block's rows. The block's label is written once, down the first column."""
        lines: list[list[str]] = []
        for row in rows:
            labels = [[self._label(label)] for label in row.labels]
            cells = map(self._cell, row.cells, self.has_marks)
            lines += map(list, zip_longest(*labels, *cells, fillvalue=""))
        if self.table.names_blocks:
            parts = self.style.block_lines(rows[0].labels[0], len(rows))
            for number, line in enumerate(lines):
                line[0] = self._label(parts[number]) if number < len(parts) else ""
        return map(_line, lines)

    def _cell(self, cell: Cell, has_marks: bool) -> list[str]:
        """Return the code of each of a cell's lines."""
        value = escape(self.style.value_text(cell))
        if cell.bold:
            value = f"\\textbf{{{value}}}"
        room_for_a_mark = f"\\phantom{{{MARK}}}" if has_marks else ""
        score = value + escape(self.style.spread_text(cell)) + (MARK if cell.is_significant else room_for_a_mark)
        additions = [escape(text) for text in cell.additions if text]
        if self.style.stacks_cells:
            return [score, *(text + room_for_a_mark for text in additions)]
        return [" ".join([score, *additions])]

    def _label(self, text: str) -> str:
        """Escape a label. The user's own code stands in for the whole of it, or for a part between commas."""
        whole = self.codes.given(text)
        if whole is not None:
            return whole
        return ", ".join(self.codes.given(part) or escape(part) for part in text.split(", "))


def _line(texts: Sequence[str]) -> str:
    """Join the code of a line's cells."""
    return " & ".join(texts) + r" \\"
