"""The help, the version, and options that the commands pass on."""

import json
import re
import shutil
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import study
from study.cli import app
from study.requests import SearchRequest
from tests.support import ROOT, TINY, run_study, work_here

DEMO = ["--dataset", "demo", "--model", TINY]


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_help_shows_no_type_of_pythons(command):
    shown = CliRunner().invoke(app, [*command.split(), "--help"]).output
    assert "Show this message" in shown
    assert not re.search(r"<\w", shown)


def panels_of(*command):
    """Give the first word of each entry in a command's help, by the title of its panel."""
    shown = CliRunner().invoke(app, [*command, "--help"]).output
    panels = re.findall(r"╭─ (.+?) ─+╮\n(.*?)╰", re.sub(r"\x1b\[[\d;]*m", "", shown), re.DOTALL)
    return {title: re.findall(r"^│ (\S+)", text, re.MULTILINE) for title, text in panels}


def test_the_help_groups_the_commands_by_job():
    panels = panels_of()
    assert "Commands" not in panels
    assert panels["Use a model"] == ["export", "predict", "serve"]


@pytest.mark.parametrize(("command", "own"), [("search", "--time"), ("run", "--recipe")])
def test_the_help_begins_with_a_few_options_and_ends_with_the_rare_ones(command, own):
    first, *others = panels_of(command).values()
    assert first[0] == "--dataset"
    assert own in first
    assert len(first) <= 12
    assert "--seeds" in others[0]
    assert "--allow-import" in others[-1]


def test_a_stored_command_has_its_options_in_the_order_of_their_declaration_and_not_of_the_help():
    typed = "--dataset demo --seeds 2 --model tiny --ranks 2 --trials 3 --folds 2 --reuse --jointly --language en"
    options = {"language": "en", "jointly": True, "reuse": True, "folds": 2, "trials": 3, "ranks": 2, "seeds": 2}
    assert SearchRequest.of(options | {"model": "tiny", "dataset": "demo"}).command() == f"study search {typed}"


def test_the_export_command_takes_a_later_seed_of_an_old_search(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/releases/format1", tmp_path / "format1"))
    ended = run_study("export", "study", "--to", "again", "--seed", 1, "--max-false-reject", 0.2)
    assert "Exported seed 1 of clab (space-trial0) to again." in ended.stderr
    card = Path("again/README.md").read_text()
    assert "estimated F1" in card
    assert "turns away 20.0%" in card
    # As the shell hands over bytes that are not UTF-8.
    app(["predict", "again", "caf\udce9", "--format", "jsonl"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["nearest"] in study.load("again").intents


@pytest.mark.slow
def test_a_dry_run_lists_what_is_missing_and_writes_nothing(tmp_path):
    command = ["run", *DEMO, "--table", "main", "--known-ratio", "0.25", "--seeds", "2", "--out", tmp_path / "out"]
    assert "12 runs missing, with 8 encoders to train. Roughly" in run_study(*command, "--dry-run").stdout
    assert not (tmp_path / "out").exists()
    work_here(dataset="demo", known_ratio=0.25, method="clab", seeds=1, out=tmp_path / "out")
    assert re.search(r"^clab .*: seeds 1$", run_study(*command, "--dry-run").stdout, re.MULTILINE)


def test_the_version_is_shown_without_a_command():
    assert re.fullmatch(r"study \d+\.\d+\.\d+\+\w{8}\n", CliRunner().invoke(app, ["--version"]).output)
