"""`python -m benchmarks.reference` writes the reference pages."""

from pathlib import Path

from benchmarks.reference.options import options_page
from benchmarks.reference.settings import settings_page

DOCS = Path(__file__).parents[2] / "docs"
PAGES = {DOCS / "options.md": options_page, DOCS / "all-settings.md": settings_page}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write(), encoding="utf-8")
