"""What the commands say to bad input."""

import sys

import pytest

from study.cli import app, main
from tests.support import TINY, demo_rows, write_csv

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
    assert not (tmp_path / "studies").exists()
    assert "this" not in sys.modules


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
