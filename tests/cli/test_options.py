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
from tests.support import ROOT, TINY, run_study, work_here

DEMO = ["--dataset", "demo", "--model", TINY]


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_help_shows_no_type_of_pythons(command):
    shown = CliRunner().invoke(app, [*command.split(), "--help"]).output
    assert "Show this message" in shown
    assert not re.search(r"<\w", shown)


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
