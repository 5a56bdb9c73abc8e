"""The reference pages, which `make docs` writes."""

import re

import pytest
import typer

from benchmarks.reference.__main__ import DOCS, PAGES
from study.cli import app

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_page_is_up_to_date(path):
    assert path.read_text(encoding="utf-8") == PAGES[path](), "Run `make docs`."


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_section_and_those_that_it_links_to_give_each_of_its_options_once(name):
    _, *parts = re.split(r"^## (.+)$", (DOCS / "options.md").read_text(encoding="utf-8"), flags=re.MULTILINE)
    sections = {title.lower().replace(" ", "-"): text for title, text in zip(parts[::2], parts[1::2], strict=True)}
    text = sections[f"study-{name}"]
    text += "".join(sections[anchor] for anchor in re.findall(r"\(#([\w-]+)\)", text))
    flags = [parameter.opts[0] for parameter in COMMANDS[name].params if parameter.opts[0].startswith("--")]
    assert sorted(re.findall(r"^\| `(--[\w-]+)", text, re.MULTILINE)) == sorted(flags)
