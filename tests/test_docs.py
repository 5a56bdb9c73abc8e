"""The manual's links lead somewhere, and it names every stored column."""

import re
from collections import Counter

import pytest

from study.store.schemas import SCHEMAS
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
CODE_SPAN = re.compile(r"`[^`\n]*`")
LINK = re.compile(r"\]\(([^()\s]+)\)")
HEADING = re.compile(r"^#+ +(.*?) *$", re.MULTILINE)


def prose_of(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """Return the anchors that GitHub gives a page's headings. It numbers a heading that comes again."""
    anchors = set()
    seen = Counter()
    for heading in HEADING.findall(prose_of(page)):
        shown = LINK.sub("", heading)
        anchor = re.sub(r"[^\w -]", "", shown.lower()).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def broken_links(page):
    """List a page's relative links whose file or heading does not exist."""
    broken = []
    for link in LINK.findall(CODE_SPAN.sub("", prose_of(page))):
        if re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("## The `auto` space\n## Twice\n## Twice\n```sh\n# A comment\n```\n")
    good = ["other.md#the-auto-space", "other.md#twice-1", "#whats-here", "https://example.org/absent"]
    bad = ["absent.md", "other.md#a-comment", "other.md#twice-2", "#twice"]
    links = " ".join(f"[`text`]({link})" for link in good + bad)
    page = tmp_path / "page.md"
    page.write_text(f"# What's here\n{links} `[code](no-link.md)`\n")
    assert broken_links(page) == bad


@pytest.mark.parametrize("table", SCHEMAS)
def test_the_format_page_names_every_column_under_its_table(table):
    sections = prose_of(ROOT / "docs/format.md").split("\n#")
    (section,) = [text for text in sections if f"`{table}`" in text.partition("\n")[0]]
    assert [name for name in SCHEMAS[table].names if f"`{name}`" not in section] == []
