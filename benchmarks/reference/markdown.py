"""The pieces of Markdown that both pages use."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Write a table with this header and these rows."""
    lines = [_row(header), "|" + "---|" * len(header), *map(_row, rows)]
    return "\n".join(lines)


def _row(cells: Sequence[str]) -> str:
    """Write one row of a table. A bar in a cell would end it, even in code."""
    escaped = [cell.replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(escaped)} |"


def page(title: str, paragraphs: Iterable[str]) -> str:
    """Join paragraphs into a page that warns against editing it."""
    warning = "<!-- `make docs` writes this page. Change the declarations in the code, and not this file. -->"
    return "\n\n".join([f"# {title}", warning, *paragraphs]) + "\n"
