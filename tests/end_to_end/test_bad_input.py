"""Bad input, and what the commands import."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import study
from study.cli import app, main
from tests.support import ROOT, TINY, demo_rows, run_in_new_process, run_study, work_here, write_csv

DEMO = ["--dataset", "demo", "--model", TINY]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["search"], "--dataset"),
        (["search", "--dataset", "bankin"], "Did you mean 'banking'"),
        (["search", "--dataset", "missing.csv"], "no file or folder missing.csv"),
        (["search", "--dataset", "\x1b[2J[bold]"], r"'\x1b[2J[bold]'"),
        (
            ["search", "--dataset", "three.csv", "--model", TINY],
            "needs 4 known intents, and 'three' gives 3. Use `study run`",
        ),
        (["search", "--dataset", "demo", "--model", "./missing"], "is not a folder"),
        (["search", "--dataset", "demo", "--model", "."], "has no config.json"),
        (["search", *DEMO, "--method", "clap"], "Did you mean 'clab'"),
        (["search", *DEMO, "--space", "defualt"], "Did you mean 'default'"),
        (["search", *DEMO, "--set", "encoder.epoch=3"], "Did you mean 'encoder.epochs'"),
        (["search", *DEMO, "--set", "encoder.epochs={low: 5, high: 2}"], "swap them"),
        (["search", *DEMO, "--set", "epochs"], "KEY=VALUE"),
        (["search", *DEMO, "--known-ratio", "25"], "--known-ratio is 25"),
        (["search", *DEMO, "--known-ratio", "0.01"], "Raise --known-ratio"),
        (["search", *DEMO, "--trials", "0"], "--trials is 0"),
        (["search", *DEMO, "--metric", "auc"], "--metric is auc"),
        (["run", *DEMO, "--set", "encoder.trained_layers=3"], "has 2 layers"),
        (["run", *DEMO, "--set", "encoder.epochs={low: 1, high: 2}"], "study search --space"),
        (["run", *DEMO, "--table", "mian"], "Did you mean 'main'"),
        (["run", *DEMO, "--table", "positives", "--method", "msp"], "no line for msp"),
        (["run", *DEMO, "--method", "ce+this:Thing"], "--allow-import this"),
        (["run", *DEMO, "--method", "ce+json:loads", "--allow-import", "json"], "not a subclass"),
        (["run", *DEMO, "--deepspeed", "three.csv"], "as JSON"),
        (["run", *DEMO, "--ranks", "2", "--gpus-per-trial", "0.5"], "Ranks cannot share a GPU"),
        (["run", *DEMO, "--cpus-per-trial", "9999"], "a trial needs 1 × (9999 CPU"),
        (["run", *DEMO, "--executor", "process", "--ranks", "2"], "uses no Ray"),
        (["report"], "no study under studies/"),
        (["report", "."], "not a study"),
        (["export", ".", "--to", "model"], "not a study"),
        (["predict", ".", "hello"], "not an exported model"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write_csv(tmp_path / "three.csv", demo_rows(3)).parent)
    monkeypatch.setattr(sys, "argv", ["study", *arguments])
    with pytest.raises(SystemExit) as ended:
        main()
    output, errors = capsys.readouterr()
    assert (ended.value.code, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert not (tmp_path / "studies").exists() and "this" not in sys.modules


@pytest.mark.parametrize(
    ("repeated", "warning"),
    [
        (["--model", TINY], "--model is given 2 times, and only the last counts"),
        (["--method", "msp", "--method=adb"], "only the last counts: adb. For several, put commas between them."),
        (["--set", "encoder.epochs=1", "--set", "encoder.epochs=2"], "encoder.epochs more than once"),
        (["--set", "model=other"], "--model and --set both name a model"),
        (["--set", "encoder.epochs=1", "--set", "encoder.dropout=0"], ""),
    ],
)
def test_a_value_that_a_later_one_replaces_is_warned_of(repeated, warning, tmp_path, caplog):
    app(["run", *DEMO, *repeated, "--seeds", "0", "--out", str(tmp_path)], standalone_mode=False)
    assert [warning in message for message in caplog.messages] == [True] * bool(warning)


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_help_shows_no_type_of_pythons(command):
    shown = CliRunner().invoke(app, [*command.split(), "--help"]).output
    assert "Show this message" in shown and not re.search(r"<\w", shown)


def test_the_export_command_takes_a_later_seed_of_an_old_search(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/releases/format1", tmp_path / "format1"))
    app(["export", "study", "--to", "again", "--seed", "1", "--max-false-reject", "0.2"], standalone_mode=False)
    assert "Exported seed 1 of clab (space-trial0) to again." in capsys.readouterr().err
    card = Path("again/README.md").read_text()
    assert "estimated F1" in card and "turns away 20.0%" in card
    # As the shell hands over bytes that are not UTF-8.
    app(["predict", "again", "caf\udce9", "--format", "jsonl"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["nearest"] in study.load("again").intents


def test_settings_need_neither_torch_nor_scipy():
    code = "import sys, trainers.settings; print(*sys.modules)"
    assert not {"torch", "scipy", "sklearn"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def imported(*arguments):
    ended = run_in_new_process(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ended.returncode == 0
    return set(re.findall(r"^import time:.*\| +(\w+)", ended.stderr, re.MULTILINE))


@pytest.mark.parametrize(
    "command", [["--help"], ["search", "--help"], ["report"], ["report", "--format", "html"], ["status"]]
)
@pytest.mark.slow
def test_reading_imports_neither_torch_nor_ray(command):
    folder = [] if "--help" in command else ["tests/releases/format1/study"]
    assert imported(*command, *folder) & {"typer", "torch", "ray"} == {"typer"}


@pytest.mark.slow
def test_predicting_imports_neither_ray_nor_deepspeed():
    assert imported("predict", "tests/releases/format1/model", "hello") & {"torch", "ray", "deepspeed"} == {"torch"}


@pytest.mark.slow
def test_a_dry_run_lists_what_is_missing_and_writes_nothing(tmp_path):
    command = ["run", *DEMO, "--table", "main", "--known-ratio", "0.25", "--seeds", "2", "--out", tmp_path / "out"]
    assert "12 runs missing, with 8 encoders to train. Roughly" in run_study(*command, "--dry-run").stdout
    assert not (tmp_path / "out").exists()
    work_here(dataset="demo", known_ratio=0.25, method="clab", seeds=1, out=tmp_path / "out")
    assert re.search(r"^clab .*: seeds 1$", run_study(*command, "--dry-run").stdout, re.MULTILINE)


def test_the_version_is_shown_without_a_command():
    assert re.fullmatch(r"study \d+\.\d+\.\d+\+\w{8}\n", CliRunner().invoke(app, ["--version"]).output)
