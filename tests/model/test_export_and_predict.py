"""Export, predict and evaluate."""

import csv
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import study
from study.data.loading import load_dataset
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from tests.support import as_whole, before_saving, demo_rows, run_study, start_study, stored, work_here, write_csv

pytestmark = pytest.mark.slow

ODD_TEXTS = [
    "",
    "   ",
    "long " * 50_000,
    "我的卡在哪里",
    "a\nb\u2028c",
    "=SUM(A1)",
    "\x1b[31m[bold]red",
    "qwkjhxz vbnm",
]


@pytest.fixture(scope="module")
def exported(searched, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported") / "model"
    return folder, before_saving(searched.folder, folder)


def test_a_new_process_with_no_cache_gives_the_runs_predictions(exported, searched, bot_folder, tmp_path):
    folder, in_memory = exported
    env = {name: str(tmp_path / "empty") for name in ("STUDY_CACHE_DIR", "HF_HOME")} | {"HF_HUB_OFFLINE": "1"}
    moved = shutil.copytree(folder, tmp_path / "moved")
    ended = run_study("predict", moved, "--input", bot_folder / "test.csv", "--format", "jsonl", env=env)
    lines = [json.loads(line) for line in ended.stdout.splitlines()]
    (run,) = (run["run_id"] for run in stored(searched.folder, "runs") if run["seed"] == 0)
    rows = [row for row in stored(searched.folder, "predictions") if row["run_id"] == run]
    predictions = in_memory.predict(line["text"] for line in lines)
    assert [line["intent"] for line in lines] == [p.intent for p in predictions]
    wholes = as_whole(in_memory).predict(line["text"] for line in lines)
    assert [p.intent for p in wholes] == [row["predicted"] for row in rows]
    assert [line["score"] for line in lines] == pytest.approx([p.score for p in predictions], abs=1e-5)
    assert not (tmp_path / "empty").exists()


@pytest.mark.parametrize("method", ["msp", "doc", "openmax", "deepunk", "adb", "kccl+neighbours"])
def test_every_method_exports_and_loads(bot_file, tmp_path, method):
    changes = {"encoder.epochs": 1, "encoder.head": "relu", "encoder.trained_layers": 2}
    work_here(dataset=bot_file, method=method, seeds=1, set=changes, out=tmp_path / "out")
    bot_file.unlink()
    texts = [text for text, _ in demo_rows(8)[::9]]
    expected = before_saving(tmp_path / "out", tmp_path / "model").predict(texts, explain=True)
    assert study.load(tmp_path / "model").predict(texts, explain=True) == expected
    assert expected[0].examples[0].text == texts[0]


def test_the_best_recipe_exports_with_all_of_a_users_sentences(bot_file, tmp_path):
    work_here(dataset=bot_file, space="best", trials=1, seeds=1, out=tmp_path / "out")
    texts, labels = zip(*demo_rows(6), strict=True)
    expected = before_saving(tmp_path / "out", tmp_path / "model").predict([*texts, *ODD_TEXTS])
    assert study.load(tmp_path / "model").predict([*texts, *ODD_TEXTS]) == expected
    assert tuple(prediction.intent for prediction in expected[: len(texts)]) == labels
    assert [expected[len(texts) + odd].intent for odd in (0, 1, 3, 7)] == [None] * 4


def test_a_model_with_a_users_detector_loads_only_when_allowed(bot_file, tmp_path, refused):
    allowed = {"allow_import": "tests.own_parts"}
    work_here(dataset=bot_file, method="ce+tests.own_parts:TopLogit", seeds=1, out=tmp_path / "out", **allowed)
    assert "--allow-import" in refused(study.export, tmp_path / "out", tmp_path / "model")
    study.export(tmp_path / "out", tmp_path / "model", **allowed)
    assert "--allow-import" in refused(study.load, tmp_path / "model")
    assert study.load(tmp_path / "model", **allowed).predict("set an alarm for 7 tomorrow")[0].nearest == "set_alarm"


def test_small_intents_work_and_the_card_gives_the_estimate_not_a_zero(tmp_path):
    rows = demo_rows(8)
    rows = [*rows[:150], rows[150], *rows[180:182], *rows[210:213]]
    work_here(dataset=write_csv(tmp_path / "bot.csv", rows), space="default", trials=1, seeds=1, out=tmp_path / "out")
    model = study.export(tmp_path / "out", tmp_path / "model")
    assert [p.intent for p in model.predict(text for text, _ in rows[150:])] == [label for _, label in rows[150:]]
    (winner,), (run,) = (stored(tmp_path / "out", table) for table in ("winners", "runs"))
    card, report = (
        (tmp_path / "model/README.md").read_text(),
        run_study("report", tmp_path / "out", "--format", "markdown"),
    )
    assert run["f1_unknown"] is None
    assert "F1 unknown" not in card
    assert "cut from the training file" in card
    assert all(f"estimated accuracy at {winner['value']:.2f}" in text for text in (card, report.stdout))


def test_a_given_test_file_never_reaches_the_model(bot_folder, tmp_path):
    shutil.copytree(bot_folder, tmp_path / "bot", ignore=shutil.ignore_patterns("dev.csv"))
    work_here(dataset=tmp_path / "bot", seeds=1, out=tmp_path / "out")
    study.export(tmp_path / "out", tmp_path / "model")
    held = json.loads((tmp_path / "model/examples.json").read_text())["texts"]
    assert sorted(held) == sorted(row.text for row in read_rows(bot_folder / "train.csv", Columns()))


@pytest.mark.parametrize("format", ["text", "jsonl", "csv"])
def test_odd_texts_get_one_line_each(exported, tmp_path, format):
    (path := tmp_path / "odd.json").write_text(json.dumps([{"id": 1, "text": text} for text in ODD_TEXTS]))
    ended = run_study("predict", exported[0], "--input", path, "--format", format, "--explain")
    lines = ended.stdout.splitlines()[format == "csv" :]
    assert len(lines) == len(ODD_TEXTS)
    assert "\x1b" not in ended.stdout
    if format == "csv":
        assert next(csv.reader([lines[5]]))[0] == "'=SUM(A1)"
    if format == "jsonl":
        assert json.loads(lines[0])["intent"] is None
        assert len(json.loads(lines[0])["examples"]) == 3


def test_standard_input_is_answered_line_by_line(exported):
    with start_study("predict", exported[0], "--format", "jsonl", stdin=subprocess.PIPE) as process:
        for sent, text in (("\ufeffwake me at six\r\n", "wake me at six"), ("\n", "")):
            process.stdin.write(sent)
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["text"] == text
        assert json.loads(process.communicate("no line end")[0])["text"] == "no line end"


def test_evaluate_gives_the_runs_scores_and_the_rates(exported, searched, bot_folder):
    shown = json.loads(run_study("evaluate", exported[0], bot_folder / "test.csv", "--format", "json").stdout)
    assert shown == study.evaluate(exported[0], bot_folder / "test.csv")
    scores = study.evaluate(as_whole(study.load(exported[0])), bot_folder / "test.csv")
    (run,) = (run for run in stored(searched.folder, "runs") if run["seed"] == 0)
    rows = [row for row in stored(searched.folder, "predictions") if row["run_id"] == run["run_id"]]
    unknown, score = np.array([row["label"] is None for row in rows]), np.array([row["score"] for row in rows])
    expected = {name: run[name] for name in ("accuracy", "f1_all", "f1_unknown", "f1_known")} | {
        "false_reject": 100 * (score[~unknown] > 0).mean(),
        "false_accept": 100 * (score[unknown] <= 0).mean(),
        "auroc": 100 * roc_auc_score(unknown, score),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert scores["worst_intents"][0]["f1"] <= scores["f1_known"]


def test_export_options_move_the_threshold_or_are_refused(searched, bot_folder, tmp_path, refused):
    dev = [row.text for row in load_dataset(str(bot_folder)).dev]
    model = study.export(searched.folder, tmp_path / "model", max_false_reject=0.5)
    assert np.mean([p.intent is None for p in model.predict(dev)]) == pytest.approx(0.5, abs=0.04)
    study.export(searched.folder, tmp_path / "model", calibrate=bot_folder / "test.csv")
    assert "most accurate on the" in (tmp_path / "model/README.md").read_text()
    assert "needs 999 in-scope rows" in refused(
        study.export, searched.folder, tmp_path / "model", max_false_reject=0.001
    )
    misspelt = write_csv(tmp_path / "live.csv", [("wake me", "Book_Table")])
    assert "intent is 'book_table'" in refused(study.export, searched.folder, tmp_path / "model", calibrate=misspelt)
    assert "--seed 5. It has: 0, 1" in refused(study.export, searched.folder, tmp_path / "model", seed=5)
    assert "other than an exported model" in refused(study.export, searched.folder, bot_folder)
    assert len(study.load(tmp_path / "model").intents) == 8
    os.truncate(tmp_path / "model/model.safetensors", 999)
    assert "model.safetensors is missing or damaged" in refused(study.load, tmp_path / "model")
